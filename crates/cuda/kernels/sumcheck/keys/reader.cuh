// Reads leaves whose x and y each fit a word. Twin: src/sumcheck/keys/tiles.rs.
//
// A *key* is such an integer less its lower bound, and has at most 31 bits.
#pragma once

#include "sumcheck/round.cuh"
#include "tile_reader.cuh"

// Which tiles a kernel takes. Those of ranges have no y and no flag, and keys of at most 24 bits.
// Only the last kind has padding.
enum class Kind { Ranges, Lookups, Padded };

struct KeyTensor {
    // Null for a y that is always zero.
    const void* data;
    Storage storage;
    u32 lowest;

    template <int N>
    DEVICE void load(const u32 (&offsets)[N], u32 (&entries)[N]) const {
        if (storage == Storage::I32) load_as<i32>(offsets, entries);
        else if (storage == Storage::I16) load_as<i16>(offsets, entries);
        else load_as<i8>(offsets, entries);
    }

private:
    template <class Stored, int N>
    DEVICE void load_as(const u32 (&offsets)[N], u32 (&entries)[N]) const {
#pragma unroll
        for (int at = 0; at < N; at++) entries[at] = __ldg(static_cast<const Stored*>(data) + offsets[at]);
    }
};

// One column of leaves. It has under 2^32 entries.
struct KeySource {
    TileMap map;
    KeyTensor x, y;
    u32 first_tile;
    // The key of an x that is flagged, or else all ones.
    u32 flagged_key;
    // The number of its coefficients among the launch's.
    u32 leaf;
    // The width of the keys of x.
    u32 x_bits;

    DEVICE bool has_flags() const { return flagged_key != ~0u; }
};

// The tiles of one kind.
struct KeyTiles {
    const KeySource* sources;
    // For each: its number in the tree, and its source's.
    const u32 *tiles, *tile_sources;

    DEVICE const KeySource& source(u32 listed) const { return sources[tile_sources[listed]]; }
};

// Both keys are zero at padding.
template <int N>
struct Keys {
    u32 x[N], y[N];
    // A bit for each.
    u32 padding, flags;
};

// A thread's leaves are at first + run·ROUND_THREADS + thread + step, whose terms share no bit.
template <Kind KIND>
class KeyReader {
    static constexpr u32 MOST_STEPS = 64, MOST_RUNS = 64;

    // A `Displacement` modulo 2^32, and its position.
    struct alignas(16) Move {
        u32 offset, row, position;

        static DEVICE Move of(const TileMap& map, const Origin& origin, u32 position) {
            const Displacement wide = Displacement::of(map, origin, position);
            return {u32(wide.offset), wide.row, position};
        }

        DEVICE Move operator+(const Move& other) const {
            return {offset + other.offset + row * other.row, row + other.row, position + other.position};
        }
    };

    struct Tile {
        Move of_steps[MOST_STEPS], of_runs[MOST_RUNS];
        Extent extent;
        KeyTensor x, y;
        u32 flagged_key;
    };

    const Tile* tile;
    Move of_thread;

public:
    // The whole block calls this, for `len` positions. A barrier must follow.
    template <class PositionOf>
    DEVICE KeyReader(const KeyTiles& tiles, u32 listed, u32 first, u32 len, PositionOf position_of_step) {
        __shared__ Tile shared;
        const KeySource& source = tiles.source(listed);
        const u32 thread = threadIdx.x;
        tile = &shared;
        of_thread = Move::of(source.map, {}, thread);
        if (thread - MOST_RUNS < MOST_STEPS)
            shared.of_steps[thread - MOST_RUNS] = Move::of(source.map, {}, position_of_step(thread - MOST_RUNS));
        if (thread * ROUND_THREADS >= len) return;
        const Origin origin = source.map.origin(tiles.tiles[listed] - source.first_tile);
        shared.of_runs[thread] = Move::of(source.map, origin, first + thread * ROUND_THREADS);
        if (thread != 0) return;
        if (KIND == Kind::Padded || MAY_BE_BANDED) shared.extent = Extent::of(source.map, origin);
        shared.x = source.x;
        shared.y = source.y;
        shared.flagged_key = source.flagged_key;
    }

    // N steps of a run. All loads are under way before the first is used.
    template <int N>
    DEVICE Keys<N> read(u32 run, u32 first_step = 0, bool needs_y = true) const {
        // Or the compiler would read all that is shared before the runs' loop, and spill it.
        __syncwarp();
        const Move cursor = tile->of_runs[run] + of_thread;
        const Extent& extent = tile->extent;
        Keys<N> keys = {};
        u32 offsets[N];
#pragma unroll
        for (int at = 0; at < N; at++) {
            const Move place = cursor + tile->of_steps[first_step + at];
            offsets[at] = place.offset - u32(extent.pairs.shift(place.row));
            if constexpr (KIND != Kind::Padded) continue;
            const bool is_before_band =
                extent.pairs.is_banded() && extent.pair_at(place.position).column < extent.pairs.first(place.row);
            const bool is_padding = extent.lacks(place.position) | is_before_band;
            keys.padding |= u32(is_padding) << at;
            offsets[at] = is_padding ? 0 : offsets[at];
        }
        const KeyTensor x = tile->x, y = tile->y;
        x.load(offsets, keys.x);
        if (KIND != Kind::Ranges && needs_y && y.data) y.load(offsets, keys.y);
#pragma unroll
        for (int at = 0; at < N; at++) {
            const bool is_padding = keys.padding >> at & 1;
            keys.x[at] = is_padding ? 0 : keys.x[at] - x.lowest;
            if constexpr (KIND == Kind::Ranges) continue;
            keys.y[at] = is_padding ? 0 : keys.y[at] - y.lowest;
            keys.flags |= u32(keys.x[at] == tile->flagged_key) << at;
        }
        keys.flags &= ~keys.padding;
        return keys;
    }
};
