// The geometry of pairs, as crates/math/src/pairs defines it. Twin: src/tensor/pairs.rs.
//
// Row i has the columns from lo(i) through past + i, and rows are stored one after another.
#pragma once

#include "common.cuh"

// Even a branch for bands that is never taken costs the hottest kernels 2 to 15%. Their modules
// define HAS_BANDED_TWIN and leave bands out, except where their twin under `banded/` includes them.
#if defined(HAS_BANDED_TWIN) && !defined(IS_BANDED_TWIN)
constexpr bool MAY_BE_BANDED = false;
#else
constexpr bool MAY_BE_BANDED = true;
#endif

struct Pair {
    u32 row, column;
};

struct Range {
    u32 first, end;
};

// A row past the last gives some value, and reads nothing outside the table.
struct Pairs {
    // Entry i is the sum of lo over the rows before i. Null where lo is always 0.
    const u64* skipped;
    u32 rows, past;

    DEVICE bool is_banded() const { return MAY_BE_BANDED && skipped != nullptr; }

    DEVICE u32 first(u32 row) const { return u32(skipped_before(row + 1) - skipped_before(row)); }
    DEVICE u32 end(u32 row) const { return past + row + 1; }
    DEVICE u32 len(u32 row) const { return end(row) - first(row); }
    DEVICE bool has(u32 row, u32 column) const { return column < end(row) && column >= first(row); }

    // Where a row would start if lo were 0. For row a + b it is that of a, that of b, and a·b.
    DEVICE u64 unbanded_start(u32 row) const { return u64(row) * past + triangle(row); }

    // How much sooner than that the band stores each pair of a row.
    DEVICE u64 shift(u32 row) const { return skipped_before(row + 1); }

    // Where a row's first pair is within a matrix.
    DEVICE u64 start(u32 row) const { return unbanded_start(row) - skipped_before(row); }

    // A pair's offset is this plus its column, modulo 2^64.
    DEVICE u64 origin(u32 row) const { return unbanded_start(row) - shift(row); }

    // The pair at an offset within a matrix.
    DEVICE Pair at(u64 offset) const {
        if (!is_banded()) {
            const u64 in_whole_triangle = offset + triangle(past);
            const u32 row = triangle_root(in_whole_triangle);
            return {row - past, u32(in_whole_triangle - triangle(row))};
        }
        u32 row = 0;
#pragma unroll 1
        for (u32 left = rows; left > 1; left -= left / 2) {
            if (start(row + left / 2) <= offset) row += left / 2;
        }
        return {row, u32(offset - origin(row))};
    }

    // The tiles, of `width` columns each, in which some of `height` rows from `row` on has a pair.
    DEVICE Range tiles_reached(u32 row, u32 height, u32 width) const {
        return {first(row) / width, (end(min(row + height, rows) - 1) + width - 1) / width};
    }

  private:
    DEVICE u64 skipped_before(u32 row) const { return is_banded() ? skipped[min(row, rows)] : 0; }

    static DEVICE u64 triangle(u32 rows) { return u64(rows) * (rows + 1) / 2; }

    // The greatest r with triangle(r) ≤ n, for n under 2^44.
    static DEVICE u32 triangle_root(u64 n) {
        const u32 guess = u32((sqrtf(float(8 * n + 1)) - 1.0f) * 0.5f);
        return triangle(guess) > n ? guess - 1 : triangle(guess + 1) <= n ? guess + 1 : guess;
    }
};
