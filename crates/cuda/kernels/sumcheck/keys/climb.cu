// The three levels above keys. A thread makes one node of the third from its eight leaves.

#define HAS_BANDED_TWIN
#include "sumcheck/keys/reader.cuh"
#include "sumcheck/levels.cuh"

// Each element carries a factor of 2^64. Twin: src/sumcheck/keys/forms.rs.
struct ClimbForms {
    // A leaf's q: the constant, and the coefficients of x, y and the flag.
    Limbs<8> leaf[4];
    // Of four leaves of a range: the constant, and a coefficient for each word of e_1, e_2, ….
    Limbs<8> p[7], q[10];
};

struct Arguments {
    KeyTiles tiles;
    const ClimbForms* forms;
    Climb climb;
    // A block has 2^block_bits entries of the top level, all in one tile.
    u32 block_bits;
};

template <int N>
DEVICE Scalar affine(const Limbs<9>& constant, const Limbs<8>* coefficients, const Limbs<N>& words) {
    Rows<10> rows = {{constant.slice<10>(0), {}}};
#pragma unroll
    for (int at = 0; at < N; at++) rows.add(coefficients[at], words[at], 0);
    return scalar_over_two_words(rows);
}

// Over four keys q = Π (base − key) is affine in their symmetric polynomials e_1 to e_4, which have
// up to three words, and so is p, its derivative. The keys are those at even steps.
DEVICE Fraction four_of_range(const ClimbForms& forms, const Keys<8>& keys) {
    const u32 a = keys.x[0], b = keys.x[2], c = keys.x[4], d = keys.x[6];
    const u64 ab = u64(a) * b, cd = u64(c) * d, e2 = ab + cd + u64(a + b) * (c + d);
    const u128 e3 = u128(ab) * (c + d) + u128(cd) * (a + b), e4 = u128(ab) * cd;
    const Limbs<9> words = {{a + b + c + d, u32(e2), u32(e2 >> 32), u32(e3), u32(e3 >> 32), u32(e3 >> 64),
                              u32(e4), u32(e4 >> 32), u32(e4 >> 64)}};
    return {affine(forms.p[0].slice<9>(0), forms.p + 1, words.slice<6>(0)),
            affine(forms.q[0].slice<9>(0), forms.q + 1, words)};
}

// The sum of the leaves at `step` and four further.
DEVICE Fraction two_leaves(const ClimbForms& forms, const Keys<8>& keys, u32 step) {
    Scalar q[2], shares_of_p[2];
#pragma unroll
    for (u32 side = 0; side < 2; side++) {
        const u32 at = step + 4 * side;
        Limbs<9> constant = forms.leaf[0].slice<9>(0);
        if (keys.flags >> at & 1) constant.add(forms.leaf[3]);
        const Scalar own = affine(constant, forms.leaf + 1, Limbs<2>{{keys.x[at], keys.y[at]}});
        q[side] = {select(keys.padding >> at & 1, Scalar::one().limbs, own.limbs)};
        shares_of_p[side] = {select(keys.padding >> (at ^ 4) & 1, {}, q[side].limbs)};
    }
    return {shares_of_p[0] + shares_of_p[1], q[0] * q[1]};
}

template <Kind KIND>
DEVICE void climb_from_keys(const Arguments& arguments) {
    const Climb& climb = arguments.climb;
    const u64 first = u64(blockIdx.x) << arguments.block_bits;
    const u32 listed = u32(first >> climb.top_bits), start = u32(first) & ((1u << climb.top_bits) - 1);
    const u32 tile = arguments.tiles.tiles[listed];
    const KeyReader<KIND> reader(arguments.tiles, listed, start, 1u << arguments.block_bits,
                                 [&](u32 step) { return step << climb.top_bits; });
    __shared__ ClimbForms forms;
    const ClimbForms& own = arguments.forms[arguments.tiles.source(listed).leaf];
    if (threadIdx.x < sizeof forms / sizeof(Limbs<8>))
        reinterpret_cast<Limbs<8>*>(&forms)[threadIdx.x] = reinterpret_cast<const Limbs<8>*>(&own)[threadIdx.x];
    __syncthreads();

#pragma unroll 1
    for (u32 local = threadIdx.x; local < 1u << arguments.block_bits; local += ROUND_THREADS) {
        Keys<8> keys = reader.template read<8>(local / ROUND_THREADS);
        const auto stored = [&](u32 level, u32 step, const Fraction& node) {
            climb.store(level, tile, step, start + local, node);
            return node;
        };
        // The even steps and the odd ones share one copy of their code, which fits the cache.
        Fraction lower = {}, upper = {};
#pragma unroll 1
        for (u32 step = 0; step < 2; step++) {
            lower = upper;
            // The rounds on a range's first level read its keys, so that level is not stored.
            if constexpr (KIND == Kind::Ranges) {
                upper = stored(1, step, four_of_range(forms, keys));
            } else {
                const Fraction first = stored(0, step, two_leaves(forms, keys, 0));
                upper = stored(1, step, first + stored(0, step + 2, two_leaves(forms, keys, 2)));
            }
#pragma unroll
            for (u32 at = 0; at < 8; at += 2) keys.x[at] = keys.x[at + 1], keys.y[at] = keys.y[at + 1];
            keys.flags >>= 1, keys.padding >>= 1;
        }
        stored(2, 0, lower + upper);
    }
}

#define CLIMB(name, kind) \
    KERNEL __launch_bounds__(ROUND_THREADS, 4) name(const __grid_constant__ Arguments arguments) { \
        climb_from_keys<kind>(arguments); \
    }

CLIMB(climb_from_ranges, Kind::Ranges)
CLIMB(climb_from_lookups, Kind::Lookups)
CLIMB(climb_from_padded, Kind::Padded)
