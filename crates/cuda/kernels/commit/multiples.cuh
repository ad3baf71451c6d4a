// The table of small multiples that commitments add up. Twin: src/commit/generators.rs.
#pragma once

#include "commit/sum.cuh"
#include "field/shuffle.cuh"

// A row holds 1·P to 2^(window_bits − 1)·P: all that a signed digit can ask of the point P. The
// generators' rows come first, then those of 2^(window_bits·k)·H for each window k of a scalar.
struct Multiples {
    Addend* entries;
    u32 generators;
    u32 window_bits;
    u32 scalar_windows;

    // Packs an entry's index and a sign into one word, for a digit other than zero.
    DEVICE u32 term(u32 row, i32 digit) const {
        return ((row << (window_bits - 1)) + (digit < 0 ? -digit : digit) - 1) << 1 | (digit < 0);
    }

    DEVICE Summand operator[](u32 term) const { return entries[term >> 1].negated_if(term & 1); }
};

// Gives every lane the sum of the warp's points.
DEVICE Point sum_over_warp(Point point) {
#pragma unroll 1
    for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
        const auto across = [&](const Coordinate& own) { return Coordinate{shuffle_across(own.limbs, distance)}; };
        point = point.plus(Point{across(point.x), across(point.y), across(point.z), across(point.t)});
    }
    return point;
}
