// The terms of `gram.cu` that have a flag as a factor. Flags are rare, so a warp takes them singly.
#pragma once

#include "sumcheck/keys/corners.cuh"

// The whole block calls this, and its first threads get a result each.
//
// For a flag at corner v, lane 8·k + u adds the weight times term k of the other half's corner u.
template <class Level>
DEVICE Scalar sum_flags(const Piece& piece, const KeyReader<Level::KIND>& reader, Staged<Level>* by_warp) {
    const u32 lane = threadIdx.x % WARP, term = lane / CORNERS, u = lane % CORNERS;
    Staged<Level>& staged = by_warp[threadIdx.x / WARP];
    Limbs<11> products[CORNERS] = {}, linear = {};
#pragma unroll 1
    for (u32 local = threadIdx.x; local < piece.len(); local += ROUND_THREADS) {
        const Keys<2 * CORNERS> keys = reader.template read<2 * CORNERS>(local / ROUND_THREADS);
        const u32 anywhere = __reduce_or_sync(ALL_LANES, keys.flags);
        if (anywhere == 0) continue;
        staged.put(piece.weight(local), keys, ~0u);
        __syncwarp();
#pragma unroll
        for (u32 v = 0; v < CORNERS; v++) {
#pragma unroll 1
            for (u32 halves = anywhere & 0x101 << v; halves != 0; halves &= halves - 1) {
                const u32 step = __ffs(halves) - 1, other = 1 - step / CORNERS;
#pragma unroll 1
                for (u32 lanes = __ballot_sync(ALL_LANES, keys.flags >> step & 1); lanes != 0; lanes &= lanes - 1) {
                    const u32 position = __ffs(lanes) - 1, flags = __shfl_sync(ALL_LANES, keys.flags, position);
                    Limbs<8> weight;
#pragma unroll
                    for (u32 limb = 0; limb < 8; limb++) weight[limb] = staged.weights[limb][position];
                    // The product of two flags is added once, for the lower half's.
                    const u32 other_flag = flags >> (CORNERS + u) & other;
                    const u32 factor = term < Level::WORDS ? staged.words[term][other][u][position] : other_flag;
                    products[v].add(wide_product(weight, Limbs<1>{{factor}}));
                    linear.add(weight & -u32(lane == v));
                }
            }
        }
    }

    // The threads of one v at a time gather what the warps have for it.
    Limbs<11> sums[Level::TERMS] = {};
    const u32 own_v = threadIdx.x / CORNERS;
#pragma unroll
    for (u32 v = 0; v <= CORNERS; v++) {
        __syncthreads();
        staged.totals[0][lane] = v < CORNERS ? products[v % CORNERS] : linear;
        __syncthreads();
#pragma unroll 1
        for (u32 warp = 0; warp < WARPS && own_v == v; warp++) {
#pragma unroll
            for (u32 k = 0; k < Level::TERMS; k++) sums[k].add(by_warp[warp].totals[0][CORNERS * k + u]);
        }
    }
    Scalar result = {};
#pragma unroll 1
    for (u32 k = 0; k < Level::TERMS && threadIdx.x < RESULTS; k++) {
        result += reduced(sums[0]) * piece.coefficient(own_v == CORNERS ? 0 : Level::in_form(k), FORM_LEN - 1);
        // Registers have no variable index, so the sums queue up for one copy of this code.
#pragma unroll
        for (u32 at = 1; at < Level::TERMS; at++) sums[at - 1] = sums[at];
    }
    return result;
}
