// Sums of integers with field weights, which stay unreduced until the end.
//
// The grid is (results, shares of the terms, tensors). A block reads its terms through shared
// memory. Entries are made unsigned by a bias, whose total the host takes off through a span's
// `start`.

#define HAS_BANDED_TWIN
#include "fields/summation.cuh"

constexpr u32 THREADS = 128;
constexpr i32 NOWHERE = -(1 << 30);

struct scaled {};

// NVRTC before 12.9 takes a bit cast only to a type that it has instantiated.
static_assert(sizeof(Limbs<2>) == 8);

template <typename Stored> struct Entry {
    static constexpr int WORDS = (sizeof(Stored) + 3) / 4;
    Limbs<WORDS> words = {};

    DEVICE void load(const Place& result, const Place& term) {
        const u64 address = result.address + term.address + u64(result.row) * term.row;
        if constexpr (WORDS == 1) {
            words[0] = i32(__ldg(reinterpret_cast<const Stored*>(address)));
        } else if constexpr (WORDS == 2) {
            words = __builtin_bit_cast(Limbs<2>, __ldg(reinterpret_cast<const uint2*>(address)));
        } else {
            words = __builtin_bit_cast(Limbs<4>, __ldg(reinterpret_cast<const uint4*>(address)));
        }
    }

    DEVICE u32 word(int at) const { return words[at]; }
};

template <> struct Entry<scaled> {
    static constexpr int WORDS = 1;
    i32 value = 0, multiplier = 0;

    DEVICE void load(const Place& result, const Place& term) {
        value = __ldg(reinterpret_cast<const i16*>(result.address + term.address));
        multiplier = __ldg(reinterpret_cast<const i32*>(result.multiplier + term.multiplier));
    }

    DEVICE u32 word(int) const { return value * multiplier; }
};

template <int N> DEVICE Scalar reduce(const Rows<N>& rows) {
    const Limbs<N> sum = rows.template total<N>();
    // A Montgomery form that is a multiple of 2^256 is that of an integer.
    const Scalar low = scalar_from_residue(sum.template slice<8>(0));
    if constexpr (N <= 12) return low + scalar_from_limbs(sum.template slice<N <= 10 ? 2 : 4>(8));
    else return low + Scalar::from_plain(sum.template slice<8>(8));
}

// A thread has OWN results, so that each term that it reads serves more than one.
template <typename Stored, int OWN> DEVICE void weighted_sums(const Summation& summation) {
    constexpr int WORDS = Entry<Stored>::WORDS;
    // Entries are small, so many loads must be under way to keep memory busy.
    constexpr u32 BATCH = WORDS == 4 ? 4 : 8;
    __shared__ Term staged[THREADS];
    const Job job = summation.jobs[blockIdx.z];
    const u64 first_result = u64(blockIdx.x) * THREADS * OWN + threadIdx.x;
    Place places[OWN];
    Rows<9 + WORDS> sums[OWN];
#pragma unroll
    for (int own = 0; own < OWN; ++own) {
        const u64 result = first_result + own * THREADS;
        places[own] = job.tensor.plus(summation.places[min(result, summation.results - 1)]);
        if (result >= summation.results) places[own].margin = NOWHERE;
    }

    const Span& span = summation.span(first_result);
    const u32 first_term = blockIdx.y * summation.share_len, end = span.len * summation.periods;
    const u32 count = min(summation.share_len, end - min(first_term, end));
    for (u32 done = 0; done < count; done += THREADS) {
        Term next = {.place = {.margin = NOWHERE}};
        if (done + threadIdx.x < count) next = summation.term(span, first_term + done + threadIdx.x);
        __syncthreads();
        staged[threadIdx.x] = next;
        __syncthreads();
        if (first_result >= summation.results) continue;
#pragma unroll 1
        for (u32 first = 0; first < min(count - done, THREADS); first += BATCH) {
            Entry<Stored> entries[BATCH][OWN];
#pragma unroll
            for (u32 k = 0; k < BATCH; ++k) {
                const Place shared = staged[first + k].place;
#pragma unroll
                for (int own = 0; own < OWN; ++own) {
                    Place term = shared;
                    const bool borrows = ~(term.edges - places[own].edges) & summation.guards;
                    const i32 margin = term.margin + places[own].margin;
                    bool exists = !borrows & (margin >= 0);
                    // No scaled tensor holds pairs, so `Stored` is an entry's type.
                    if (summation.pairs.is_banded()) {
                        const u32 row = term.row + places[own].row / sizeof(Stored);
                        exists &= u32(margin) < summation.pairs.len(row);
                        term.address -= summation.pairs.shift(row) * sizeof(Stored);
                    }
                    if (exists) entries[k][own].load(places[own], term);
                }
            }
#pragma unroll
            for (u32 k = 0; k < BATCH; ++k) {
                const Limbs<8> weight = staged[first + k].weight.limbs;
#pragma unroll
                for (int at = 0; at < OWN * WORDS; ++at) {
                    const int own = at / WORDS, word = at % WORDS;
                    const u32 bias = word == WORDS - 1 ? 0x80000000u : 0;
                    sums[own].add_anywhere(weight, entries[k][own].word(word) ^ bias, word);
                }
            }
        }
    }

#pragma unroll
    for (int own = 0; own < OWN; ++own) {
        const u64 result = first_result + own * THREADS;
        if (result >= summation.results) return;
        summation.hand_in(job, result, reduce(sums[own]));
    }
}

#define WEIGHTED_SUMS(Stored, OWN)                                                                 \
    KERNEL __launch_bounds__(THREADS, 4)                                                           \
        weighted_sums_##Stored(const __grid_constant__ Summation summation) {                      \
        weighted_sums<Stored, OWN>(summation);                                                     \
    }
WEIGHTED_SUMS(i8, 2)
WEIGHTED_SUMS(i16, 2)
WEIGHTED_SUMS(i32, 2)
WEIGHTED_SUMS(i64, 1)
WEIGHTED_SUMS(i128, 1)
WEIGHTED_SUMS(scaled, 2)

// The grid's second dimension counts tensors.
KERNEL __launch_bounds__(GROUP_BLOCK) join_shares(const __grid_constant__ Summation summation) {
    const Groups& groups = summation.groups;
    const u64 result = groups.item();
    const bool is_real = result < summation.results;
    Scalar sum = Scalar::zero();
    for (u64 share = groups.member(); is_real && share < summation.shares; share += groups.size()) {
        const u64 row = u64(blockIdx.y) * summation.shares + share;
        const Scalar part = summation.partial_sums[row * summation.results + result];
        sum += part;
    }
    sum = groups.join(sum, [](const Scalar& left, const Scalar& right) { return left + right; });
    if (is_real && groups.member() == 0) summation.finish(summation.jobs[blockIdx.y], result, sum);
}
