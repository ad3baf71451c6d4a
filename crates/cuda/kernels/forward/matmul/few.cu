// Experts' weights times the few rows that chose each, at the speed of memory.
//
// A run of eight slots is the tensor cores' eight columns, and meets one expert. A warp takes some of
// that expert's rows, straight from memory. The grid is (runs, blocks of the expert's rows).

#include "forward/matmul/operands.cuh"
#include "forward/once.cuh"

constexpr u32 RUN = 8, WARPS = 4;

// For 16·SIDES rows of the weight. A pass over them takes so many groups of the left operand's limbs.
template <u32 SIDES, u32 GROUPS> struct RunSums {
    static constexpr u32 LIMBS = GROUPS * GROUP_LIMBS;
    // [16 rows of the weight][group][diagonal]
    Sums sums[SIDES][GROUPS][GROUP_LIMBS + 1] = {};

    DEVICE void add(const uint4 (&weights)[SIDES][2], const ColumnBytes (&left)[LIMBS]) {
#pragma unroll
        for (u32 side = 0; side < SIDES; ++side) {
            const WeightBytes bytes(weights[side][0], weights[side][1]);
#pragma unroll
            for (u32 limb = 0; limb < LIMBS; ++limb) {
                Sums* diagonals = sums[side][limb / GROUP_LIMBS] + limb % GROUP_LIMBS;
                multiply_add<u8, i8>(diagonals[0], bytes.low, left[limb]);
                multiply_add<i8, i8>(diagonals[1], bytes.high, left[limb]);
            }
        }
    }

    DEVICE i64 of_group(u32 side, u32 group, u32 at) const {
        i64 sum = 0;
#pragma unroll
        for (u32 k = 0; k <= GROUP_LIMBS; ++k) sum += sums[side][group][k].at[at] * (1ll << 8 * k);
        return sum;
    }
};

template <u32 SIDES, u32 GROUPS> DEVICE void multiply_runs(const Product& product) {
    constexpr u32 LIMBS = GROUPS * GROUP_LIMBS;
    await_earlier_kernels();
    const u32 first_slot = blockIdx.x * RUN, g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
    const u32 first_column = (blockIdx.y * WARPS + threadIdx.x / WARP) * SIDES * 16;
    const u32 first_choice = product.routes.slots[first_slot];
    if (first_choice == NO_CHOICE || first_column >= product.column_count) return;
    const u64 columns_before = u64(product.routes.experts[first_choice]) * product.column_count;
    const auto column = [&](u32 side, u32 half) { return first_column + 16 * side + 8 * half + g; };
    // Past the weight's edges, the left operand is zero or the result is not stored.
    const auto row_start = [&](u32 side, u32 half) {
        return (columns_before + min(column(side, half), product.column_count - 1)) * product.term_count;
    };
    const uint4* rows[SIDES][2];
#pragma unroll
    for (u32 at = 0; at < 2 * SIDES; ++at)
        rows[at / 2][at % 2] = product.weight.as<uint4>() + row_start(at / 2, at % 2) / 8;

    const Planes& left = product.left;
    const u64 first_tile = left.first_tile(0, first_slot / TILE);
    const u32 limbs = most_limbs(left.used_limbs + first_tile, left.term_tiles);
    const u32 within = 4 * band_in_block(0, 0, first_slot % TILE / 16) + first_slot % 16 / RUN * 2 * WARP;
    Exact exact = {true};
    i128 totals[SIDES][4] = {};
#pragma unroll 1
    for (int pass = (limbs - 1) / LIMBS; pass >= 0; --pass) {
        RunSums<SIDES, GROUPS> sums;
#pragma unroll 1
        for (u32 tile = 0; tile < left.term_tiles; ++tile) {
            uint4 weights[2][SIDES][2];
#pragma unroll
            for (u32 at = 0; at < 4 * SIDES; ++at) {
                const u32 step = at % 2, vector = min(8 * tile + 4 * step + t, product.term_count / 8 - 1);
                weights[step][at / 4][at / 2 % 2] = load_once(rows[at / 4][at / 2 % 2] + vector);
            }
            const u32* words = reinterpret_cast<const u32*>(left.block(first_tile + tile, GROUPS * pass));
            ColumnBytes bytes[2][LIMBS];
#pragma unroll
            for (u32 at = 0; at < 2 * LIMBS; ++at) {
                const u32* own = words + within + 4 * band_in_block(at / 2, at % 2, 0) + threadIdx.x % WARP;
                const bool is_used = pass * LIMBS + at / 2 < limbs;
                bytes[at % 2][at / 2] = {is_used ? own[0] : 0, is_used ? own[WARP] : 0};
            }
            // The compiler would otherwise move each load down to its use.
            __syncwarp();
            sums.add(weights[0], bytes[0]);
            sums.add(weights[1], bytes[1]);
        }
#pragma unroll
        for (u32 at = 0; at < 4 * SIDES * GROUPS; ++at) {
            i128& total = totals[at / 4 % SIDES][at % 4];
            const u32 group = GROUPS - 1 - at / (4 * SIDES);
            total = exact.append_digit<24>(total, sums.of_group(at / 4 % SIDES, group, at % 4));
        }
    }

    Pack<i128, 4 * SIDES> values;
    u64 offsets[4 * SIDES];
#pragma unroll
    for (u32 at = 0; at < 4 * SIDES; ++at) {
        const u32 side = at / 4, half = at / 2 % 2, choice = product.routes.slots[first_slot + 2 * t + at % 2];
        const bool is_scaled = product.weight.storage == Storage::Scaled;
        const i32 multiplier = is_scaled ? product.weight.multiplier(row_start(side, half)) : 1;
        values.at[at] = exact.multiply(totals[side][at % 4], i128(multiplier));
        const bool exists = choice != NO_CHOICE && column(side, half) < product.column_count;
        offsets[at] = exists ? product.rows.of(choice) + product.columns.of(column(side, half)) : PADDING;
    }
    product.target.store_each(offsets, values);
    exact.report_to(product.target);
}

KERNEL __launch_bounds__(WARPS * WARP, 4) multiply_narrow_runs(const __grid_constant__ Product product) {
    multiply_runs<2, 1>(product);
}

KERNEL __launch_bounds__(WARPS * WARP, 3) multiply_wide_runs(const __grid_constant__ Product product) {
    multiply_runs<1, 3>(product);
}
