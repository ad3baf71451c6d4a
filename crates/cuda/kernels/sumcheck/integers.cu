// First rounds whose terms are products of integers, so that the weights are their only field
// elements.

#define HAS_BANDED_TWIN
#include "sumcheck/unstored.cuh"

// An integer's sign and absolute value.
template <int W>
struct Signed {
    Limbs<W> absolute;
    bool is_negative;

    // It fits, though the difference itself may not.
    template <class Integer>
    static DEVICE Signed difference(Integer upper, Integer lower) {
        const bool is_negative = upper < lower;
        const u128 absolute = u128(is_negative ? lower : upper) - u128(is_negative ? upper : lower);
        Signed result = {{}, is_negative};
#pragma unroll
        for (int at = 0; at < W; at++) result.absolute[at] = u32(absolute >> 32 * at);
        return result;
    }
};

// Each column is one tensor.
template <class Integer>
DEVICE void integer_round(const RoundArguments& arguments) {
    constexpr int W = sizeof(Integer) / 4;
    const Round& round = arguments.round;
    const FormulaTile<1>& source = arguments.open<1>();

    RoundSums<3> sums(round);
    for (u32 local = threadIdx.x; local < round.block_len; local += ROUND_THREADS) {
        Integer ends[2][2];
#pragma unroll
        for (u32 side = 0; side < 2; side++) {
            const auto places = source.ends(side, local / ROUND_THREADS);
            places.load(source.words[source.formulas[side].first_term].tensor, ends[side]);
        }
#pragma unroll
        for (int sum = 0; sum < MOST_SUMS; sum++) {
            const auto factor = [&](const Integer (&own)[2]) {
                return Signed<W>::difference(own[sum != AT_ZERO], sum == QUADRATIC ? own[0] : Integer(0));
            };
            const Signed<W> a = factor(ends[0]), b = factor(ends[1]);
            const Limbs<2 * W> product = wide_product(a.absolute, b.absolute);
            const bool negated = a.is_negative != b.is_negative;
            if (product.template slice<4>(4) == Limbs<4>{}) sums.add(sum, local, product.template slice<4>(0), negated);
            else sums.add(sum, local, product, negated);
        }
    }
    sums.publish(/*of_integers=*/true);
}

KERNEL __launch_bounds__(ROUND_THREADS, 4) sum_products_i64(const __grid_constant__ RoundArguments arguments) {
    integer_round<i64>(arguments);
}

KERNEL __launch_bounds__(ROUND_THREADS, 4) sum_products_i128(const __grid_constant__ RoundArguments arguments) {
    integer_round<i128>(arguments);
}

// A bit for each of this thread's runs in which a flag has a slope.
DEVICE u64 sloping_runs(const FormulaTile<1>& source, u32 side, const Word flag, u32 items) {
    u64 runs = 0;
    for (u32 local = threadIdx.x; local < items; local += ROUND_THREADS) {
        const u32 ends = flag.zeros(source.ends(side, local / ROUND_THREADS));
        runs |= u64((ends ^ ends >> 1) & 1) << local / ROUND_THREADS;
    }
    return runs;
}

// The X² coefficient alone. A slope is Σ coefficient·(difference of words), so each two terms make
// one pass over the block's items, and their coefficients come in after it.
KERNEL __launch_bounds__(ROUND_THREADS, 5) sum_word_slopes(const __grid_constant__ RoundArguments arguments) {
    const Round& round = arguments.round;
    const FormulaTile<1>& source = arguments.open<1>();
    RoundSums<1> sums(round);
    const u32 items = round.block_len;
    const auto is_flag = [&](u32 term) { return source.words[term].role == Role::Flag; };
    // A pass with a flag takes only the given runs.
    const auto pass = [&]<bool HAS_FLAG>(u32 left, u32 right, u64 runs) {
        const Word words[2] = {source.words[left], source.words[right]};
        ProductSum sum;
        for (u32 local = threadIdx.x; HAS_FLAG ? runs != 0 : local < items; local += ROUND_THREADS) {
            if constexpr (HAS_FLAG) {
                const u32 run = 63 - __clzll(i64(runs));
                runs ^= 1ull << run;
                local = run * ROUND_THREADS + threadIdx.x;
            }
            i32 ends[2][2];
#pragma unroll
            for (u32 side = 0; side < 2; side++) {
                const Places<2> places = source.ends(side, local / ROUND_THREADS);
                if constexpr (HAS_FLAG) words[side].read_word_or_flag(places, ends[side]);
                else words[side].read(places, ends[side]);
            }
            const auto slope = [&](u32 side) {
                return Signed<1>::difference(ends[side][1] ^ words[side].bias, ends[side][0] ^ words[side].bias);
            };
            const Signed<1> a = slope(0), b = slope(1);
            const u64 product = u64(a.absolute[0]) * b.absolute[0];
            sum.add(sums.weight(local, a.is_negative != b.is_negative), Limbs<2>{{u32(product), u32(product >> 32)}});
        }
        const Scalar coefficients[2] = {scalar_over_two_words(source.coefficients[left][0].slice<10>(0)),
                                        scalar_over_two_words(source.coefficients[right][0].slice<10>(0))};
        sums.add_weighted(QUADRATIC, sum.reduce().limbs, loose_product(coefficients[0].limbs, coefficients[1].limbs));
    };
#pragma unroll 1
    for (u32 column = 0; column < arguments.formulas.columns; column += 2) {
        // A column has one flag at most, whose runs are found once.
        u64 of_flags[2] = {};
#pragma unroll 1
        for (u32 side = 0; side < 2; side++) {
#pragma unroll 1
            for (u32 term = source.formulas[column + side].first_term; term < source.end_of(column + side); term++) {
                if (!is_flag(term)) continue;
                const u64 runs = sloping_runs(source, side, source.words[term], items);
                if (side == 0) of_flags[0] = runs;
                else of_flags[1] = runs;
            }
        }
#pragma unroll 1
        for (u32 left = source.formulas[column].first_term; left < source.end_of(column); left++) {
#pragma unroll 1
            for (u32 right = source.formulas[column + 1].first_term; right < source.end_of(column + 1); right++) {
                const u64 runs = (is_flag(left) ? of_flags[0] : ~0ull) & (is_flag(right) ? of_flags[1] : ~0ull);
                if (!is_flag(left) && !is_flag(right)) pass.template operator()<false>(left, right, runs);
                else if (runs != 0) pass.template operator()<true>(left, right, runs);
            }
        }
    }
    sums.publish(/*of_integers=*/true);
}
