// A level's columns as affine forms in a few words of each node. Twin: src/sumcheck/keys/forms.rs.
#pragma once

#include "sumcheck/columns.cuh"
#include "sumcheck/keys/reader.cuh"

// Three words, and then the flag.
constexpr u32 FORM_TERMS = 4, FLAG_TERM = 3;

// Its elements carry a factor of 2^64, which `scalar_over_two_words` removes.
struct Form {
    Scalar constant, coefficients[FORM_TERMS];
};

struct LevelForms {
    // A unit tile has only the last two, and the first of those has μ added. See `UnitTiles`.
    Form columns[4];
    // What multiplies term i of one half's slope and term j of the other's. It is symmetric.
    Scalar of_slopes[FORM_TERMS][FORM_TERMS];
};

// The nodes HEIGHT levels above the leaves. Their words have at most 31 bits:
//
//     a range's leaf         x
//     a lookup's leaf        x, y
//     a padded tile's leaf   x, y, and 1 if it exists
//     two of a range's       a + b, and the two halves of a·b
template <Kind OF, u32 HEIGHT>
struct Nodes {
    static_assert(HEIGHT == 0 || OF == Kind::Ranges, "other keys make too many words");
    static constexpr Kind KIND = OF;
    static constexpr u32 LEAVES = 1 << HEIGHT;
    static constexpr bool IS_UNIT = HEIGHT == 0 && KIND != Kind::Padded, HAS_FLAG = KIND != Kind::Ranges;
    static constexpr u32 WORDS = !IS_UNIT ? 3 : KIND == Kind::Ranges ? 1 : 2;
    // The flag, if any, follows the words.
    static constexpr u32 TERMS = WORDS + HAS_FLAG;

    static DEVICE u32 in_form(u32 term) { return term == WORDS ? FLAG_TERM : term; }

    // Column 0 is p, which depends on one word.
    static DEVICE bool is_used(u32 column, u32 term) { return column != 0 || term == (HEIGHT == 0 ? 2 : 0); }

    // Two leaves of a node differ in their steps' top bit.
    template <int N>
    static DEVICE u32 term(const Keys<N>& keys, u32 node, u32 term) {
        if constexpr (HEIGHT == 1) {
            const u32 a = keys.x[node], b = keys.x[node + N / 2];
            const u64 product = u64(a) * b;
            return term == 0 ? a + b : term == 1 ? u32(product) & 0x7fffffff : u32(product >> 31);
        }
        if (term == WORDS) return keys.flags >> node & 1;
        return term == 0 ? keys.x[node] : term == 1 ? keys.y[node] : ~keys.padding >> node & 1;
    }
};

using RangeLeaves = Nodes<Kind::Ranges, 0>;
using LookupLeaves = Nodes<Kind::Lookups, 0>;
using PaddedLeaves = Nodes<Kind::Padded, 0>;
using RangeParents = Nodes<Kind::Ranges, 1>;

// A block stays within one tile. From the lowest, a step's bits are: the round's variable, those
// that the challenges have joined, the level's half, and the leaf of a node.
struct RoundArguments {
    Round round;
    KeyTiles tiles;
    const LevelForms* forms;
    // Of the positions that the challenges so far have joined.
    Scalar weights[4];
    // There is no challenge yet, and the weights are 1 and 0.
    u32 is_first;
    UnitTiles units;
    Columns folded;

    DEVICE u32 listed() const { return u32(round.first_item() >> round.point_len); }
    DEVICE u32 first_position() const { return round.position(round.first_item()); }
    DEVICE const LevelForms& own_forms() const { return forms[tiles.source(listed()).leaf]; }

    // The whole block calls this. A barrier must follow.
    template <Kind KIND>
    DEVICE KeyReader<KIND> open(bool skips_a_bit) const {
        return KeyReader<KIND>(tiles, listed(), first_position(), round.block_bits, [&](u32 step) {
            return (skips_a_bit ? step / 4 * 2 + step % 2 : step) << round.point_len;
        });
    }
};
