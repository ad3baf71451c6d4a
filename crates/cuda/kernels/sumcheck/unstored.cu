// The first three rounds on formulas. The third stores what it folds, a quarter of the entries.

#define HAS_BANDED_TWIN
#include "sumcheck/unstored.cuh"

template <int WIDTH>
DEVICE void formula_round(const RoundArguments& arguments) {
    const Round& round = arguments.round;
    const u32 tile = arguments.tile(), first = arguments.first_position();
    const FormulaTile<WIDTH>& source = arguments.open<WIDTH>();
    const bool is_unit = arguments.units.flags && source.is_unit();
    if (WIDTH == STORING_WIDTH && arguments.units.flags && first + threadIdx.x == 0)
        arguments.units.flags[tile] = is_unit;

    RoundSums<2> sums(round);
    for (u32 local = threadIdx.x; local < round.block_len; local += ROUND_THREADS) {
        Line a = {};
#pragma unroll 1
        for (u32 column = 2 * is_unit; column < arguments.formulas.columns; column++) {
            const Line line = source.line(column, local / ROUND_THREADS, 0, 1);
            if (WIDTH == STORING_WIDTH)
                arguments.folded.store(column, tile, first + local, 1u << round.point_len, line);
            if (column % 2 == 0) {
                a = line;
                continue;
            }
            const Limbs<8> slopes[2] = {a.slope(), line.slope()};
            sums.add(AT_ZERO, local, arguments.units.summand(a.lower, line.lower, is_unit));
            sums.add(QUADRATIC, local, loose_product(slopes[0], slopes[1]));
        }
    }
    sums.publish();
}

KERNEL __launch_bounds__(ROUND_THREADS, 4) sum_formulas(const __grid_constant__ RoundArguments arguments) {
    formula_round<1>(arguments);
}

KERNEL __launch_bounds__(ROUND_THREADS, 4) fold_formulas(const __grid_constant__ RoundArguments arguments) {
    formula_round<2>(arguments);
}

KERNEL __launch_bounds__(ROUND_THREADS, 3) fold_and_store_formulas(const __grid_constant__ RoundArguments arguments) {
    formula_round<STORING_WIDTH>(arguments);
}
