// Reads integer tensors of any storage, by offset or through a tiling. Twin: src/tensor.
#pragma once

#include "tensor/pairs.cuh"

constexpr int MAX_RANK = 6;

// Exact while (n + 1) · value ≤ 2^64.
struct Divisor {
    u64 value;
    u64 reciprocal;

    DEVICE u64 quotient(u64 n) const { return __umul64hi(n + 1, reciprocal); }

    // Leaves the quotient in `n`, and returns the remainder.
    DEVICE u32 split(u64& n) const {
        const u32 low = u32(n);
        n = quotient(n);
        return low - u32(n) * u32(value);
    }
};

enum class Storage : u32 { I8, I16, I32, I64, I128, Scaled };

struct TensorView {
    const void* data;
    const i32* multipliers;
    Divisor row_len;
    Storage storage;

    template <typename Stored> DEVICE const Stored* as() const {
        return static_cast<const Stored*>(data);
    }

    DEVICE i32 multiplier(u64 offset) const { return multipliers[row_len.quotient(offset)]; }

    // The entry as an i32, i64 or i128, which must hold the tensor's bounds.
    template <typename T> DEVICE T load(u64 offset) const {
        switch (storage) {
        case Storage::I8: return as<i8>()[offset];
        case Storage::I16: return as<i16>()[offset];
        case Storage::I32: return as<i32>()[offset];
        case Storage::I64: return T(as<i64>()[offset]);
        case Storage::I128: return T(as<i128>()[offset]);
        default: return as<i16>()[offset] * multiplier(offset);
        }
    }
};

// A tile's first entry.
struct Origin {
    u32 at[MAX_RANK];
};

// What TileMap::offset returns where a tile has no entry.
constexpr u64 PADDING = ~0ull;

// The tiling's axes come last in each array, so pairs are the last two.
struct TileMap {
    u64 strides[MAX_RANK];
    Divisor across[MAX_RANK];
    u32 lens[MAX_RANK];
    u32 bits[MAX_RANK];
    u32 shifts[MAX_RANK];
    u32 tile_bits;
    Pairs pairs;
    // The first pair of each tile of a matrix. Null for a tensor that is a whole box.
    const Pair* corners;

    static constexpr int ROWS = MAX_RANK - 2, COLUMNS = MAX_RANK - 1;

    DEVICE bool is_pairs() const { return corners != nullptr; }

    DEVICE Origin origin(u64 tile) const {
        Origin origin;
#pragma unroll
        for (int axis = MAX_RANK - 1; axis >= 0; --axis) origin.at[axis] = across[axis].split(tile);
        const u32 in_matrix = origin.at[COLUMNS];
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; ++axis) origin.at[axis] <<= bits[axis];
        if (is_pairs()) {
            const Pair corner = corners[in_matrix];
            origin.at[ROWS] = corner.row;
            origin.at[COLUMNS] = corner.column;
        }
        return origin;
    }

    DEVICE u32 coordinate(const Origin& origin, u32 position, int axis) const {
        return origin.at[axis] + (position >> shifts[axis] & ((1u << bits[axis]) - 1));
    }

    // Where a position of a tile is stored, or PADDING.
    DEVICE u64 offset(const Origin& origin, u32 position) const {
        u64 offset = 0;
        bool exists = true;
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; ++axis) {
            const u32 at = coordinate(origin, position, axis);
            exists &= at < lens[axis];
            offset += at * strides[axis];
        }
        if (is_pairs()) {
            const u32 row = coordinate(origin, position, ROWS);
            exists &= pairs.has(row, coordinate(origin, position, COLUMNS));
            offset += pairs.origin(row);
        }
        return exists ? offset : PADDING;
    }
};
