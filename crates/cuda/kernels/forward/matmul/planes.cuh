// A stack of matrices cut into signed bytes, laid out as the tensor cores read them.
//
// An entry is Σ limb·256^k with every limb in [−128, 127], so the high limbs of a small entry are
// zero whatever its sign. Limbs come in groups of three, and a product skips what a tile does
// not use: its cost follows the real magnitudes, not the tensor's bounds.
#pragma once

#include "common.cuh"

constexpr u32 TILE = 64;
constexpr u32 GROUP_LIMBS = 3;

// A block is one group of 64 rows by 64 terms, as [limb][2 steps of 32 terms][4 bands of 16 rows]
// [upper or lower 8 rows][first or last four of a lane's terms][lane], in words.
constexpr u32 LIMB_VECTORS = TILE * TILE / sizeof(uint4);
constexpr u32 BLOCK_VECTORS = GROUP_LIMBS * LIMB_VECTORS;

DEVICE u32 band_in_block(u32 limb, u32 step, u32 band) {
    return limb * LIMB_VECTORS + (step * 4 + band) * WARP;
}

// Where the terms are the columns of pairs, each tile of rows counts from the first that it reaches.
struct Planes {
    // [matrix][tile of rows][tile of terms][group]
    uint4* blocks;
    // [matrix][tile of rows][tile of terms]: the limbs up to the last that is not all zero.
    u8* used_limbs;
    u32 row_tiles, term_tiles, groups;

    DEVICE u64 first_tile(u32 matrix, u32 row_tile) const {
        return (u64(matrix) * row_tiles + row_tile) * term_tiles;
    }

    DEVICE uint4* block(u64 tile, u32 group) const {
        return blocks + (tile * groups + group) * BLOCK_VECTORS;
    }
};
