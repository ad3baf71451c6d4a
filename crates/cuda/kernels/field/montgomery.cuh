// Prime fields in Montgomery form, for any odd modulus p under R/2, where R = 2^(32·LIMBS).
//
// A `Modulus` gives LIMBS, an even number; NEGATIVE_INVERSE, which is −1/p modulo 2^32; and the
// functions value(), r() and r_squared(), which return p, R mod p and R² mod p.
#pragma once

#include "field/limbs.cuh"

// Adds the multiple of p that clears limb `position`. The limbs under it must be cleared already.
// A limb of p that is zero or a power of two costs no multiplication.
template <class Modulus, int N>
ARITHMETIC void clear_limb(Rows<N>& rows, int position) {
    const Limbs<Modulus::LIMBS> modulus = Modulus::value();
    u32 multiple = 0;
#pragma unroll
    for (int parity = 1; parity >= 0; parity--) {
        const int start = position + parity, end = start + Modulus::LIMBS;
        Limbs<N>& sum = rows.lane[start & 1];
        Carry carry;
        if (parity == 1) {
            u32& lowest = rows.lane[position & 1][position];
            lowest = carry.add(lowest, sum[position]);
            multiple = lowest * Modulus::NEGATIVE_INVERSE;
        }
#pragma unroll
        for (int at = 0; at < Modulus::LIMBS; at += 2) {
            const u32 limb = modulus[parity + at];
            u32 &low = sum[start + at], &high = sum[start + at + 1];
            if ((limb & (limb - 1)) == 0) {
                const u64 shifted = u64(multiple) * limb;
                low = carry.add(low, u32(shifted));
                high = carry.add(high, u32(shifted >> 32));
            } else {
                carry.multiply_add(low, high, limb, multiple);
            }
        }
        if (end < N) sum[end] = carry.add(sum[end], 0);
    }
}

// A residue of left·right / 2^(32·W) that is under that quotient plus p, which must be under R.
template <class Modulus, int W>
ARITHMETIC Limbs<Modulus::LIMBS> montgomery_product(const Limbs<Modulus::LIMBS>& left,
                                                    const Limbs<W>& right) {
    Rows<Modulus::LIMBS + W> rows;
#pragma unroll
    for (int at = 0; at < W; at++) {
        rows.add(left, right[at], at);
        clear_limb<Modulus>(rows, at);
    }
    return rows.template total<Modulus::LIMBS>(W);
}

// Likewise (a·b + c·d) / R, with one reduction.
template <class Modulus, int N = Modulus::LIMBS>
ARITHMETIC Limbs<N> montgomery_dot(const Limbs<N>& a, const Limbs<N>& b, const Limbs<N>& c,
                                   const Limbs<N>& d) {
    Rows<2 * N> rows;
#pragma unroll
    for (int at = 0; at < N; at++) {
        rows.add(a, b[at], at);
        rows.add(c, d[at], at);
        clear_limb<Modulus>(rows, at);
    }
    return rows.template total<N>(N);
}

// A residue of value / R that is at most p.
template <class Modulus, int N = Modulus::LIMBS>
ARITHMETIC Limbs<N> montgomery_reduce(const Limbs<N>& value) {
    Rows<2 * N> rows;
    rows.lane[0] = value.template slice<2 * N>(0);
#pragma unroll
    for (int at = 0; at < N; at++) clear_limb<Modulus>(rows, at);
    return rows.template total<N>(N);
}

// The element x, held as x·R mod p, as arkworks holds it.
template <class Modulus>
struct Montgomery {
    using Residue = Limbs<Modulus::LIMBS>;
    Residue limbs;

    static ARITHMETIC Montgomery zero() { return {}; }
    static ARITHMETIC Montgomery one() { return {Modulus::r()}; }

    // From a residue of x·R that is under 2p.
    static ARITHMETIC Montgomery from_loose(const Residue& residue) {
        return {subtract_if_reached(residue, Modulus::value())};
    }

    static ARITHMETIC Montgomery from_plain(const Residue& x) {
        return from_loose(montgomery_product<Modulus>(Modulus::r_squared(), x));
    }

    // x itself.
    ARITHMETIC Residue plain() const { return montgomery_reduce<Modulus>(limbs); }

    ARITHMETIC bool is_zero() const { return limbs == Residue{}; }
    ARITHMETIC bool operator==(const Montgomery& other) const { return limbs == other.limbs; }

    ARITHMETIC Montgomery operator+(const Montgomery& other) const {
        Residue sum = limbs;
        sum.add(other.limbs);
        return from_loose(sum);
    }

    ARITHMETIC Montgomery operator-(const Montgomery& other) const {
        Residue difference = limbs;
        const u32 borrowed = difference.subtract(other.limbs);
        difference.add(Modulus::value() & borrowed);
        return {difference};
    }

    ARITHMETIC Montgomery operator-() const { return zero() - *this; }

    ARITHMETIC Montgomery operator*(const Montgomery& other) const {
        return from_loose(montgomery_product<Modulus>(limbs, other.limbs));
    }

    ARITHMETIC Montgomery& operator+=(const Montgomery& other) { return *this = *this + other; }
    ARITHMETIC Montgomery& operator*=(const Montgomery& other) { return *this = *this * other; }

    // A residue of the difference that is under 2p, which is enough for a factor.
    ARITHMETIC Residue loose_minus(const Montgomery& other) const {
        Residue difference = limbs;
        difference.add(Modulus::value());
        difference.subtract(other.limbs);
        return difference;
    }
};
