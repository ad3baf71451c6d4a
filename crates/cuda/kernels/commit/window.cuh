// One digit of each entry of a tile, sorted into buckets. Twin: src/commit/plan.rs.
#pragma once

#include "common.cuh"

// Bucket j has a term for each position whose digit is ±(j + 1): twice the position, plus 1 for minus.
struct Window {
    u32 tile;
    u32 shift, bits;
    u32 buckets;
    // Its place in the scratch memory.
    u32 offset;

    // Each bucket's first slot, and then the number of terms.
    DEVICE u32* starts(u32* scratch) const { return scratch + offset; }
    DEVICE u32* terms(u32* scratch) const { return starts(scratch) + buckets + 1; }
};

// The part of a window's work from `from` to `to`, out of 2^SHARE_BITS.
struct Share {
    u32 window;
    u32 from, to;
};

constexpr u32 SHARE_BITS = 20;
// In terms.
constexpr u32 BUCKET_COST = 2;

// The first of `count` numbers that passes a test, which all later ones pass too, or else `count`.
template <class Test>
DEVICE u32 first_that(u32 count, Test passes) {
    u32 low = 0;
    while (low < count) {
        const u32 middle = (low + count) / 2;
        if (passes(middle)) count = middle;
        else low = middle + 1;
    }
    return low;
}
