// Attention for one row of each of many texts. See `Reaches` for the store and for flat pairs.
//
// A store is [slot, head, channel], and each head serves `group` queries. Operands have 32 bits,
// and the host has seen that no sum leaves 64.

#include "forward/chain.cuh"
#include "forward/once.cuh"

// Threads take four channels each, so eight of them read 128 bytes.
constexpr u32 LANES = 8;
// So many queries use one read of the store.
constexpr u32 QUERIES = 4;
// A thread starts so many reads of the store before it uses any.
constexpr u32 READS = 4;
constexpr u32 BLOCK = 256;
// A grid of up to so many blocks lasts about as long as it waits for memory.
constexpr u32 FEW_BLOCKS = 256;

struct Attend {
    Target target;
    // Only sums take one.
    Chain chain;
    const i32 *left, *store, *slots, *starts, *rows;
    u64 pairs;
    u32 heads, group, channels;

    DEVICE Pack<i32, 4> stored(u32 slot, u32 head, u32 channel) const {
        const i32* first = store + (u64(slot) * heads + head) * channels + channel;
        const uint4 words = load_once(reinterpret_cast<const uint4*>(first));
        return {{i32(words.x), i32(words.y), i32(words.z), i32(words.w)}};
    }

    // Starts 32 channels on their way to the cache. Only uploads write the slots, so a kernel may do
    // this while earlier ones run.
    DEVICE void prefetch(u64 pair, u32 head, u32 channel) const {
#ifdef __CUDA_ARCH__
        asm volatile("prefetch.global.L2 [%0];" ::"l"(store + (u64(slots[pair]) * heads + head) * channels + channel));
#endif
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
//
// A warp has one head of eight pairs. They mostly have one row, and so share their reads of it.
KERNEL __launch_bounds__(BLOCK, 4) products_with_store(const __grid_constant__ Attend attend) {
    let_later_kernels_start();
    constexpr u32 SHARERS = QUERIES, STEP = 4 * SHARERS;
    const u32 warp = blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP;
    const u32 head = warp % attend.heads, lane = threadIdx.x % SHARERS;
    const u64 wanted = u64(warp / attend.heads) * (WARP / SHARERS) + threadIdx.x % WARP / SHARERS;
    // Spare threads repeat the last pair, since a shuffle needs the whole warp.
    const u64 pair = min(wanted, attend.pairs - 1);
    const u32 slot = attend.slots[pair];
    if (gridDim.x <= FEW_BLOCKS && 4 * LANES * lane < attend.channels) attend.prefetch(pair, head, 4 * LANES * lane);
    const u64 of_head = (u64(attend.rows[pair]) * attend.heads + head) * attend.group;
    wait_for_earlier_kernels();
    for (u32 first = 0; first < attend.group; first += QUERIES) {
        const i32* queries = attend.left + (of_head + first) * attend.channels;
        i64 sums[QUERIES] = {};
#pragma unroll 1
        for (u32 stretch = 0; stretch < attend.channels; stretch += READS * STEP) {
            const u32 start = stretch + 4 * lane;
            Pack<i32, 4> keys[READS];
#pragma unroll
            for (u32 read = 0; read < READS; ++read) {
                const u32 channel = start + read * STEP;
                keys[read] = channel < attend.channels ? attend.stored(slot, head, channel)
                                                       : Pack<i32, 4>{};
            }
            // The compiler would otherwise move each load down to its use.
            __syncwarp();
#pragma unroll
            for (u32 read = 0; read < READS; ++read) {
                const u32 channel = min(start + read * STEP, attend.channels - 4);
#pragma unroll
                for (u32 k = 0; k < QUERIES; ++k) {
                    const u32 query = min(k, attend.group - first - 1);
                    const auto left = load_pack<4>(queries + (query * attend.channels + channel));
#pragma unroll
                    for (int at = 0; at < 4; ++at)
                        sums[k] = wrapping_add(sums[k], i64(left.at[at]) * keys[read].at[at]);
                }
            }
        }
        i64 own = 0;
#pragma unroll
        for (u32 k = 0; k < QUERIES; ++k) {
            const i64 sum = join_lanes(sums[k], 1, SHARERS, wrapping_add);
            if (k == lane) own = sum;
        }
        if (wanted < attend.pairs && first + lane < attend.group)
            attend.target.store((pair * attend.heads + head) * attend.group + first + lane, own);
    }
}

// output[row, head, query, channel] = Σ left[pair, head, query] · store[slot, head, channel]
//
// A block has one row, one head, a few queries and 32 channels, and shares out the row's pairs.
template <bool HAS_WHOLE_PACKS> DEVICE void sum_store(const Attend& attend) {
    // Neighbouring blocks read neighbouring channels, which memory sends together.
    const u32 cuts = (attend.channels + 4 * LANES - 1) / (4 * LANES), item = blockIdx.x / cuts;
    const u32 row = item / attend.heads, head = item % attend.heads;
    const u32 lane = threadIdx.x % LANES, first = blockIdx.y * QUERIES;
    const u32 first_channel = blockIdx.x % cuts * 4 * LANES, channel = first_channel + 4 * lane;
    const u32 end = channel < attend.channels ? attend.starts[row + 1] : 0;
    const u32 step = blockDim.x / LANES;
    i64 sums[QUERIES][4] = {};
    u32 slots[READS], start = attend.starts[row] + threadIdx.x / LANES;
    const auto read_slots = [&](u32 from) {
#pragma unroll
        for (u32 read = 0; read < READS; ++read)
            slots[read] = attend.slots[min(from + read * step, end - 1)];
    };
    if (start < end) read_slots(start);
    const u32 early = attend.starts[row] + threadIdx.x;
    for (u32 pair = early; gridDim.x <= FEW_BLOCKS && pair < min(end, early + 4 * blockDim.x); pair += blockDim.x)
        attend.prefetch(pair, head, first_channel);
    wait_for_earlier_kernels();
#pragma unroll 1
    for (; start < end; start += READS * step) {
        Pack<i32, 4> values[READS], weights[READS];
#pragma unroll
        for (u32 read = 0; read < READS; ++read)
            values[read] = attend.stored(slots[read], head, channel);
        read_slots(start + READS * step);
#pragma unroll
        for (u32 read = 0; read < READS; ++read) {
            const u64 pair = start + read * step;
            const i32* of_head = attend.left + (pair * attend.heads + head) * attend.group + first;
            if constexpr (HAS_WHOLE_PACKS) {
                weights[read] = pair < end ? load_pack<4>(of_head) : Pack<i32, 4>{};
            } else {
#pragma unroll
                for (u32 k = 0; k < QUERIES; ++k)
                    weights[read].at[k] = pair < end && first + k < attend.group ? of_head[k] : 0;
            }
        }
#pragma unroll
        for (u32 at = 0; at < READS * QUERIES * 4; ++at) {
            const u32 read = at / (QUERIES * 4), k = at / 4 % QUERIES;
            const i64 product = i64(weights[read].at[k]) * values[read].at[at % 4];
            sums[k][at % 4] = wrapping_add(sums[k][at % 4], product);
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
    const u64 offset = (u64(item) * attend.group + query) * attend.channels + own;
    attend.chain.store(attend.target, offset, sum);
}

KERNEL __launch_bounds__(2 * BLOCK, 1) sums_of_store(const __grid_constant__ Attend attend) {
    let_later_kernels_start();
    if (attend.group % QUERIES == 0) sum_store<true>(attend);
    else sum_store<false>(attend);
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
