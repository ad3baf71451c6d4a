// The tiles of one call, numbered through all its tensors. Twin: src/commit/tiles.rs.
#pragma once

#include "tile_reader.cuh"

struct TiledTensor {
    TensorView view;
    u32 first_tile;
    u32 signed_bits;
    TileMap map;
};

struct Tiles {
    const TiledTensor* tensors;
    const u32* tile_tensors;

    DEVICE const TiledTensor& tensor_of(u32 tile) const { return tensors[tile_tensors[tile]]; }
};

// The digit of `bits` bits at bit `shift`, within ±2^(bits − 1). It is that window read as signed, plus
// the bit under it (Booth), so it needs no carry.
template <class Integer>
DEVICE i32 signed_digit(Integer entry, u32 shift, u32 bits) {
    const u32 window = shift == 0 ? u32(entry) << 1 : u32(entry >> (shift - 1)), spare = 32 - bits;
    return (i32(window >> 1 << spare) >> spare) + i32(window & 1);
}
