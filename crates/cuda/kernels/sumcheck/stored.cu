// Rounds on stored columns. They are bound by memory as much as by arithmetic, so each folds
// and sums in one pass.

#include "sumcheck/columns.cuh"

// A multiprocessor has registers for this many blocks that fold.
constexpr u32 FOLDING_BLOCKS = 3;

struct Stored {
    FixedFactor challenge, lambda;
    UnitTiles units;
    Columns columns;
    u32 pairs;
    // The last column still holds p_1 alone, as the tree left it. The first fold adds λ·q_1.
    u32 lacks_lambda;
};

struct RoundArguments {
    Round round;
    Stored tables;
};

// What a thread reads of one column: a line, or two to fold into one.
template <bool FOLDS>
struct Entries {
    Scalar values[FOLDS ? 4 : 2];

    DEVICE Entries(const Scalar* first, u32 half) {
#pragma unroll
        for (u32 at = 0; at < (FOLDS ? 4 : 2); at++) values[at] = first[at * half];
    }

    DEVICE Line line(const FixedFactor& challenge) const {
        if constexpr (!FOLDS) return {values[0], values[1]};
        else return {challenge.between(values[0], values[2]), challenge.between(values[1], values[3])};
    }
};

// Starts a pair's entries for this warp's items on their way to the cache, while it multiplies.
// The four entries that each item folds make 32 cache lines a column. Short rounds lose by it.
DEVICE void prefetch(const Round& round, const Stored& tables, u32 local, u32 pair) {
#ifdef __CUDA_ARCH__
    const u32 lane = threadIdx.x % WARP, first_in_line = local - lane + lane % 8 * 4;
    if (round.point_len < 8 || first_in_line >= round.block_items()) return;
    const u64 item = round.first_item() + first_in_line;
    const u32 tile = round.tile(item), position = round.position(item) + (lane / 8 << round.point_len);
#pragma unroll
    for (u32 side = 0; side < 2; side++)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(tables.columns.at(2 * pair + side, tile, position)));
#endif
}

// A level's folds are most of the work, and are faster with no test for what they do not have.
enum class Layout { Any, Level, LevelLackingLambda };

template <bool FOLDS, Layout LAYOUT = Layout::Any>
DEVICE void stored_round(const Round& round, const Stored& tables) {
    RoundSums<FOLDS ? 2 : 3> sums(round);
    const u32 half = 1u << round.point_len, pairs = LAYOUT == Layout::Any ? tables.pairs : 2;
    const bool lacks_lambda = LAYOUT == Layout::LevelLackingLambda || (!FOLDS && tables.lacks_lambda);
    for (u32 local = threadIdx.x; local < round.block_items(); local += ROUND_THREADS) {
        const u32 tile = round.tile(round.first_item() + local);
        const u32 x = round.position(round.first_item() + local);
        const bool is_unit = LAYOUT == Layout::Any && tables.units.has(tile);
        Limbs<8> at_zero = {}, quadratic = {};
        Line earlier = {};
#pragma unroll 1
        for (u32 pair = is_unit; pair < pairs; pair++) {
            const bool is_last = pair + 1 == pairs;
            if (FOLDS) prefetch(round, tables, is_last ? local + ROUND_THREADS : local, is_last ? is_unit : pair + 1);
            const Entries<FOLDS> left(tables.columns.at(2 * pair, tile, x), half);
            const Entries<FOLDS> right(tables.columns.at(2 * pair + 1, tile, x), half);
            const Line a = left.line(tables.challenge);
            if (FOLDS) tables.columns.store(2 * pair, tile, x, half, a);
            Line b = right.line(tables.challenge);
            if (lacks_lambda && pair == 1) {
                b.lower += tables.lambda.times(earlier.lower.limbs);
                b.upper += tables.lambda.times(earlier.upper.limbs);
            }
            if (FOLDS) tables.columns.store(2 * pair + 1, tile, x, half, b);
            earlier = b;
            if constexpr (LAYOUT == Layout::Any) at_zero.add(tables.units.summand(a.lower, b.lower, is_unit));
            else at_zero.add(loose_product(a.lower.limbs, b.lower.limbs));
            quadratic.add(loose_product(a.slope(), b.slope()));
            if constexpr (!FOLDS)
                if (round.sums > AT_ONE) sums.add(AT_ONE, local, loose_product(a.upper.limbs, b.upper.limbs));
        }
        sums.add(AT_ZERO, local, at_zero);
        sums.add(QUADRATIC, local, quadratic);
    }
    sums.publish();
}

KERNEL __launch_bounds__(ROUND_THREADS, 3) sum_stored(const __grid_constant__ RoundArguments arguments) {
    stored_round<false>(arguments.round, arguments.tables);
}

KERNEL __launch_bounds__(ROUND_THREADS, FOLDING_BLOCKS) fold_stored(const __grid_constant__ RoundArguments arguments) {
    stored_round<true>(arguments.round, arguments.tables);
}

KERNEL __launch_bounds__(ROUND_THREADS, FOLDING_BLOCKS) fold_level(const __grid_constant__ RoundArguments arguments) {
    stored_round<true, Layout::Level>(arguments.round, arguments.tables);
}

KERNEL __launch_bounds__(ROUND_THREADS, FOLDING_BLOCKS) fold_new_level(const __grid_constant__ RoundArguments arguments) {
    stored_round<true, Layout::LevelLackingLambda>(arguments.round, arguments.tables);
}

// The X² coefficient alone, for a level as the tree left it.
KERNEL __launch_bounds__(ROUND_THREADS, 4) sum_level_slopes(const __grid_constant__ RoundArguments arguments) {
    const auto& [round, tables] = arguments;
    RoundSums<1> sums(round);
    for (u32 local = threadIdx.x; local < round.block_items(); local += ROUND_THREADS) {
        const u64 item = round.first_item() + local;
        Limbs<8> slopes[4];
#pragma unroll
        for (u32 column = 0; column < 4; column++) {
            const Scalar* lower = tables.columns.at(column, round.tile(item), round.position(item));
            slopes[column] = Entries<false>(lower, 1u << round.point_len).line(tables.challenge).slope();
        }
        slopes[3].add(tables.lambda.times(slopes[1]).limbs);
        sums.add(QUADRATIC, local, loose_dot(slopes[0], slopes[1], slopes[2], slopes[3]));
    }
    sums.publish();
}

DEVICE Scalar from_lane(const Scalar& own, u32 distance) { return {shuffle_across(own.limbs, distance)}; }

// A round that cannot fill the device lasts as long as one thread's work. So here a thread has one
// end of one column's line, and each four threads make the terms of one pair. No tile may be a unit.
template <bool FOLDS>
DEVICE void short_round(const Round& round, const Stored& tables) {
    const u32 lanes = 4 * tables.pairs, column = threadIdx.x % lanes / 2, half = 1u << round.point_len;
    const u32 item = u32(global_thread()) / lanes;
    const bool exists = item < round.items;
    const u32 tile = exists ? round.tile(item) : 0, x = round.position(item);
    Scalar* place = tables.columns.at(column, tile, x + threadIdx.x % 2 * half);
    Scalar own = {}, weight = {};
    if (exists) {
        weight = round.tile_weights[tile];
        own = FOLDS ? tables.challenge.between(place[0], place[2 * half]) : *place;
    }
    if (tables.lacks_lambda) {
        const Scalar q1 = from_lane(own, 4);
        if (column == 3) own += tables.lambda.times(q1.limbs);
    }
    if (FOLDS && exists) *place = own;

    // The first of the four has the slopes, the third the lower ends, and the second the upper ones.
    const Scalar across = from_lane(own, 2);
    const Line a = {own, from_lane(own, 1)}, b = {across, from_lane(across, 1)};
    const bool has_slopes = threadIdx.x % 4 == 0;
    Limbs<8> term = select(has_slopes, a.slope(), own.limbs);
    Limbs<8> factor = select(has_slopes, b.slope(), across.limbs);
#pragma unroll 1
    for (i32 group = -1;; group++) {
        term = loose_product(term, factor);
        if (group >= 0 && group * EQ_GROUP_BITS >= round.point_len) break;
        factor = group < 0 ? weight.limbs : round.eq_of_group(x, group).limbs;
    }

    __shared__ Limbs<8> terms[ROUND_THREADS];
    terms[threadIdx.x] = term;
    __syncthreads();
    if (threadIdx.x >= WARP) return;
    const u32 sum = threadIdx.x / 8, first = sum == QUADRATIC ? 0 : sum == AT_ZERO ? 2 : 1;
    u64 total = 0;
#pragma unroll 8
    for (u32 at = 0; at < ROUND_THREADS; at += 4) total += terms[first + at][threadIdx.x % 8];
    round.add_to_result(sum < round.sums ? total : 0);
}

KERNEL __launch_bounds__(ROUND_THREADS) sum_short(const __grid_constant__ RoundArguments arguments) {
    short_round<false>(arguments.round, arguments.tables);
}

KERNEL __launch_bounds__(ROUND_THREADS) fold_short(const __grid_constant__ RoundArguments arguments) {
    short_round<true>(arguments.round, arguments.tables);
}

constexpr u32 NO_TILE = 4294967295;

// The last fold, of tiles with two entries. A tile with one is folded with itself.
struct GatherArguments {
    Stored tables;
    // The position of the upper entry: 1 or 0.
    u32 upper;
    // What each column has for NO_TILE.
    Scalar missing[4];
    // The tile for each entry, or null for all tiles in order.
    const u32* sources;
    // Column after column.
    Scalar* target;
    u32 entries;

    DEVICE Scalar folded(u32 column, u32 tile) const {
        const Scalar* lower = tables.columns.at(column, tile, 0);
        return tables.challenge.between(lower[0], lower[upper]);
    }

    DEVICE Scalar end(u32 column, u32 tile) const {
        if (tile == NO_TILE) return missing[column];
        const bool is_implied = column < 2 && tables.units.has(tile);
        if (is_implied && column == 0) return Scalar::one();
        const Scalar entry = folded(is_implied ? 3 : column, tile);
        if (is_implied) return (entry - Scalar::one()) * tables.units.mu;
        if (column == 3 && tables.lacks_lambda) return entry + tables.lambda.times(folded(1, tile).limbs);
        return entry;
    }
};

// Entries run along x and columns along y.
KERNEL gather_ends(const __grid_constant__ GatherArguments arguments) {
    const u32 at = u32(global_thread()), column = blockIdx.y;
    if (at >= arguments.entries) return;
    const u32 tile = arguments.sources ? arguments.sources[at] : at;
    arguments.target[u64(column) * arguments.entries + at] = arguments.end(column, tile);
}
