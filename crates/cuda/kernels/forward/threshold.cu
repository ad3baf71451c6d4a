// For each row, the least key whose weight, with that of all smaller keys, reaches a goal.
//
// A block has a row. Each pass over it finds four more bits of that key, from the top.

#include "forward/target.cuh"

constexpr u32 BLOCK = 512;
constexpr u32 DIGIT_BITS = 4, PIVOTS = (1 << DIGIT_BITS) - 1;

struct Threshold {
    Target target;
    // Weights with null data are all 1.
    TensorView keys, weights, goals;
    i64 lowest;
    u32 len, digits;
};

KERNEL __launch_bounds__(BLOCK) threshold(const __grid_constant__ Threshold threshold) {
    const u64 start = u64(blockIdx.x) * threshold.len;
    const u64 goal = load_strided<i64, 1>(threshold.goals, blockIdx.x, 1, 1).at[0];
    u64* totals = dynamic_shared<u64>();
    // The key's digits so far, counted from the lowest that it could be.
    u64 found = 0;
    for (int shift = (threshold.digits - 1) * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        if (threadIdx.x < PIVOTS) totals[threadIdx.x] = 0;
        __syncthreads();
        // Entry j is the weight of the keys that are under `found`, or have a next digit up to j.
        u64 sums[PIVOTS] = {};
        for (u32 first = threadIdx.x; first < threshold.len; first += 4 * BLOCK) {
            const u32 count = (threshold.len - first - 1) / BLOCK + 1;
            const auto keys = load_strided<i64, 4>(threshold.keys, start + first, BLOCK, count);
            Pack<i32, 4> weights = {{1, 1, 1, 1}};
            if (threshold.weights.data)
                weights = load_strided<i32, 4>(threshold.weights, start + first, BLOCK, count);
#pragma unroll
            for (u32 k = 0; k < 4; ++k) {
                const u64 key = u64(keys.at[k]) - u64(threshold.lowest);
                const u32 digit = key < found ? 0 : u32(min((key - found) >> shift, u64(PIVOTS)));
                if (k >= count || digit == PIVOTS) continue;
#pragma unroll
                for (u32 j = 0; j < PIVOTS; ++j) sums[j] += digit <= j ? u32(weights.at[k]) : 0;
            }
        }
#pragma unroll
        for (u32 j = 0; j < PIVOTS; ++j) {
#pragma unroll
            for (u32 bit = 1; bit < WARP; bit *= 2)
                sums[j] += __shfl_xor_sync(ALL_LANES, sums[j], bit);
            if (threadIdx.x % WARP == 0) atomicAdd(totals + j, sums[j]);
        }
        __syncthreads();
        u32 digit = 0;
        while (digit < PIVOTS && totals[digit] < goal) ++digit;
        found += u64(digit) << shift;
        __syncthreads();
    }
    if (threadIdx.x == 0) threshold.target.store(blockIdx.x, i64(found + u64(threshold.lowest)));
}
