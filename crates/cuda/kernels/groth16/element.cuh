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
    using Base = Element<Modulus>;
    static constexpr int LIMBS = DEGREE * Modulus::LIMBS;
    static constexpr bool IS_EXTENSION = DEGREE > 1;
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

    ARITHMETIC Element squared() const {
        if constexpr (DEGREE == 2) {
            // (a + b·u)² = (a + b)·(a + b·u²) − (1 + u²)·a·b + 2·a·b·u.
            const Coefficient &a = coefficient[0], &b = coefficient[1], mixed = times(a, b);
            Coefficient real = times(a + b, a + small_multiple<NON_RESIDUE>(b));
            if constexpr (NON_RESIDUE != -1) real = real - small_multiple<NON_RESIDUE + 1>(mixed);
            return {real, mixed + mixed};
        } else {
            return *this * *this;
        }
    }

    // The product of all conjugates.
    ARITHMETIC Base norm() const {
        if constexpr (DEGREE == 1) {
            return {coefficient[0]};
        } else {
            const Element other = adjugate();
            Coefficient wrapped[DEGREE];
#pragma unroll
            for (int at = 1; at < DEGREE; at++)
                wrapped[at - 1] = small_multiple<NON_RESIDUE>(other.coefficient[at]);
            wrapped[DEGREE - 1] = other.coefficient[0];
            return {convolve<DEGREE>(coefficient, wrapped)};
        }
    }

    // The inverse, from that of the norm.
    ARITHMETIC Element inverse(const Base& over_norm) const {
        if constexpr (DEGREE == 1) {
            return {over_norm.coefficient[0]};
        } else {
            Element result = adjugate();
#pragma unroll
            for (Coefficient& part : result.coefficient)
                part = times(part, over_norm.coefficient[0]);
            return result;
        }
    }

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
    // It is a call where the prime field is large.
    static ARITHMETIC Coefficient times(const Coefficient& left, const Coefficient& right) {
        return (Base{left} * Base{right}).coefficient[0];
    }

    // The product of the other conjugates.
    ARITHMETIC Element adjugate() const {
        if constexpr (DEGREE == 2) {
            return {coefficient[0], -coefficient[1]};
        } else {
            const auto& [a, b, c] = coefficient;
            const Coefficient wrapped = small_multiple<NON_RESIDUE>(c);
            return {times(a, a) - times(b, wrapped), times(c, wrapped) - times(a, b),
                    times(b, b) - times(a, c)};
        }
    }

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
