// The arguments of a weighted sum. Twin: src/fields/weighted.rs.
#pragma once

#include "fields/place.cuh"
#include "tensor/groups.cuh"

struct Job {
    Start tensor;
    Scalar* results;
};

// The terms that a block's results can have entries in: `len` from `first` on, in each period.
struct Span {
    Scalar start;
    u32 first, len;
};

struct Summation {
    Span whole;
    // One for each 2^block_bits results, or null if every block has the whole.
    const Span* spans;
    Pairs pairs;
    const Job* jobs;
    const Place* places;
    const Term* terms;
    // [job][share][result], if there are several shares.
    Scalar* partial_sums;
    u64 results;
    u32 period, periods, block_bits;
    u32 share_len, shares;
    u32 guards;
    // The results are added to what is there.
    u32 accumulates;
    // For `join_shares`.
    Groups groups;

    DEVICE const Span& span(u64 result) const { return spans ? spans[result >> block_bits] : whole; }

    // The span's term with this number.
    DEVICE const Term& term(const Span& span, u32 number) const {
        return terms[number / span.len * period + span.first + number % span.len];
    }

    DEVICE void finish(const Job& job, u64 result, Scalar sum) const {
        const Scalar start = span(result).start;
        sum += start;
        if (accumulates) sum += job.results[result];
        job.results[result] = sum;
    }

    // Takes the sum of this block's share of the terms.
    DEVICE void hand_in(const Job& job, u64 result, const Scalar& sum) const {
        if (shares == 1) finish(job, result, sum);
        else partial_sums[(u64(blockIdx.z) * shares + blockIdx.y) * results + result] = sum;
    }
};
