// Where the entries of a weighted sum lie: result r is Σ_t weight(t)·entry(r, t).
//
// Each result and each term has a place, and an entry's place is the sum of the two. So the
// shape's arithmetic is done once, in two lists, and not for each entry.
#pragma once

#include "field/scalar.cuh"
#include "tensor.cuh"

struct alignas(16) Place {
    // In bytes.
    u64 address;
    // An entry exists if its result's `edges` can be taken from its term's with no borrow from a
    // guard bit, and if the two margins do not sum to less than zero. That sum is how far a pair
    // lies before its row's last, so under a band it must be less than the row's length too.
    u32 edges;
    i32 margin;
    // For a scaled tensor: where the row's multiplier is.
    u64 multiplier;
    // Of pairs, times an entry's bytes in a result. The product of the two is added to the address:
    // see Pairs::unbanded_start. A band's shift is then taken off it.
    u32 row;
};

struct Term {
    Scalar weight;
    Place place;
};

// What is alike in the tensors of one sum.
struct Format {
    Divisor row_len;
    u32 entry_bytes;

    // The offset leaves out the row of pairs. The pair is zero for a tensor that has none.
    DEVICE Place term(u64 offset, const Pairs& pairs, Pair pair) const {
        offset += pairs.unbanded_start(pair.row);
        const i32 margin = pairs.end(pair.row) - 1 - pair.column;
        return {offset * entry_bytes, 0, margin, row_len.quotient(offset) * sizeof(i32), pair.row};
    }

    // The term's margin has counted the past.
    DEVICE Place result(u64 offset, const Pairs& pairs, Pair pair) const {
        Place place = term(offset, pairs, pair);
        place.margin -= pairs.past;
        place.row *= entry_bytes;
        return place;
    }
};

// A tensor's arrays.
struct Start {
    u64 data, multipliers;

    DEVICE Place plus(Place place) const {
        place.address += data;
        place.multiplier += multipliers;
        return place;
    }
};
