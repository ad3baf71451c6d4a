// Finds and reads the entries of one tile for a whole block, with a few instructions for each.
#pragma once

#include "tensor.cuh"

// What some bits of a position add to an offset, before any band. Separate bits add up, except that
// rows of pairs add one product more: see Pairs::unbanded_start.
struct alignas(16) Displacement {
    u64 offset;
    // Zero unless the tile is of pairs.
    u32 row;

    static DEVICE Displacement of(const TileMap& map, const Origin& origin, u32 position) {
        const u32 row = map.is_pairs() ? map.coordinate(origin, position, TileMap::ROWS) : 0;
        u64 offset = map.pairs.unbanded_start(row);
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; axis++)
            offset += map.coordinate(origin, position, axis) * map.strides[axis];
        return {offset, row};
    }

    DEVICE Displacement operator+(const Displacement& other) const {
        return {offset + other.offset + u64(row) * other.row, row + other.row};
    }
};

// The positions of a tile that have an entry. `lacks` knows every edge but the lower one of a band.
struct Extent {
    // The greatest of them along every axis, and the top bit of each axis and of the word.
    u32 last, top_bits;
    u32 column_mask, column_bits, row_mask;
    // How far a column may pass its row.
    i32 diagonal;
    Pairs pairs;
    Pair corner;
    bool is_full;

    static DEVICE Extent of(const TileMap& map, const Origin& origin) {
        constexpr int ROWS = TileMap::ROWS, COLUMNS = TileMap::COLUMNS;
        Extent extent = {0, 1u << 31};
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; axis++) {
            const u32 side = 1u << map.bits[axis];
            extent.last |= (min(map.lens[axis] - origin.at[axis], side) - 1) << map.shifts[axis];
            extent.top_bits |= side / 2 << map.shifts[axis];
        }
        extent.column_bits = map.bits[COLUMNS];
        extent.column_mask = (1u << map.bits[COLUMNS]) - 1;
        extent.row_mask = (1u << map.bits[ROWS]) - 1;
        extent.pairs = map.pairs;
        const auto [row, column] = extent.corner = {origin.at[ROWS], origin.at[COLUMNS]};
        extent.diagonal = map.is_pairs() ? map.pairs.end(row) - 1 - column : extent.column_mask;
        extent.is_full = extent.last + 1 == 1u << map.tile_bits && extent.diagonal >= i32(extent.column_mask) &&
                         map.pairs.first(row + extent.row_mask) <= column;
        return extent;
    }

    DEVICE Pair pair_at(u32 position) const {
        return {corner.row + (position >> column_bits & row_mask), corner.column + (position & column_mask)};
    }

    // One subtraction compares all axes: an axis that is too far along borrows at its top bit.
    DEVICE bool lacks(u32 position) const {
        const u32 borrows = (~last & position) | ((~last | position) & (last - position));
        const i32 ahead = (position & column_mask) - (position >> column_bits & row_mask);
        return (borrows & top_bits) != 0 || ahead > diagonal;
    }
};

// A few positions of a tile, which a thread reads at once so that their loads overlap.
template <int N>
struct Places {
    u64 offsets[N];
    // A bit for each.
    u32 padding;

    DEVICE bool is_padding(int at) const { return padding >> at & 1; }

    // Padding is zero. An entry that is wider than `Integer` gives its part number `part`.
    template <class Integer>
    DEVICE void load(const TensorView& tensor, Integer (&entries)[N], u32 part = 0) const {
        if (tensor.storage == Storage::I32) return load_as<i32>(tensor, entries, part);
        if (tensor.storage == Storage::I64) return load_as<i64>(tensor, entries, part);
        if (tensor.storage == Storage::I8) return load_as<i8>(tensor, entries, part);
        if (tensor.storage == Storage::I128) return load_as<i128>(tensor, entries, part);
        load_as<i16>(tensor, entries, part);
        if (tensor.storage == Storage::I16) return;
#pragma unroll
        for (int at = 0; at < N; at++)
            if (!is_padding(at)) entries[at] *= tensor.multiplier(offsets[at]);
    }

private:
    template <class Stored, class Integer>
    DEVICE void load_as(const TensorView& tensor, Integer (&entries)[N], u32 part) const {
        constexpr u32 PARTS = sizeof(Stored) / sizeof(Integer);
        const Stored* whole = tensor.as<Stored>();
#pragma unroll
        for (int at = 0; at < N; at++) {
            entries[at] = 0;
            if (is_padding(at)) continue;
            const Stored* entry = whole + offsets[at];
            if constexpr (PARTS > 1) entries[at] = reinterpret_cast<const Integer*>(entry)[part];
            else entries[at] = *entry;
        }
    }
};

// The positions first + run·2^run_bits + step·2^step_bits + thread, whose terms share no bit.
struct Walk {
    u32 first, run_bits, runs, step_bits;
};

// Lives in shared memory.
template <u32 THREADS>
struct TileReader {
    static constexpr u32 STEPS = 8, MOST_RUNS = THREADS < 64 ? THREADS : 64;

    Displacement of_threads[THREADS], of_runs[MOST_RUNS], of_steps[STEPS];
    Extent extent;
    Walk walk;

    // The whole block calls this. A barrier must follow.
    DEVICE void open(const TileMap& map, u32 tile, const Walk& wanted) {
        const u32 thread = threadIdx.x;
        of_threads[thread] = Displacement::of(map, {}, thread);
        if (thread >= THREADS - STEPS)
            of_steps[thread % STEPS] = Displacement::of(map, {}, thread % STEPS << wanted.step_bits);
        if (thread >= wanted.runs) return;
        const Origin origin = map.origin(tile);
        of_runs[thread] = Displacement::of(map, origin, wanted.first + (thread << wanted.run_bits));
        if (thread == 0) {
            extent = Extent::of(map, origin);
            // A run may be longer than the whole tile.
            extent.is_full &= wanted.run_bits <= map.tile_bits;
            walk = wanted;
        }
    }

    // Place `at` is this thread's position in the run, at step `step_of(at)`.
    template <int N, class StepOf>
    DEVICE Places<N> places(u32 run, StepOf step_of) const {
        const Displacement cursor = of_runs[run] + of_threads[threadIdx.x];
        Places<N> places;
        places.padding = 0;
#pragma unroll
        for (int at = 0; at < N; at++) places.offsets[at] = (cursor + of_steps[step_of(at)]).offset;
        if (extent.is_full && !extent.pairs.is_banded()) return places;
        const u32 first = walk.first + (run << walk.run_bits) + threadIdx.x;
        const auto position = [&](int at) { return first + (step_of(at) << walk.step_bits); };
        if (!extent.is_full) {
#pragma unroll
            for (int at = 0; at < N; at++) places.padding |= u32(extent.lacks(position(at))) << at;
        }
        if (!extent.pairs.is_banded()) return places;
#pragma unroll
        for (int at = 0; at < N; at++) {
            const auto [row, column] = extent.pair_at(position(at));
            places.offsets[at] -= extent.pairs.shift(row);
            places.padding |= u32(column < extent.pairs.first(row)) << at;
        }
        return places;
    }
};
