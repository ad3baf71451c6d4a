// Stores formulas' columns whole: those with field elements, and those whose tiles are too short
// to give a block work.

#include "sumcheck/columns.cuh"
#include "sumcheck/formulas.cuh"

struct Arguments {
    Formulas formulas;
    Columns target;
    u64 entries;
};

DEVICE Scalar entry_at(const Formula& formula, const Term* terms, u64 offset) {
    const Places<1> place = {{offset}, offset == PADDING};
    if (formula.fields) return place.padding ? Scalar::zero() : formula.fields[offset];
    Rows<10> sum;
    sum.lane[0] = formula.constant.limbs.slice<10>(0);
#pragma unroll 1
    for (u32 at = formula.first_term; at < formula.end; at++) {
        const Term term = terms[at];
        i32 word[1];
        term.word.read_word_or_flag(place, word);
        sum.add(term.coefficient.limbs, word[0] ^ term.word.bias, 0);
    }
    return scalar_over_two_words(sum);
}

// Entries run along x and columns along y.
KERNEL expand_formulas(const __grid_constant__ Arguments arguments) {
    const auto& [formulas, target, entries] = arguments;
    if (global_thread() >= entries) return;
    const u32 tile = u32(global_thread() >> target.stride_bits), column = blockIdx.y;
    const u32 position = u32(global_thread()) & ((1u << target.stride_bits) - 1);
    const Source& source = formulas.source(tile);
    const TileMap& map = source.maps[column % 2];
    const u64 offset = map.offset(map.origin(tile - source.first_tile), position + column % 2 * formulas.odd_start);
    *target.at(column, tile, position) = entry_at(source.formulas[column], formulas.terms + source.first_term, offset);
}
