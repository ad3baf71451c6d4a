// A level's p and q as affine forms in a few terms of each node. Twin: src/sumcheck/keys/forms.rs.
#pragma once

#include "sumcheck/keys/reader.cuh"

// A form has a constant, and then coefficients for three words and for the flag.
constexpr u32 FORM_LEN = 5;

// The nodes HEIGHT levels above the leaves. Their terms are these words of at most 31 bits, and
// then the flag, except for ranges:
//
//     a range's leaf         x
//     a lookup's leaf        x, y
//     a padded tile's leaf   x, y, and 1 if it exists
//     two of a range's       a + b, and the low and the high part of a·b
template <Kind OF, u32 HEIGHT>
struct Nodes {
    static_assert(HEIGHT == 0 || OF == Kind::Ranges, "other keys make too many words");
    static constexpr Kind KIND = OF;
    static constexpr u32 LEAVES = 1 << HEIGHT;
    static constexpr bool IS_UNIT = HEIGHT == 0 && KIND != Kind::Padded, HAS_FLAG = KIND != Kind::Ranges;
    static constexpr u32 WORDS = !IS_UNIT ? 3 : KIND == Kind::Ranges ? 1 : 2, TERMS = WORDS + HAS_FLAG;
    // The last two words are one integer, of at most 48 bits.
    static constexpr bool HAS_WIDE = HEIGHT == 1;
    // Unless it is 1, p depends on this word alone.
    static constexpr u32 WORD_OF_P = HEIGHT == 0 ? 2 : 0;

    static DEVICE u32 in_form(u32 term) { return term == WORDS ? FORM_LEN - 1 : 1 + term; }

    // Steps run through the COUNT nodes of one half of the level, then through the leaves of a node,
    // and then through the halves. A position has the leaf in its top bit.
    template <u32 COUNT>
    static DEVICE u32 place_of_step(u32 step) {
        const u32 node = step % COUNT, leaf = step / COUNT % LEAVES, half = step / (COUNT * LEAVES) % 2;
        return node + COUNT * (half + 2 * leaf);
    }

    // Of the node whose first leaf is at `step`.
    template <u32 COUNT, int N>
    static DEVICE u32 word(const Keys<N>& keys, u32 step, u32 word) {
        if constexpr (HEIGHT == 1) {
            const u32 a = keys.x[step], b = keys.x[step + COUNT];
            const u64 product = u64(a) * b;
            return word == 0 ? a + b : word == 1 ? u32(product) & 0x7fffffff : u32(product >> 31);
        }
        return word == 0 ? keys.x[step] : word == 1 ? keys.y[step] : ~keys.padding >> step & 1;
    }
};

using RangeLeaves = Nodes<Kind::Ranges, 0>;
using LookupLeaves = Nodes<Kind::Lookups, 0>;
using PaddedLeaves = Nodes<Kind::Padded, 0>;
using RangeParents = Nodes<Kind::Ranges, 1>;
