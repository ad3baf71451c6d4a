// The field F_p[u] / (u^DEGREE − NON_RESIDUE), which for degree 1 is F_p. An element has the bytes
// of its coefficients in arkworks, the lowest first.
#pragma once

#include "common.cuh"
#include "field/montgomery.cuh"

template <int FACTOR, class Modulus>
ARITHMETIC Montgomery<Modulus> small_multiple(const Montgomery<Modulus>& value) {
    if constexpr (FACTOR < 0) {
        return -small_multiple<-FACTOR>(value);
    } else if constexpr (FACTOR == 1) {
        return value;
    } else {
        const Montgomery<Modulus> half = small_multiple<FACTOR / 2>(value);
        return FACTOR % 2 ? half + half + value : half + half;
    }
}

// Σ left[i]·right[TERMS − 1 − i] with one reduction. TERMS·p must be under R.
template <int TERMS, class Modulus>
ARITHMETIC Montgomery<Modulus> convolve(const Montgomery<Modulus>* left,
                                        const Montgomery<Modulus>* right) {
    constexpr int LIMBS = Modulus::LIMBS;
    Rows<2 * LIMBS> rows;
#pragma unroll
    for (int at = 0; at < LIMBS; at++) {
#pragma unroll
        for (int term = 0; term < TERMS; term++)
            rows.add(left[term].limbs, right[TERMS - 1 - term].limbs[at], at);
        clear_limb<Modulus>(rows, at);
    }
    return Montgomery<Modulus>::from_loose(rows.template total<LIMBS>(LIMBS));
}

template <class Modulus, int DEGREE = 1, int NON_RESIDUE = 1>
struct Element {
    using Coefficient = Montgomery<Modulus>;
    static constexpr int LIMBS = DEGREE * Modulus::LIMBS;
    // Inline products of such elements would overflow the registers and the instruction cache.
    static constexpr bool IS_LARGE = LIMBS > 16;

    Coefficient coefficient[DEGREE];

    // FACTOR·u^POWER.
    template <int FACTOR, int POWER = 0>
    static ARITHMETIC Element monomial() {
        Element result = {};
        if constexpr (FACTOR != 0)
            result.coefficient[POWER] = small_multiple<FACTOR>(Coefficient::one());
        return result;
    }

    static ARITHMETIC Element one() { return monomial<1>(); }

    ARITHMETIC bool is_zero() const {
        bool all = true;
#pragma unroll
        for (int at = 0; at < DEGREE; at++) all &= coefficient[at].is_zero();
        return all;
    }

    ARITHMETIC Element operator+(const Element& other) const {
        Element sum;
#pragma unroll
        for (int at = 0; at < DEGREE; at++)
            sum.coefficient[at] = coefficient[at] + other.coefficient[at];
        return sum;
    }

    ARITHMETIC Element operator-(const Element& other) const {
        Element difference;
#pragma unroll
        for (int at = 0; at < DEGREE; at++)
            difference.coefficient[at] = coefficient[at] - other.coefficient[at];
        return difference;
    }

    ARITHMETIC Element operator-() const { return Element{} - *this; }

    ARITHMETIC Element operator*(const Element& other) const {
        if constexpr (IS_LARGE) return called_product(*this, other);
        else return product<DEGREE>(*this, other);
    }

    ARITHMETIC Element& operator*=(const Element& other) { return *this = *this * other; }

    // a·b − c·d.
    static ARITHMETIC Element cross(const Element& a, const Element& b, const Element& c,
                                    const Element& d) {
        if constexpr (DEGREE == 1 && !IS_LARGE) {
            const Coefficient left[] = {a.coefficient[0], -c.coefficient[0]};
            const Coefficient right[] = {d.coefficient[0], b.coefficient[0]};
            return {convolve<2>(left, right)};
        } else {
            return a * b - c * d;
        }
    }

    // The product as a call, so that its code exists once.
    static __device__ __noinline__ Element called_product(const Element& left, const Element& right) {
        return product<1>(left, right);
    }

private:
    // With one reduction for each coefficient, the schoolbook method costs what Karatsuba's does.
    template <int UNROLLED>
    static ARITHMETIC Element product(const Element& left, const Element& right) {
        // The right factor's coefficients, from that of u^(1 − DEGREE) on.
        Coefficient wrapped[2 * DEGREE - 1];
#pragma unroll
        for (int at = 0; at < DEGREE; at++) {
            wrapped[DEGREE - 1 + at] = right.coefficient[at];
            if (at > 0) wrapped[at - 1] = small_multiple<NON_RESIDUE>(right.coefficient[at]);
        }
        const Element factor = left;
        Element result;
#pragma unroll UNROLLED
        for (int at = 0; at < DEGREE; at++)
            result.coefficient[at] = convolve<DEGREE>(factor.coefficient, wrapped + at);
        return result;
    }
};
