// A tiled product's arguments, and the two kinds of right operand that it can have.
#pragma once

#include "forward/matmul/cores.cuh"
#include "forward/matmul/planes.cuh"
#include "forward/target.cuh"
#include "tensor/routes.cuh"
#include "tensor/space.cuh"

enum class PairsIn : u32 { Neither, Output, Left };

struct Product {
    Target target;
    Offsets matrices, rows, columns;
    Planes left, right;
    // In place of `right`: rows of i16, a multiple of 8 long.
    TensorView weight;
    // If there are any, a row is a slot, and each tile of rows meets one expert's columns.
    Routes routes;
    u32 first_matrix;
    u32 row_count, column_count, term_count;
    // If not 0, the one matrix is a weight's, and each z of the grid sums so many tiles of terms.
    u32 tiles_in_part;
    PairsIn pairs_in;
    Pairs pairs;
};

// The greatest of `count` bytes, for every thread of a warp.
DEVICE u32 most_limbs(const u8* used_limbs, u32 count) {
    u32 most = 1;
    for (u32 at = threadIdx.x % WARP; at < count; at += WARP)
        most = max(most, u32(used_limbs[at]));
    return __reduce_max_sync(ALL_LANES, most);
}

template <u32 THREADS> DEVICE void fetch_block(uint4* stage, const uint4* block) {
#pragma unroll
    for (u32 at = 0; at < BLOCK_VECTORS; at += THREADS) {
        start_copy(stage + at + threadIdx.x, block + at + threadIdx.x);
    }
}

// One group of the left operand's limbs by one of the right's, over a tile of the output.
template <class Right> struct Pass {
    // The left operand's first block, and the distance to the next.
    const uint4* left;
    u32 left_step;
    // Those of the group that are not all zero, or more.
    u32 left_limbs;
    const Right& right;
    u32 right_group, term_tiles;

    DEVICE const uint4* left_block(u32 tile) const { return left + u64(tile) * left_step; }

    // A stage of shared memory holds a tile of terms: the left block, then the right operand's.
    static DEVICE uint4* stage(u32 number) {
        return dynamic_shared<uint4>() + number * (BLOCK_VECTORS + Right::VECTORS);
    }
};

// A right operand in planes.
struct RightPlanes {
    static constexpr u32 COLUMNS = TILE, LIMBS = GROUP_LIMBS, VECTORS = BLOCK_VECTORS;
    const Planes& planes;
    u64 first_tile;

    DEVICE RightPlanes(const Product& product, u32, u32 column_tile, u32 first_term_tile)
        : planes(product.right),
          first_tile(planes.first_tile(blockIdx.z, column_tile) + first_term_tile) {}

    DEVICE u32 groups(u32 tiles) const {
        return (most_limbs(planes.used_limbs + first_tile, tiles) - 1) / GROUP_LIMBS + 1;
    }
    DEVICE i32 multiplier(u32) const { return 1; }

    DEVICE void fetch(uint4* stage, u32 term_tile, u32 group) const {
        fetch_block<2 * COLUMNS>(stage, planes.block(first_tile + term_tile, group));
    }

    static DEVICE void read(RowBytes (&limbs)[LIMBS], const uint4* stage, u32 step, u32 band) {
#pragma unroll
        for (u32 limb = 0; limb < LIMBS; ++limb) {
            const uint4 words = read_band(stage + band_in_block(limb, step, band));
            limbs[limb] = {words.x, words.z, words.y, words.w};
        }
    }

    static constexpr bool is_unsigned(u32) { return false; }
};

// The compiler would rather compute an address again for each tile than keep it in a register.
template <typename T> DEVICE T kept(T value) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 4) asm volatile("" : "+r"(value));
    else asm volatile("" : "+l"(value));
#endif
    return value;
}

// A weight, read where it lies. Addresses past its edges are clamped: the left operand is zero
// past the last term, and columns past the last are not stored. Warp k fetches band k.
template <u32 WIDTH> struct RightWeight {
    static constexpr u32 COLUMNS = WIDTH, LIMBS = 2, VECTORS = WIDTH * 8, ROW_BYTES = 2 * TILE;
    const Product& product;
    // Those of earlier experts.
    u64 columns_before;
    // This lane's four rows to fetch, its bytes in the first tile of terms, and where they go.
    const u8* rows[4];
    u32 within, target;
    // What it reads of band 0 at each step.
    u32 sources[2];

    DEVICE RightWeight(const Product& product, u32 expert, u32 column_tile, u32 first_term_tile)
        : product(product), columns_before(u64(expert) * product.column_count) {
        const u32 lane = threadIdx.x % WARP, first_row = threadIdx.x / WARP * 16 + lane / 8;
#pragma unroll
        for (u32 part = 0; part < 4; ++part) {
            const u32 column =
                min(column_tile * WIDTH + first_row + 4 * part, product.column_count - 1);
            const u64 start = (columns_before + column) * product.term_count;
            rows[part] = kept(product.weight.as<u8>() + start * 2);
        }
        within = kept(first_term_tile * ROW_BYTES + lane % 8 * 16);
        target = kept(place(first_row, lane % 8));
        sources[0] = kept(place(lane / 4, lane % 4));
        sources[1] = kept(place(lane / 4, 4 + lane % 4));
    }

    DEVICE u32 groups(u32) const { return 1; }

    DEVICE i32 multiplier(u32 column) const {
        if (product.weight.storage != Storage::Scaled) return 1;
        return product.weight.multiplier((columns_before + column) * product.term_count);
    }

    DEVICE void fetch(uint4* stage, u32 term_tile, u32) const {
        const u32 bytes = min(term_tile * ROW_BYTES + within, 2 * product.term_count - 16);
#pragma unroll
        for (u32 part = 0; part < 4; ++part) {
            u8* to = reinterpret_cast<u8*>(stage) + target + 4 * part * ROW_BYTES;
            start_copy(reinterpret_cast<uint4*>(to),
                       reinterpret_cast<const uint4*>(rows[part] + bytes));
        }
    }

    // Eight weights of row g, and eight of row g + 8.
    DEVICE Pack<uint4, 2> read_weights(const uint4* stage, u32 step, u32 band) const {
        const u8* upper =
            reinterpret_cast<const u8*>(stage) + band * 16 * ROW_BYTES + sources[step];
        return {{*reinterpret_cast<const uint4*>(upper),
                 *reinterpret_cast<const uint4*>(upper + 8 * ROW_BYTES)}};
    }

    DEVICE void read(RowBytes (&limbs)[LIMBS], const uint4* stage, u32 step, u32 band) const {
        const Pack<uint4, 2> weights = read_weights(stage, step, band);
        const WeightBytes bytes(weights.at[0], weights.at[1]);
        limbs[0] = bytes.low;
        limbs[1] = bytes.high;
    }

    static constexpr bool is_unsigned(u32 limb) { return limb == 0; }

  private:
    // In bytes. Odd rows swap their halves, so that a read of two rows meets every bank once.
    static DEVICE u32 place(u32 row, u32 vector) {
        return row * ROW_BYTES + (vector ^ row % 2 * 4) * 16;
    }
};
