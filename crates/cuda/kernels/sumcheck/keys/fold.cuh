// A round on keys after one challenge, or after two, when it stores what it folds.
//
// An entry joins JOINED nodes, whose weights are in its form's coefficients. Unless it is stored,
// a left factor has its row's weight in them too, so that a term costs one unreduced product.
// The host takes μ off the summands of unit tiles.
#pragma once

#include "sumcheck/keys/nodes.cuh"

constexpr u32 MOST_WEIGHTED_ROWS = 64;

template <class Level, u32 JOINED>
struct Folding {
    static constexpr u32 FIRST_PAIR = Level::IS_UNIT, PAIRS = 2 - FIRST_PAIR;
    // A joined form: the constant, and then each term's coefficient for each node.
    static constexpr u32 FORM_LEN = 1 + Level::TERMS * JOINED;
    using Leaves = Keys<4 * JOINED * Level::LEAVES>;

    // The form's elements are STRIDE apart.
    template <u32 STRIDE>
    static DEVICE Line line(const Leaves& keys, u32 column, const Limbs<8>* form) {
        const u32 first = column % 2 * 2 * JOINED;
        const auto coefficient = [&](u32 term, u32 node) { return form[(1 + term * JOINED + node) * STRIDE]; };
        Limbs<9> starts[2];
        starts[0] = starts[1] = form[0].slice<9>(0);
        const u32 flags = keys.flags >> first & ((1u << 2 * JOINED) - 1);
        if (Level::HAS_FLAG && column != 0 && flags != 0) {
#pragma unroll 1
            for (u32 node = 0; node < JOINED; node++) {
                starts[0].add(coefficient(Level::WORDS, node) & -(flags >> 2 * node & 1));
                starts[1].add(coefficient(Level::WORDS, node) & -(flags >> 2 * node >> 1 & 1));
            }
        }
        Rows<10> ends[2] = {{{starts[0].slice<10>(0), {}}}, {{starts[1].slice<10>(0), {}}}};
#pragma unroll
        for (u32 at = 0; at < Level::WORDS * JOINED; at++) {
            const u32 word = at % Level::WORDS, node = at / Level::WORDS;
            if (!Level::is_used(column, word)) continue;
            const Limbs<8> factor = coefficient(word, node);
#pragma unroll
            for (u32 end = 0; end < 2; end++) ends[end].add(factor, Level::term(keys, first + 2 * node + end, word), 0);
        }
        return {scalar_over_two_words(ends[0]), scalar_over_two_words(ends[1])};
    }

    // The whole block calls this. It ends in a barrier.
    static DEVICE void join(const RoundArguments& arguments, Limbs<8> (&forms)[4][FORM_LEN]) {
        // The first warps are busy with the reader.
        const u32 thread = ROUND_THREADS - 1 - threadIdx.x, column = thread / FORM_LEN, at = thread % FORM_LEN;
        if (column < 4) {
            const Form& form = arguments.own_forms().columns[column];
            if (at == 0) forms[column][at] = form.constant.limbs;
            else forms[column][at] = (form.coefficients[Level::in_form((at - 1) / JOINED)] * arguments.weights[(at - 1) % JOINED]).limbs;
        }
        __syncthreads();
    }

    static DEVICE void sum(const RoundArguments& arguments) {
        __shared__ Limbs<8> forms[4][FORM_LEN], weighted[PAIRS][FORM_LEN][MOST_WEIGHTED_ROWS];
        const Round& round = arguments.round;
        const auto reader = arguments.open<Level::KIND>(arguments.is_first);
        RoundSums<2> sums(round);
        join(arguments, forms);
        const u32 row_bits = round.block_bits - ROW_BITS;
#pragma unroll 1
        for (u32 task = threadIdx.x; task < PAIRS * FORM_LEN << row_bits; task += ROUND_THREADS) {
            const u32 row = task & ((1u << row_bits) - 1), pair = (task >> row_bits) / FORM_LEN;
            const u32 at = (task >> row_bits) % FORM_LEN, column = 2 * (FIRST_PAIR + pair);
            if (at == 0 || Level::is_used(column, (at - 1) / JOINED))
                weighted[pair][at][row] = loose_product(forms[column][at], sums.weight(row << ROW_BITS, false));
        }
        __syncthreads();

#pragma unroll 1
        for (u32 local = threadIdx.x; local < 1u << round.block_bits; local += ROUND_THREADS) {
            const Leaves keys = reader.template read<4 * JOINED * Level::LEAVES>(local / ROUND_THREADS);
#pragma unroll
            for (u32 pair = 0; pair < PAIRS; pair++) {
                const u32 column = 2 * (FIRST_PAIR + pair);
                const Line a = line<MOST_WEIGHTED_ROWS>(keys, column, &weighted[pair][0][local >> ROW_BITS]);
                const Line b = line<1>(keys, column + 1, forms[column + 1]);
                sums.add_weighted(AT_ZERO, a.lower.limbs, b.lower.limbs);
                sums.add_weighted(QUADRATIC, a.slope(), b.slope());
            }
        }
        sums.publish();
    }

    static DEVICE void store_and_sum(const RoundArguments& arguments) {
        __shared__ Limbs<8> forms[4][FORM_LEN];
        const Round& round = arguments.round;
        const u32 tile = arguments.tiles.tiles[arguments.listed()], first = arguments.first_position();
        const auto reader = arguments.open<Level::KIND>(false);
        RoundSums<2> sums(round);
        join(arguments, forms);
        if (arguments.units.flags && first + threadIdx.x == 0) arguments.units.flags[tile] = Level::IS_UNIT;

#pragma unroll 1
        for (u32 local = threadIdx.x; local < 1u << round.block_bits; local += ROUND_THREADS) {
            const Leaves keys = reader.template read<4 * JOINED * Level::LEAVES>(local / ROUND_THREADS);
            const auto stored = [&](u32 column) {
                const Line own = line<1>(keys, column, forms[column]);
                const Scalar& mu = arguments.units.mu;
                const Line plain = Level::IS_UNIT && column == 2 ? Line{own.lower - mu, own.upper - mu} : own;
                arguments.folded.store(column, tile, first + local, 1u << round.point_len, plain);
                return own;
            };
            const Line a = stored(2), b = stored(3);
            if constexpr (Level::IS_UNIT) {
                sums.add(AT_ZERO, local, loose_product(a.lower.limbs, b.lower.limbs));
                sums.add(QUADRATIC, local, loose_product(a.slope(), b.slope()));
            } else {
                const Line c = stored(0), d = stored(1);
                sums.add(AT_ZERO, local, loose_dot(a.lower.limbs, b.lower.limbs, c.lower.limbs, d.lower.limbs));
                sums.add(QUADRATIC, local, loose_dot(a.slope(), b.slope(), c.slope(), d.slope()));
            }
        }
        sums.publish();
    }
};
