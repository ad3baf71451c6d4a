// What every round's kernel does around its summand: the weights, and the sum over the grid.
//
// An *item* is a position x under a tile's top bit; items are numbered through all tiles. Its
// weight is the tile's times eq(point, x), split in two. The part for x's lowest six bits is the
// same for all of a thread's items, and multiplies its sums once, at the end. The rest is shared by
// a *row* of 64 items, and each thread works out one row's. So a weight costs one unreduced product.
#pragma once

#include "field/scalar.cuh"
#include "field/shuffle.cuh"

constexpr u32 ROUND_THREAD_BITS = 7, ROUND_THREADS = 1 << ROUND_THREAD_BITS;
constexpr u32 EQ_GROUPS = 9, EQ_GROUP_BITS = 3, ROW_BITS = 2 * EQ_GROUP_BITS;

// The sums' order. A round asks for the first one, two or three.
constexpr int QUADRATIC = 0, AT_ZERO = 1, AT_ONE = 2, MOST_SUMS = 3;

// eq over each three coordinates of a point.
using EqTable = Scalar[EQ_GROUPS][1 << EQ_GROUP_BITS];

// The tiles that a launch takes.
struct TileList {
    // Null for all tiles in order.
    const u32* numbers;

    DEVICE u32 operator[](u32 listed) const { return numbers ? numbers[listed] : listed; }
};

struct Round {
    EqTable eq;
    const Scalar* tile_weights;
    // Only tiles with more than a row of items may be listed.
    TileList tiles;
    // A counter for each limb of each sum, then one of finished blocks. Zero between launches.
    u64* counters;
    // Gets the limbs' totals, whose carries the host resolves.
    u64* result;
    u64 items;
    u32 point_len;
    // A block's items: a multiple of its threads, in at most ROUND_THREADS rows. Where blocks must
    // stay within a tile, it is a power of two.
    u32 block_len;
    u32 sums;

    DEVICE u64 first_item() const { return u64(blockIdx.x) * block_len; }
    DEVICE u32 tile(u64 item) const { return tiles[u32(item >> point_len)]; }
    DEVICE u32 position(u64 item) const { return u32(item) & ((1u << point_len) - 1); }

    DEVICE u32 block_items() const {
        const u64 left = items - first_item();
        return left < block_len ? u32(left) : block_len;
    }

    DEVICE const Scalar& eq_of_group(u32 x, u32 group) const {
        return eq[group][x >> group * EQ_GROUP_BITS & ((1 << EQ_GROUP_BITS) - 1)];
    }

    // The weight of position x, times eq for its groups from `first` up to `end`.
    DEVICE Scalar times_eq(Scalar weight, u32 x, u32 first, u32 end) const {
#pragma unroll 1
        for (u32 group = first; group < end && group * EQ_GROUP_BITS < point_len; group++)
            weight *= eq_of_group(x, group);
        return weight;
    }

    // One warp calls this, with a limb for each lane. The last block to do so writes the result.
    DEVICE void add_to_result(u64 total) const {
        const bool has_limb = threadIdx.x < MOST_SUMS * 8;
        if (gridDim.x > 1) {
            u64* finished = counters + MOST_SUMS * 8;
            if (total != 0) atomicAdd(counters + threadIdx.x, total);
            __threadfence();
            __syncwarp();
            const bool is_last = threadIdx.x == 0 && atomicAdd(finished, 1ull) == gridDim.x - 1;
            if (__ballot_sync(ALL_LANES, is_last) == 0) return;
            __threadfence();
            if (threadIdx.x <= MOST_SUMS * 8) total = atomicExch(counters + threadIdx.x, 0ull);
        }
        if (has_limb) result[threadIdx.x] = total;
    }
};

// A column's entries at X = 0 and X = 1.
struct Line {
    Scalar lower, upper;

    DEVICE Limbs<8> slope() const { return upper.loose_minus(lower); }
};

// A residue under 2·ℓ, for factors under 4·ℓ.
DEVICE Limbs<8> loose_product(const Limbs<8>& left, const Limbs<8>& right) {
    return montgomery_product<ScalarModulus>(left, right);
}

// Likewise a·b + c·d, for factors under 2·ℓ.
DEVICE Limbs<8> loose_dot(const Limbs<8>& a, const Limbs<8>& b, const Limbs<8>& c, const Limbs<8>& d) {
    return montgomery_dot<ScalarModulus>(a, b, c, d);
}

// A thread's weighted sums. The whole block makes them, and the whole block publishes them.
template <int SUMS>
class RoundSums {
    const Round& round;
    const Scalar* row_weights;
    u32 row_bits;
    ProductSum sums[SUMS];

public:
    DEVICE explicit RoundSums(const Round& round) : round(round) {
        __shared__ Scalar weights[ROUND_THREADS];
        if (round.point_len <= ROW_BITS) {
            row_weights = round.tile_weights + round.tile(round.first_item());
            row_bits = round.point_len;
            return;
        }
        if (threadIdx.x << ROW_BITS < round.block_items()) {
            const u64 item = round.first_item() + (threadIdx.x << ROW_BITS);
            const Scalar tile_weight = round.tile_weights[round.tile(item)];
            weights[threadIdx.x] = round.times_eq(tile_weight, round.position(item), 2, EQ_GROUPS);
        }
        __syncthreads();
        row_weights = weights;
        row_bits = ROW_BITS;
    }

    // A residue of the row's weight, for the block's item `local`, which is threadIdx.x modulo 64.
    DEVICE Limbs<8> weight(u32 local, bool negated) const {
        const Scalar own = row_weights[local >> row_bits];
        return select(negated, Scalar::zero().loose_minus(own), own.limbs);
    }

    // Adds an item's term, as any residue.
    template <int W>
    DEVICE void add(int sum, u32 local, const Limbs<W>& term, bool negated = false) {
        sums[sum].add(weight(local, negated), term);
    }

    // Adds a multiple of terms that have their rows' weights already.
    DEVICE void add_weighted(int sum, const Limbs<8>& terms, const Limbs<8>& factor) { sums[sum].add(terms, factor); }

    // The terms were Montgomery forms, unless they were integers.
    DEVICE void publish(bool of_integers = false) const {
        constexpr u32 WARPS = ROUND_THREADS / WARP;
        __shared__ u64 by_warp[WARPS][SUMS * 8];
        const u32 x = round.position(threadIdx.x);
        Scalar in_row = round.times_eq(round.eq_of_group(x, 0), x, 1, 2);
        if (of_integers) in_row = Scalar::from_plain(in_row.limbs);

        // Code that runs once is bound by fetching it, so all sums go through one copy.
#pragma unroll 1
        for (u32 sum = 0; sum < round.sums; sum++) {
            ProductSum own = sums[0];
#pragma unroll
            for (int other = 1; other < SUMS; other++) own.sum = select(sum == other, sums[other].sum, own.sum);
            const Limbs<8> share = loose_product(own.reduce().limbs, in_row.limbs);
#pragma unroll
            for (int at = 0; at < 8; at++) {
                const u64 low = __reduce_add_sync(ALL_LANES, share[at] & 0xffff);
                const u64 high = __reduce_add_sync(ALL_LANES, share[at] >> 16);
                if (threadIdx.x % WARP == 0) by_warp[threadIdx.x / WARP][8 * sum + at] = low + (high << 16);
            }
        }
        __syncthreads();
        if (threadIdx.x >= WARP) return;
        u64 total = 0;
        if (threadIdx.x < round.sums * 8)
            for (u32 warp = 0; warp < WARPS; warp++) total += by_warp[warp][threadIdx.x];
        round.add_to_result(total);
    }
};
