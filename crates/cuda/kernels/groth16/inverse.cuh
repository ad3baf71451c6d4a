// Inversion in a prime field by division steps (Bernstein and Yang 2019), in variable time.
//
// From (f, g) = (p, x), each step keeps the greatest common divisor, until g = 0 and f = ±1. Thirty
// steps depend on the lowest limbs alone, so they reach the whole numbers as one small matrix.
#pragma once

#include "common.cuh"
#include "field/montgomery.cuh"

constexpr int DIVISION_STEPS = 30;

// The map from (f, g) to (of_f·f + of_g·g) / 2^30. The factors' sizes add up to at most 2^30.
struct Combination {
    i32 of_f, of_g;

    // On numbers in two's complement, plus `multiple`·p, which must make the division exact.
    template <class Modulus, int N>
    DEVICE Limbs<N> of(const Limbs<N>& f, const Limbs<N>& g, u32 multiple = 0) const {
        Limbs<N> result;
        i64 sum = 0;
#pragma unroll
        for (int at = 0; at < N; at++) {
            const auto widened = [&](u32 limb) { return at + 1 < N ? i64(limb) : i64(i32(limb)); };
            sum += of_f * widened(f[at]) + of_g * widened(g[at]);
            sum += u64(multiple) * Modulus::value()[at];
            if (at > 0) result[at - 1] = __funnelshift_r(result[at - 1], u32(sum), DIVISION_STEPS);
            result[at] = at + 1 < N ? u32(sum) : u32(sum >> DIVISION_STEPS);
            sum >>= 32;
        }
        return result;
    }

    // Modulo p, which must be under R/4.
    template <class Modulus>
    DEVICE Montgomery<Modulus> of(const Montgomery<Modulus>& f,
                                  const Montgomery<Modulus>& g) const {
        const u32 lowest = of_f * f.limbs[0] + of_g * g.limbs[0];
        const u32 multiple = lowest * Modulus::NEGATIVE_INVERSE % (1u << DIVISION_STEPS);
        // It lies between −p and 2p.
        auto loose = of<Modulus>(f.limbs, g.limbs, multiple);
        loose.add(Modulus::value() & u32(i32(loose[Modulus::LIMBS - 1]) >> 31));
        return Montgomery<Modulus>::from_loose(loose);
    }
};

struct DivisionSteps {
    Combination to_f = {1, 0}, to_g = {0, 1};

    DEVICE DivisionSteps(i32& delta, u32 f, u32 g) {
#pragma unroll 6
        for (int step = 0; step < DIVISION_STEPS; step++) {
            // An odd g takes f's place if delta is positive, and f is then subtracted, not added.
            const bool swaps = g % 2 && delta > 0;
            const i32 sign = swaps ? -1 : g % 2;
            const Combination kept = swaps ? to_g : to_f;
            const u32 kept_f = swaps ? g : f;
            g = (g + sign * f) / 2;
            to_g = {to_g.of_f + sign * to_f.of_f, to_g.of_g + sign * to_f.of_g};
            f = kept_f;
            to_f = {2 * kept.of_f, 2 * kept.of_g};
            delta = 1 + (swaps ? -delta : delta);
        }
    }
};

// It gives zero for zero.
template <class Modulus>
__device__ __noinline__ Montgomery<Modulus> inverse_of(const Montgomery<Modulus> x) {
    using Number = Montgomery<Modulus>;
    typename Number::Residue f = Modulus::value(), g = x.plain();
    Number f_over_x = Number::zero(), g_over_x = Number::one();
    for (i32 delta = 1; !Number{g}.is_zero();) {
        const DivisionSteps steps(delta, f[0], g[0]);
        const auto next_f = steps.to_f.of<Modulus>(f, g);
        g = steps.to_g.of<Modulus>(f, g);
        f = next_f;
        const Number next_f_over_x = steps.to_f.of(f_over_x, g_over_x);
        g_over_x = steps.to_g.of(f_over_x, g_over_x);
        f_over_x = next_f_over_x;
    }
    return f[0] == 1 ? f_over_x : -f_over_x;
}
