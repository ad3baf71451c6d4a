// The fourth round on keys, which folds them by three challenges and stores the result.
// Twin: src/sumcheck/keys/rounds.rs.

#define HAS_BANDED_TWIN
#include "sumcheck/columns.cuh"
#include "sumcheck/keys/nodes.cuh"

// An entry joins this many nodes, which are two steps apart.
constexpr u32 JOINED = 8;

// The forms of q and p, or for a unit tile those of q and 1 + λ·q. Their elements carry a factor
// of 2^64, which `scalar_over_two_words` removes.
struct Forms {
    Scalar elements[2][FORM_LEN];
};

// A block stays within one tile.
struct Arguments {
    Round round;
    KeyTiles tiles;
    const Forms* forms;
    Scalar weights[JOINED];
    FixedFactor lambda;
    UnitTiles units;
    Columns folded;
};

// A form whose coefficients have the nodes' weights.
template <class Level>
struct JoinedForm {
    Limbs<8> constant, coefficients[Level::TERMS][JOINED];

    // The entries at both ends, for a form that has only the words from FIRST to LAST.
    template <u32 FIRST, u32 LAST, bool HAS_FLAG, int N>
    DEVICE Line line(const Keys<N>& keys) const {
        Limbs<9> starts[2];
        starts[0] = starts[1] = constant.slice<9>(0);
        if constexpr (HAS_FLAG) {
#pragma unroll 1
            for (u32 flags = keys.flags; flags != 0; flags &= flags - 1) {
                const u32 step = __ffs(flags) - 1;
                starts[0].add(coefficients[Level::WORDS][step / 2] & (step % 2 - 1));
                starts[1].add(coefficients[Level::WORDS][step / 2] & -(step % 2));
            }
        }
        Rows<10> ends[2] = {{{starts[0].slice<10>(0), {}}}, {{starts[1].slice<10>(0), {}}}};
#pragma unroll
        for (u32 node = 0; node < JOINED; node++) {
#pragma unroll
            for (u32 word = FIRST; word <= LAST; word++) {
                const Limbs<8> factor = coefficients[word][node];
                ends[0].add(factor, Level::template word<2 * JOINED>(keys, 2 * node, word), 0);
                ends[1].add(factor, Level::template word<2 * JOINED>(keys, 2 * node + 1, word), 0);
            }
        }
        return {scalar_over_two_words(ends[0]), scalar_over_two_words(ends[1])};
    }
};

template <class Level>
DEVICE void store_and_sum(const Arguments& arguments) {
    constexpr u32 STEPS = 2 * JOINED * Level::LEAVES;
    const Round& round = arguments.round;
    const u32 listed = u32(round.first_item() >> round.point_len), first = round.position(round.first_item());
    const u32 tile = arguments.tiles.tiles[listed];
    const KeyReader<Level::KIND> reader(arguments.tiles, listed, first, round.block_len, [&](u32 step) {
        return Level::template place_of_step<2 * JOINED>(step) << round.point_len;
    });
    __shared__ JoinedForm<Level> forms[2];
    // The first warps are busy with the rows' weights.
    if (const u32 task = ROUND_THREADS - 1 - threadIdx.x; task < 2 * Level::TERMS * JOINED) {
        const u32 form = task % 2, node = task / 2 % JOINED, term = task / (2 * JOINED);
        const Scalar* own = arguments.forms[arguments.tiles.source(listed).leaf].elements[form];
        forms[form].coefficients[term][node] = (own[Level::in_form(term)] * arguments.weights[node]).limbs;
        if (task < 2) forms[form].constant = own[0].limbs;
    }
    if (arguments.units.flags && first + threadIdx.x == 0) arguments.units.flags[tile] = Level::IS_UNIT;
    RoundSums<2> sums(round);
    __syncthreads();

#pragma unroll 1
    for (u32 local = threadIdx.x; local < round.block_len; local += ROUND_THREADS) {
        const auto store = [&](u32 column, const Line& line) {
            arguments.folded.store(column, tile, first + local, 1u << round.point_len, line);
        };
        // The halves share one copy of their code.
        Line p0 = {}, q0 = {}, p1 = {}, q1 = {};
#pragma unroll 1
        for (u32 half = 0; half < 2; half++) {
            const auto keys = reader.template read<STEPS>(local / ROUND_THREADS, half * STEPS);
            p0 = p1, q0 = q1;
            q1 = forms[Level::IS_UNIT ? half : 0].template line<0, Level::WORDS - 1, Level::HAS_FLAG>(keys);
            if constexpr (!Level::IS_UNIT) p1 = forms[1].template line<Level::WORD_OF_P, Level::WORD_OF_P, false>(keys);
        }
        store(2, q0);
        if constexpr (Level::IS_UNIT) {
            store(3, q1);
            sums.add(AT_ZERO, local, arguments.units.summand(q0.lower, q1.lower, true));
            sums.add(QUADRATIC, local, loose_product(q0.slope(), q1.slope()));
        } else {
            p1.lower += arguments.lambda.times(q1.lower.limbs);
            p1.upper += arguments.lambda.times(q1.upper.limbs);
            store(0, p0), store(1, q1), store(3, p1);
            sums.add(AT_ZERO, local, loose_dot(p0.lower.limbs, q1.lower.limbs, q0.lower.limbs, p1.lower.limbs));
            sums.add(QUADRATIC, local, loose_dot(p0.slope(), q1.slope(), q0.slope(), p1.slope()));
        }
    }
    sums.publish();
}

#define STORE(name, Level, blocks) \
    KERNEL __launch_bounds__(ROUND_THREADS, blocks) name(const __grid_constant__ Arguments arguments) { \
        store_and_sum<Level>(arguments); \
    }

STORE(store_ranges, RangeLeaves, 4)
STORE(store_lookups, LookupLeaves, 4)
STORE(store_padded, PaddedLeaves, 3)
STORE(store_range_parents, RangeParents, 3)
