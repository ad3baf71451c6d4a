// Sums the sorted terms of each bucket, and then the buckets. The including module defines `Group`.
//
// Each thread adds one run of terms, and all runs have one length however unevenly the terms fall.
// So a bucket may come in pieces. Piece 0 goes to the bucket, and each later one is a run's head.
#pragma once

#include "groth16/terms.cuh"

using Sum = Point<Group>;

constexpr u32 RESIDENT_BLOCKS = Field::LIMBS <= 8 ? 4 : 2;
constexpr u32 SHORTEST_RUN = 8;

// What a run's first sum is a piece of.
struct Head {
    u32 bucket, piece;
};

struct Runs {
    Terms terms;
    // Each bucket's first term, and then the count of terms, before their halvings.
    const u32* starts;
    Sum* buckets;
    Sum* pieces;
    Head* heads;
    u32 bucket_count, run_count, halvings;

    DEVICE u32 start(u32 bucket) const { return starts[bucket] >> halvings; }
};

DEVICE u32 bucket_of(const Runs& runs, u32 term) {
    u32 low = 0, high = runs.bucket_count;
    while (high - low > 1) {
        const u32 middle = (low + high) / 2;
        if (runs.start(middle) <= term) low = middle;
        else high = middle;
    }
    return low;
}

// The buckets and the heads start as zeros.
KERNEL __launch_bounds__(THREADS, RESIDENT_BLOCKS) add_runs(const __grid_constant__ Runs runs) {
    const u32 run = global_thread(), total = runs.start(runs.bucket_count);
    const u32 length = max((total + runs.run_count - 1) / runs.run_count, SHORTEST_RUN);
    if (u64(run) * length >= total) return;
    const u32 first = run * length, end = min(first + length, total);

    u32 bucket = bucket_of(runs, first), boundary = runs.start(bucket + 1);
    const u32 piece = run - runs.start(bucket) / length;
    runs.heads[run] = {bucket, piece};
    Sum* target = piece ? runs.pieces + run : runs.buckets + bucket;
    Sum sum = {};
    for (u32 at = first; at < end; at++) {
        const u32 term = runs.terms[at];
        const Affine<Group> point = {runs.terms.x(term), runs.terms.y(term)};
        if (at == boundary) {
            *target = sum;
            sum.zz = {};
            bucket = runs.start(bucket + 2) > at ? bucket + 1 : bucket_of(runs, at);
            boundary = runs.start(bucket + 1);
            target = runs.buckets + bucket;
        }
        sum.add(point);
    }
    *target = sum;
}

DEVICE void add_in_memory(Sum& target, const Sum& other) {
    if (other.zz.is_zero()) return;
    Sum sum = target;
    sum.add(other);
    target = sum;
}

struct Joining {
    Runs runs;
    u32 step;
};

// One level of a tree over each bucket's pieces, for steps 1, 2, 4 and so on.
KERNEL __launch_bounds__(THREADS) join_pieces(const __grid_constant__ Joining joining) {
    const auto& [runs, step] = joining;
    const u32 run = global_thread();
    if (run >= runs.run_count) return;
    const auto [bucket, piece] = runs.heads[run];
    if ((piece & (2 * step - 1)) != step) return;
    add_in_memory(piece == step ? runs.buckets[bucket] : runs.pieces[run - step], runs.pieces[run]);
}

struct Folding {
    Sum* buckets;
    Sum* results;
    u32 windows, bucket_bits, bit;
};

// One level of the trees that leave a window's total in its bucket 0, and in bucket 2^k the sum of
// the buckets whose number has bit k. Bits go from the highest down. Each level halves the range at
// 0, whose upper half stays as the range for this bit, and halves the ranges of all higher bits.
KERNEL __launch_bounds__(THREADS) fold_buckets(const __grid_constant__ Folding folding) {
    const u32 ranges = folding.bucket_bits - folding.bit, half = 1u << folding.bit;
    const u32 thread = global_thread(), range = thread / half % ranges;
    const u32 window = thread / half / ranges;
    if (window >= folding.windows) return;
    const u32 at = (window << folding.bucket_bits) + (range ? half << range : 0) + thread % half;
    add_in_memory(folding.buckets[at], folding.buckets[at + half]);
}

// For each window, the total and then each bit's sum.
KERNEL list_sums(const __grid_constant__ Folding folding) {
    const u32 thread = global_thread(), count = folding.bucket_bits + 1, window = thread / count;
    if (window >= folding.windows) return;
    const u32 bucket = (1u << thread % count) / 2;
    folding.results[thread] = folding.buckets[(window << folding.bucket_bits) + bucket];
}
