// The field of order P = 2^31 − 2^24 + 1, and its extension by X⁴ = 3.
//
// A word holds x·2^32 mod P, as in Plonky3.
#pragma once

#include "common.cuh"

constexpr u32 P = 0x7f000001;
// Modulo 2^32.
constexpr u32 P_INVERSE = 0x81000001;

// For x under 2P.
DEVICE u32 under_p(u32 x) { return min(x, x - P); }

DEVICE u32 thrice(u32 x) { return under_p(under_p(x + x) + x); }

// Coefficients, the lowest first. The base field has one.
template <int DEGREE> struct alignas(4 * DEGREE) Element {
    u32 at[DEGREE];

    DEVICE Element operator+(const Element& other) const {
        Element sum;
#pragma unroll
        for (int power = 0; power < DEGREE; ++power) sum.at[power] = under_p(at[power] + other.at[power]);
        return sum;
    }

    // The coefficient of X^power in this element times X^shift.
    DEVICE u32 shifted(int shift, int power) const {
        return power >= shift ? at[power - shift] : thrice(at[power - shift + DEGREE]);
    }
};

// A sum of products of words. It stays under P·2^32, which leaves room for two more.
struct LazySum {
    u64 value = 0;

    DEVICE void add(u32 a, u32 b, u32 c, u32 d) {
        value += u64(a) * b;
        value += u64(c) * d;
        value = u64(under_p(u32(value >> 32))) << 32 | u32(value);
    }

    DEVICE u32 reduce() const {
        const u32 difference = u32(value >> 32) - __umulhi(u32(value) * P_INVERSE, P);
        return min(difference, difference + P);
    }
};
