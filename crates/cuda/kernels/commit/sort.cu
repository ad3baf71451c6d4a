// Measures tiles, and sorts their digits into buckets. Twin: src/commit/buckets.rs.

#define HAS_BANDED_TWIN
#include "commit/tiles.cuh"
#include "commit/window.cuh"

constexpr u32 THREAD_BITS = 10, THREADS = 1 << THREAD_BITS, RUN_BITS = 13;
using Reader = TileReader<THREADS>;
constexpr u32 STEPS = Reader::STEPS;
static_assert(1 << RUN_BITS == STEPS * THREADS);

// Lives in shared memory.
struct WholeTile {
    TensorView view;
    Reader reader;

    // Returns the number of runs, after a barrier.
    DEVICE u32 open(const Tiles& tiles, u32 tile) {
        const TiledTensor& tensor = tiles.tensor_of(tile);
        const u32 runs = 1u << (max(tensor.map.tile_bits, RUN_BITS) - RUN_BITS);
        if (threadIdx.x == 0) view = tensor.view;
        reader.open(tensor.map, tile - tensor.first_tile, {0, RUN_BITS, runs, THREAD_BITS});
        __syncthreads();
        return runs;
    }

    template <class Integer>
    DEVICE void read(u32 run, Integer (&entries)[STEPS]) const {
        reader.places<STEPS>(run, [](u32 at) { return at; }).load(view, entries);
    }
};

// An entry's size is itself, or its complement if it is negative. Its width counts the sign, and is 0 for 0.
struct Widths {
    // All ones if some size has over 32 bits.
    u32 greatest_size;
    // How many entries are wider than 0, 1, 2, … bits.
    u32 wider[32];
};

struct MeasureArguments {
    Tiles tiles;
    const u32* chosen;
    Widths* widths;
};

// Each lane has its own count of each width, in its own bank. Returns the thread's greatest size.
template <class Integer>
DEVICE u32 count_widths(const WholeTile& tile, u32 runs, u32 (&counts)[32][WARP]) {
    u32 greatest = 0;
#pragma unroll 1
    for (u32 run = 0; run < runs; run++) {
        Integer entries[STEPS];
        tile.read(run, entries);
#pragma unroll
        for (const Integer entry : entries) {
            const u64 whole = entry < 0 ? ~entry : entry;
            const u32 size = sizeof entry > 4 && whole >> 32 != 0 ? ~0u : u32(whole);
            greatest = max(greatest, size);
            if (entry != 0) atomicAdd(&counts[min(32 - __clz(size), 31)][threadIdx.x % WARP], 1);
        }
    }
    return greatest;
}

// A block for each chosen tile, whose entries have at most 64 bits.
KERNEL __launch_bounds__(THREADS) measure_tiles(const __grid_constant__ MeasureArguments arguments) {
    __shared__ WholeTile tile;
    __shared__ u32 counts[32][WARP], totals[32], greatest_of_warps[THREADS / WARP];
    const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    counts[warp][lane] = 0;
    const u32 number = arguments.chosen[blockIdx.x], runs = tile.open(arguments.tiles, number);
    u32 greatest = arguments.tiles.tensor_of(number).signed_bits <= 32 ? count_widths<i32>(tile, runs, counts)
                                                                       : count_widths<i64>(tile, runs, counts);
    __syncthreads();
    const u32 total = __reduce_add_sync(ALL_LANES, counts[warp][lane]);
    greatest = __reduce_max_sync(ALL_LANES, greatest);
    if (lane == 0) totals[warp] = total, greatest_of_warps[warp] = greatest;
    __syncthreads();
    const u32 wider = __reduce_add_sync(ALL_LANES, lane >= warp ? totals[lane] : 0);
    greatest = __reduce_max_sync(ALL_LANES, greatest_of_warps[lane]);
    Widths& widths = arguments.widths[blockIdx.x];
    if (lane == 0) widths.wider[warp] = wider;
    if (threadIdx.x == 0) widths.greatest_size = greatest;
}

// A thread's digits of one run, each as twice its bucket plus its sign. Zero is in no bucket.
struct alignas(16) Digits {
    u32 pairs[STEPS / 2];

    DEVICE u32 operator[](u32 step) const { return step % 2 ? pairs[step / 2] >> 16 : pairs[step / 2] & 0xffff; }
};

struct SortArguments {
    Tiles tiles;
    const Window* windows;
    u32* scratch;
    // Room for `most_runs` for each block.
    Digits* digits;
    // Counts the windows that blocks have taken, from zero.
    u32* taken;
    u32 count, most_runs, shared_words;
};

// Replaces each count by the sum of those before it. Barriers come before and after.
DEVICE void sum_up(u32* counts, u32 len) {
    __shared__ u32 of_warps[THREADS / WARP];
    // An odd stride keeps lanes in separate banks.
    const u32 each = (len + THREADS - 1) / THREADS | 1, lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const u32 first = threadIdx.x * each, end = min(first + each, len);
    __syncthreads();
    u32 own = 0;
    for (u32 at = first; at < end; at++) own += counts[at];
    u32 sum = own;
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const u32 earlier = __shfl_up_sync(ALL_LANES, sum, distance);
        if (lane >= distance) sum += earlier;
    }
    if (lane == WARP - 1) of_warps[warp] = sum;
    __syncthreads();
    sum += __reduce_add_sync(ALL_LANES, lane < warp ? of_warps[lane] : 0) - own;
    for (u32 at = first; at < end; at++) {
        const u32 count = counts[at];
        counts[at] = sum;
        sum += count;
    }
    __syncthreads();
}

// Gives each term of `len` buckets from `first` on the slot at its bucket's cursor.
template <class Address>
DEVICE void place_terms(const Digits* digits, u32 runs, u32 first, u32 len, u32* cursors, Address address) {
    Digits next = digits[0];
#pragma unroll 1
    for (u32 run = 0; run < runs; run++) {
        const Digits own = next;
        if (run + 1 < runs) next = digits[(run + 1) * THREADS];
#pragma unroll
        for (u32 step = 0; step < STEPS; step++) {
            if (own[step] - 2 * first >= 2 * len) continue;
            const u32 position = (run << RUN_BITS) + step * THREADS + threadIdx.x;
            *address(atomicAdd(&cursors[own[step] >> 1], 1)) = position << 1 | own[step] & 1;
        }
    }
}

// A counting sort. Stores that are scattered over the device's memory are slow, so terms are placed in
// shared memory, in a pass over the digits for each range of buckets that it holds.
DEVICE void sort_window(const SortArguments& arguments, const Window window) {
    u32* const cursors = dynamic_shared<u32>();
    u32* const stage = cursors + (window.buckets + 4) / 4 * 4;
    const u32 room = arguments.shared_words - u32(stage - cursors);
    Digits* const digits = arguments.digits + blockIdx.x * arguments.most_runs * THREADS + threadIdx.x;

    for (u32 at = threadIdx.x; at <= window.buckets; at += THREADS) cursors[at] = 0;
    WholeTile& tile = *reinterpret_cast<WholeTile*>(stage);
    const u32 runs = tile.open(arguments.tiles, window.tile);
    for (u32 run = 0; run < runs; run++) {
        i32 entries[STEPS];
        tile.read(run, entries);
        Digits own = {};
#pragma unroll
        for (u32 step = 0; step < STEPS; step++) {
            const i32 digit = signed_digit(entries[step], window.shift, window.bits);
            const u32 bucket = (digit < 0 ? -digit : digit) - 1;
            if (digit != 0) atomicAdd(&cursors[bucket], 1);
            own.pairs[step / 2] |= u32(u16(bucket << 1 | (digit < 0))) << step % 2 * 16;
        }
        digits[run * THREADS] = own;
    }
    sum_up(cursors, window.buckets + 1);
    for (u32 at = threadIdx.x; at <= window.buckets; at += THREADS) window.starts(arguments.scratch)[at] = cursors[at];

    u32* const terms = window.terms(arguments.scratch);
    for (u32 first = 0; cursors[first] < cursors[window.buckets];) {
        const u32 base = cursors[first];
        const u32 len = first_that(window.buckets - first, [&](u32 at) { return cursors[first + at + 1] - base > room; });
        __syncthreads();
        // A bucket that is longer than the stage has few gaps between its stores.
        if (len == 0) place_terms(digits, runs, first, 1, cursors, [&](u32 slot) { return &terms[slot]; });
        else place_terms(digits, runs, first, len, cursors, [&](u32 slot) { return &stage[slot - base]; });
        __syncthreads();
        first += max(len, 1u);
        const u32 staged = len == 0 ? 0 : cursors[first] - base;
        for (u32 at = threadIdx.x; at < staged; at += THREADS) terms[base + at] = stage[at];
    }
}

// Each block takes windows until none is left. Their tiles' entries have at most 32 bits.
KERNEL __launch_bounds__(THREADS) sort_windows(const __grid_constant__ SortArguments arguments) {
    __shared__ u32 taken;
    for (;;) {
        if (threadIdx.x == 0) taken = atomicAdd(arguments.taken, 1);
        __syncthreads();
        if (taken >= arguments.count) return;
        sort_window(arguments, arguments.windows[taken]);
        __syncthreads();
    }
}
