// Attention for one row of each of many texts. See `Reaches` for the store and for flat pairs.
//
// A store is [slot, head, channel], and each head serves `group` queries. Operands have 32 bits,
// and the host has seen that no sum leaves 64.

#include "forward/chain.cuh"

// Threads take four channels each, so eight of them read 128 bytes.
constexpr u32 LANES = 8;
// So many queries use one read of the store.
constexpr u32 QUERIES = 4;
constexpr u32 BLOCK = 256;

struct Attend {
    Target target;
    // Only sums take one.
    Chain chain;
    const i32 *left, *store, *slots, *starts, *rows;
    u64 pairs;
    u32 heads, group, channels;

    DEVICE Pack<i32, 4> stored(u32 slot, u32 head, u32 channel) const {
        return load_pack<4>(store + (u64(slot) * heads + head) * channels + channel);
    }
};

// Joins the lanes whose numbers differ only in the bits from `low` up to, and without, `end`.
template <typename Join> DEVICE i64 join_lanes(i64 value, u32 low, u32 end, Join join) {
#pragma unroll
    for (u32 bit = low; bit < end; bit *= 2)
        value = join(value, __shfl_xor_sync(ALL_LANES, value, bit));
    return value;
}

DEVICE i64 wrapping_add(i64 left, i64 right) { return u64(left) + u64(right); }

// output[pair, head, query] = Σ left[row, head, query, channel] · store[slot, head, channel]
KERNEL __launch_bounds__(BLOCK) products_with_store(const __grid_constant__ Attend attend) {
    await_earlier_kernels();
    const u64 items = attend.pairs * attend.heads, wanted = global_thread() / LANES;
    // Spare threads repeat the last item, since a shuffle needs the whole warp.
    const u64 item = min(wanted, items - 1), pair = item / attend.heads;
    const u32 head = item % attend.heads, lane = threadIdx.x % LANES, slot = attend.slots[pair];
    const u64 of_head = (u64(attend.rows[pair]) * attend.heads + head) * attend.group;
    for (u32 first = 0; first < attend.group; first += QUERIES) {
        i64 sums[QUERIES] = {};
#pragma unroll 4
        for (u32 channel = 4 * lane; channel < attend.channels; channel += 4 * LANES) {
            const Pack<i32, 4> key = attend.stored(slot, head, channel);
#pragma unroll
            for (u32 k = 0; k < QUERIES; ++k) {
                if (first + k >= attend.group) continue;
                const auto query =
                    load_pack<4>(attend.left + (of_head + first + k) * attend.channels + channel);
#pragma unroll
                for (int at = 0; at < 4; ++at)
                    sums[k] = wrapping_add(sums[k], i64(query.at[at]) * key.at[at]);
            }
        }
        i64 own = 0;
#pragma unroll
        for (u32 k = 0; k < QUERIES; ++k) {
            const i64 sum = join_lanes(sums[k], 1, LANES, wrapping_add);
            if (k == lane) own = sum;
        }
        if (wanted < items && lane < QUERIES && first + lane < attend.group)
            attend.target.store(item * attend.group + first + lane, own);
    }
}

// output[row, head, query, channel] = Σ left[pair, head, query] · store[slot, head, channel]
//
// A block has one row, one head, a few queries and 32 channels, and shares out the row's pairs.
KERNEL __launch_bounds__(2 * BLOCK) sums_of_store(const __grid_constant__ Attend attend) {
    await_earlier_kernels();
    const u32 row = blockIdx.x / attend.heads, head = blockIdx.x % attend.heads;
    const u32 lane = threadIdx.x % LANES, first = blockIdx.z * QUERIES;
    const u32 first_channel = blockIdx.y * 4 * LANES, channel = first_channel + 4 * lane;
    const u32 end = channel < attend.channels ? attend.starts[row + 1] : 0;
    const u32 step = blockDim.x / LANES;
    i64 sums[QUERIES][4] = {};
#pragma unroll 4
    for (u32 pair = attend.starts[row] + threadIdx.x / LANES; pair < end; pair += step) {
        const Pack<i32, 4> value = attend.stored(attend.slots[pair], head, channel);
        const i32* weights = attend.left + (u64(pair) * attend.heads + head) * attend.group + first;
#pragma unroll
        for (u32 k = 0; k < QUERIES; ++k) {
            const i32 weight = first + k < attend.group ? weights[k] : 0;
#pragma unroll
            for (int at = 0; at < 4; ++at)
                sums[k][at] = wrapping_add(sums[k][at], i64(weight) * value.at[at]);
        }
    }

    constexpr u32 OUTPUTS = QUERIES * 4 * LANES;
    i64* of_warps = dynamic_shared<i64>();
#pragma unroll
    for (u32 k = 0; k < QUERIES; ++k) {
#pragma unroll
        for (int at = 0; at < 4; ++at) {
            const i64 sum = join_lanes(sums[k][at], LANES, WARP, wrapping_add);
            if (threadIdx.x % WARP < LANES)
                of_warps[threadIdx.x / WARP * OUTPUTS + (k * LANES + lane) * 4 + at] = sum;
        }
    }
    __syncthreads();
    const u32 query = first + threadIdx.x / (4 * LANES);
    const u32 own = first_channel + threadIdx.x % (4 * LANES);
    if (threadIdx.x >= OUTPUTS || query >= attend.group || own >= attend.channels) return;
    i64 sum = 0;
    for (u32 warp = 0; warp < blockDim.x / WARP; ++warp)
        sum = wrapping_add(sum, of_warps[warp * OUTPUTS + threadIdx.x]);
    const u64 offset = (u64(blockIdx.x) * attend.group + query) * attend.channels + own;
    attend.chain.store(attend.target, offset, sum);
}

struct FlatRuns {
    Target target;
    Chain chain;
    TensorView flat;
    const i32* starts;
    u32 columns, is_max;
};

// A block has one row and eight columns, and shares out the row's pairs.
KERNEL __launch_bounds__(4 * BLOCK) reduce_runs(const __grid_constant__ FlatRuns runs) {
    await_earlier_kernels();
    const auto join = [&](i64 left, i64 right) {
        return runs.is_max ? (left > right ? left : right) : wrapping_add(left, right);
    };
    const u32 step = blockDim.x / LANES;
    const u32 row = blockIdx.x, column = blockIdx.y * LANES + threadIdx.x % LANES;
    const u32 end = column < runs.columns ? runs.starts[row + 1] : 0;
    i64 result = runs.is_max ? i64(u64(1) << 63) : 0;
    for (u32 pair = runs.starts[row] + threadIdx.x / LANES; pair < end; pair += 4 * step) {
        const u32 count = (end - pair - 1) / step + 1;
        const auto values = load_strided<i64, 4>(runs.flat, u64(pair) * runs.columns + column,
                                                 u64(step) * runs.columns, count);
#pragma unroll
        for (u32 k = 0; k < 4; ++k) {
            if (k < count) result = join(result, values.at[k]);
        }
    }
    result = join_lanes(result, LANES, WARP, join);
    i64* of_warps = dynamic_shared<i64>();
    if (threadIdx.x % WARP < LANES) of_warps[threadIdx.x / WARP * LANES + threadIdx.x % WARP] = result;
    __syncthreads();
    if (threadIdx.x >= LANES || column >= runs.columns) return;
    for (u32 warp = 1; warp < blockDim.x / WARP; ++warp)
        result = join(result, of_warps[warp * LANES + threadIdx.x]);
    runs.chain.store(runs.target, u64(row) * runs.columns + column, result);
}
