// The first round's X² coefficient, on keys.
//
// It is a quadratic form in the slopes of the nodes' words. Each product of two slopes is summed
// as an integer times its weight, and the form's coefficients come in at the end.

#define HAS_BANDED_TWIN
#include "sumcheck/keys/nodes.cuh"

template <class Level>
DEVICE void sum_slopes(const RoundArguments& arguments) {
    constexpr u32 TERMS = Level::TERMS, PRODUCTS = TERMS * (TERMS + 1) / 2;
    const Round& round = arguments.round;
    const auto reader = arguments.open<Level::KIND>(false);
    RoundSums<1> sums(round);
    __syncthreads();

    // For the terms i ≤ j, by j and then by i.
    Limbs<11> totals[PRODUCTS] = {};
#pragma unroll 1
    for (u32 local = threadIdx.x; local < 1u << round.block_bits; local += ROUND_THREADS) {
        const auto keys = reader.template read<4 * Level::LEAVES>(local / ROUND_THREADS);
        const auto slope = [&](u32 half, u32 term) {
            return i64(i32(Level::term(keys, 2 * half + 1, term) - Level::term(keys, 2 * half, term)));
        };
#pragma unroll
        for (u32 j = 0; j < TERMS; j++) {
            if (j == Level::WORDS && keys.flags == 0) break;
#pragma unroll
            for (u32 i = 0; i <= j; i++) {
                const i64 product = slope(0, i) * slope(1, j) + (i == j ? 0 : slope(0, j) * slope(1, i));
                const u64 size = product < 0 ? -product : product;
                const Limbs<2> words = {{u32(size), u32(size >> 32)}};
                totals[j * (j + 1) / 2 + i].add(wide_product(sums.weight(local, product < 0), words));
            }
        }
    }

    const LevelForms& forms = arguments.own_forms();
#pragma unroll 1
    for (u32 j = 0; j < TERMS; j++) {
#pragma unroll 1
        for (u32 i = 0; i <= j; i++) {
            const Scalar total = ProductSum{totals[0].template slice<17>(0)}.reduce();
            sums.add_weighted(QUADRATIC, total.limbs, forms.of_slopes[Level::in_form(i)][Level::in_form(j)].limbs);
            // Registers have no variable index, so the totals queue up for one copy of this code.
#pragma unroll
            for (u32 at = 1; at < PRODUCTS; at++) totals[at - 1] = totals[at];
        }
    }
    sums.publish(/*of_integers=*/true);
}

#define SLOPES(name, Level, blocks) \
    KERNEL __launch_bounds__(ROUND_THREADS, blocks) name(const __grid_constant__ RoundArguments arguments) { \
        sum_slopes<Level>(arguments); \
    }

SLOPES(slopes_of_ranges, RangeLeaves, 8)
SLOPES(slopes_of_lookups, LookupLeaves, 4)
SLOPES(slopes_of_padded, PaddedLeaves, 3)
SLOPES(slopes_of_range_parents, RangeParents, 4)
