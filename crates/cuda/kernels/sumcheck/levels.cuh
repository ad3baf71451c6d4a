// The stored levels of a fraction tree. Twin: src/sumcheck/levels.rs.
#pragma once

#include "sumcheck/round.cuh"

constexpr u32 MOST_LEVELS = 3;

struct Fraction {
    Scalar p, q;

    DEVICE Fraction operator+(const Fraction& other) const { return {dot(p, other.q, other.p, q), q * other.q}; }
};

// Tile after tile.
struct Level {
    Scalar *p, *q;

    DEVICE Fraction load(u64 at) const { return {p[at], q[at]}; }
};

// The levels that a launch writes, the lowest first.
struct Climb {
    Level levels[MOST_LEVELS];
    u32 count;
    // The last of them has tiles of 2^top_bits entries.
    u32 top_bits;

    // The node is entry x + step·2^top_bits of its tile.
    DEVICE void store(u32 level, u32 tile, u32 step, u32 x, const Fraction& node) const {
        const u64 at = (((u64(tile) << (count - 1 - level)) + step) << top_bits) + x;
        levels[level].p[at] = node.p;
        levels[level].q[at] = node.q;
    }
};
