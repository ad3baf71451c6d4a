// Histograms of lookup keys.
//
// Atomic additions to one address of global memory run one after another, and half of the keys
// may be equal. So a block first offers each key to a small cache in shared memory, whose slots go
// to the first key that asks: frequent keys nearly always get one, and a small table fits whole.

#include "forward/keys.cuh"
#include "forward/target.cuh"

constexpr u32 THREADS = 512;
constexpr u32 SLOTS = 4096;
constexpr u32 CHUNK = 1 << 16;
// So many chunks share a set of counters, which they cannot overflow.
constexpr u32 CHUNKS_PER_SET = 65535;
constexpr u32 NO_ROW = ~0u;

struct Column {
    Keys keys;
    u64 first_chunk;
};

struct Count {
    const Column* columns;
    u32* counters;
    u32 column_count;
    u32 rows;
    // Each pass over the keys, numbered by blockIdx.y, counts so many rows.
    u32 window;
};

DEVICE const Column& column_of_chunk(const Count& count, u32 chunk) {
    u32 low = 0, high = count.column_count;
    while (high - low > 1) {
        const u32 middle = (low + high) / 2;
        (count.columns[middle].first_chunk <= chunk ? low : high) = middle;
    }
    return count.columns[low];
}

struct Cache {
    u32 owners[SLOTS];
    u32 counts[SLOTS];

    DEVICE bool absorb(u32 row) {
        const u32 slot = row % SLOTS;
        u32 owner = *static_cast<volatile u32*>(&owners[slot]);
        if (owner == NO_ROW) owner = atomicCAS(&owners[slot], NO_ROW, row);
        if (owner != row && owner != NO_ROW) return false;
        atomicAdd(&counts[slot], 1u);
        return true;
    }
};

// The whole warp calls this. Lanes that agree with the first one add together, for the sake of a
// frequent key that came too late for a slot.
DEVICE void add_to_counter(u32* counters, u32 row) {
    const u32 first_row = __shfl_sync(ALL_LANES, row, 0);
    const u32 agreeing = __popc(__ballot_sync(ALL_LANES, row == first_row));
    const bool is_first = threadIdx.x % WARP == 0;
    if (row != NO_ROW && (is_first || row != first_row)) {
        atomicAdd(&counters[row], is_first ? agreeing : 1);
    }
}

KERNEL __launch_bounds__(THREADS) count_keys(const __grid_constant__ Count count) {
    __shared__ Cache cache;
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += THREADS) {
        cache.owners[slot] = NO_ROW;
        cache.counts[slot] = 0;
    }
    __syncthreads();

    const Column column = column_of_chunk(count, blockIdx.x);
    const u64 start = (blockIdx.x - column.first_chunk) * CHUNK;
    const u64 end = min(start + CHUNK, column.keys.entries);
    const u32 first_row = blockIdx.y * count.window;
    const u32 window = min(count.window, count.rows - first_row);
    u32* counters = count.counters + u64(blockIdx.x / CHUNKS_PER_SET) * count.rows;
    for (u64 base = start; base < end; base += 4 * THREADS) {
        const u64 first = base + 4 * threadIdx.x;
        const u32 present = count_below<4>(first, end);
        Pack<i64, 4> rows = {};
        if (present != 0) rows = column.keys.rows_from(first, present, count.rows);
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            const u32 row = u32(rows.at[k]);
            const bool is_counted = k < present && row - first_row < window;
            add_to_counter(counters, is_counted && !cache.absorb(row) ? row : NO_ROW);
        }
    }

    __syncthreads();
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += THREADS) {
        if (cache.counts[slot] != 0) atomicAdd(&counters[cache.owners[slot]], cache.counts[slot]);
    }
}

struct Totals {
    Target target;
    const u32* counters;
    u32 rows;
    u32 sets;
};

KERNEL total_counts(const __grid_constant__ Totals totals) {
    const u64 row = global_thread();
    if (row >= totals.rows) return;
    i64 total = 0;
    for (u64 set = 0; set < totals.sets; ++set) total += totals.counters[set * totals.rows + row];
    totals.target.store(row, total);
}
