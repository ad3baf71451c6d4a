// Lists the results and terms of a weighted sum of tiles: the positions, and each tensor's tiles.

#include "fields/place.cuh"

struct Stacked {
    Scalar factor;
    Start start;
};

struct Chosen {
    Scalar weight;
    u64 number;
};

struct TileSum {
    TileMap map;
    Format format;
    const Stacked* tensors;
    const Chosen* tiles;
    Place* places;
    Term* terms;
    u32 tile_count, term_count;
    // Place::edges has a field for each axis, with one of these bits above it.
    u32 guards;

    // These two take a tile's origin or a position in it.
    DEVICE u64 offset(const Origin& index) const {
        u64 offset = 0;
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; ++axis) offset += index.at[axis] * map.strides[axis];
        return offset;
    }

    DEVICE Pair pair(const Origin& index) const {
        return map.is_pairs() ? Pair{index.at[TileMap::ROWS], index.at[TileMap::COLUMNS]} : Pair{};
    }

    template <typename Edge> DEVICE u32 edges(Edge edge) const {
        u32 edges = 0;
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; ++axis) edges = edges << (map.bits[axis] + 1) | edge(axis);
        return edges;
    }
};

KERNEL list_tiles(const __grid_constant__ TileSum list) {
    const TileMap& map = list.map;
    const u32 at = global_thread();
    if (at >> map.tile_bits == 0) {
        Origin index;
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; ++axis) index.at[axis] = map.coordinate({}, at, axis);
        Place place = list.format.result(list.offset(index), map.pairs, list.pair(index));
        place.edges = list.edges([&](int axis) { return index.at[axis]; });
        list.places[at] = place;
    }
    if (at < list.term_count) {
        const Stacked tensor = list.tensors[at / list.tile_count];
        const Chosen tile = list.tiles[at % list.tile_count];
        const Origin origin = map.origin(tile.number);
        Place place = list.format.term(list.offset(origin), map.pairs, list.pair(origin));
        place.edges = list.guards | list.edges([&](int axis) {
            return min(map.lens[axis] - origin.at[axis], 1u << map.bits[axis]) - 1;
        });
        list.terms[at] = {tensor.factor * tile.weight, tensor.start.plus(place)};
    }
}
