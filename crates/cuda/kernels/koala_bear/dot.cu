// Sums a tensor of [outer, len, inner] along its middle axis, with a scalar for each term.
//
// All results have the same scalars, so a thread takes a square of a few results by a few terms at
// each step. The grid is (runs of results, shares of the terms). `src/koala_bear/plan.rs` arranges
// a block so that neighbouring threads read neighbouring entries.

#include "koala_bear/field.cuh"
#include "tensor/groups.cuh"

constexpr u32 MOST_THREADS = 128;

struct Dot {
    const void* entries;
    const void* scalars;
    // [share][result]
    void* sums;
    u64 results, len, inner;
    u32 share_len;
    // A block is [groups][depth][lanes]. The middle coordinate picks terms, and the others results.
    u32 groups, depth, lanes;
};

// The side of a thread's square that lies in one aligned vector, if any does.
enum class Packed { None, Terms, Results };

// Four words, which should not displace the scalars from the caches.
DEVICE Element<4> read_once(const void* words) {
    return __builtin_bit_cast(Element<4>, __ldcs(static_cast<const uint4*>(words)));
}

// Stores the sums of the first `count` columns of a block's shared rows.
template <typename T> DEVICE void add_rows(T* posted, u32 rows, u32 stride, T* sums, u32 count) {
    __syncthreads();
    while (rows > 8) {
        const u32 moved = rows / 2 * stride;
        rows -= rows / 2;
#pragma unroll 1
        for (u32 at = threadIdx.x; at < moved; at += blockDim.x) {
            const T part = posted[rows * stride + at];
            posted[at] = part + posted[at];
        }
        __syncthreads();
    }
#pragma unroll 1
    for (u32 column = threadIdx.x; column < count; column += blockDim.x) {
        T sum = posted[column];
#pragma unroll 1
        for (u32 row = 1; row < rows; ++row) {
            const T part = posted[row * stride + column];
            sum = sum + part;
        }
        sums[column] = sum;
    }
}

template <int ENTRY, int SCALAR, Packed PACKED> DEVICE void dot_along(const Dot& dot) {
    constexpr u32 SIDE = ENTRY == 1 ? 4 : 2;
    using Entry = Element<ENTRY>;
    using Scalar = Element<SCALAR>;

    const u32 row = threadIdx.x / dot.lanes, group = row / dot.depth;
    const u32 member = row - group * dot.depth;
    const u32 turn = threadIdx.x + (group - row) * dot.lanes, width = dot.groups * dot.lanes;
    const u64 first_result = u64(blockIdx.x) * width * SIDE;
    const u64 first_term = u64(blockIdx.y) * dot.share_len;
    const u32 result_count = min(u64(width * SIDE), dot.results - first_result);
    const u32 term_count = min(u64(dot.share_len), dot.len - first_term);
    const auto place = [&](u32 own) {
        return PACKED == Packed::Results ? turn * SIDE + own : turn + own * width;
    };
    const u32 apart = PACKED == Packed::Terms ? 1 : dot.depth, step = dot.depth * SIDE;
    u32 term = PACKED == Packed::Terms ? member * SIDE : member;

    // Past the end, a thread repeats the last result, and so needs no branch.
    const u64 inner = PACKED == Packed::Terms ? 1 : dot.inner;
    const Entry* entries[SIDE];
#pragma unroll
    for (u32 own = 0; own < SIDE; ++own) {
        const u32 last = result_count - (PACKED == Packed::Results ? SIDE : 1);
        const u64 result = first_result + min(place(own), last);
        const u64 outer = inner == 1 ? result : result / inner;
        entries[own] = static_cast<const Entry*>(dot.entries) + result +
                       (outer * (dot.len - 1) + first_term + term) * inner;
    }
    const Scalar* scalars = static_cast<const Scalar*>(dot.scalars) + first_term;

    await_earlier_kernels();
    LazySum sums[SIDE][SCALAR];
#pragma unroll 1
    for (; term < term_count; term += step) {
        Entry x[SIDE][SIDE] = {};
        Scalar by[SIDE] = {};
#pragma unroll
        for (u32 k = 0; k < SIDE; ++k) {
            if (PACKED != Packed::Terms && k > 0 && term + k * apart >= term_count) continue;
            const u64 offset = k * (apart * inner);
            if constexpr (PACKED != Packed::None) {
                const bool has_terms = PACKED == Packed::Terms;
                const auto pack = read_once(has_terms ? entries[k] : entries[0] + offset);
#pragma unroll
                for (u32 at = 0; at < SIDE; ++at) (has_terms ? x[k][at] : x[at][k]) = {pack.at[at]};
            } else {
#pragma unroll
                for (u32 own = 0; own < SIDE; ++own) {
                    if constexpr (ENTRY == 4) x[own][k] = read_once(entries[own] + offset);
                    else x[own][k] = entries[own][offset];
                }
            }
            by[k] = (scalars + term)[k * apart];
        }
#pragma unroll
        for (const Entry*& next : entries) next += step * inner;
#pragma unroll
        for (u32 k = 0; k < SIDE; k += 2) {
#pragma unroll
            for (u32 at = 0; at < SIDE * ENTRY * SCALAR; ++at) {
                const u32 own = at / (ENTRY * SCALAR), shift = at / SCALAR % ENTRY;
                const u32 power = at % SCALAR;
                sums[own][power].add(x[own][k].at[shift], by[k].shifted(shift, power),
                                     x[own][k + 1].at[shift], by[k + 1].shifted(shift, power));
            }
        }
    }

    // An odd stride spreads the members over the banks. The spare column's sum is never stored.
    __shared__ Scalar posted[MOST_THREADS * (SIDE + 1)];
    const u32 stride = width * SIDE + 1;
#pragma unroll
    for (u32 own = 0; own < SIDE; ++own) {
        Scalar sum;
#pragma unroll
        for (u32 power = 0; power < SCALAR; ++power) sum.at[power] = sums[own][power].reduce();
        posted[member * stride + place(own)] = sum;
    }
    Scalar* results = static_cast<Scalar*>(dot.sums) + blockIdx.y * dot.results + first_result;
    add_rows(posted, dot.depth, stride, results, result_count);
}

#define DOT(name, ENTRY, SCALAR, PACKED, BLOCKS)                                                   \
    KERNEL __launch_bounds__(MOST_THREADS, BLOCKS) name(const __grid_constant__ Dot dot) {         \
        dot_along<ENTRY, SCALAR, Packed::PACKED>(dot);                                             \
    }
DOT(dot_base, 1, 1, None, 7)
DOT(dot_base_packed_terms, 1, 1, Terms, 8)
DOT(dot_base_packed_results, 1, 1, Results, 8)
DOT(dot_mixed, 1, 4, None, 5)
DOT(dot_mixed_packed_terms, 1, 4, Terms, 6)
DOT(dot_mixed_packed_results, 1, 4, Results, 6)
DOT(dot_extension, 4, 4, None, 7)

struct Shares {
    // [share][word]
    const Element<1>* parts;
    Element<1>* sums;
    u64 words;
    u32 shares;
    Groups groups;
};

KERNEL __launch_bounds__(GROUP_BLOCK) join_dots(const __grid_constant__ Shares shares) {
    const Groups& groups = shares.groups;
    const u64 word = groups.item();
    const u32 count = word < shares.words ? shares.shares : 0;
    await_earlier_kernels();
    Element<1> sum = {};
#pragma unroll 8
    for (u32 share = groups.member(); share < count; share += groups.size()) {
        sum = sum + shares.parts[share * shares.words + word];
    }
    sum = groups.join(sum, [](Element<1> left, Element<1> right) { return left + right; });
    if (count > 0 && groups.member() == 0) shares.sums[word] = sum;
}
