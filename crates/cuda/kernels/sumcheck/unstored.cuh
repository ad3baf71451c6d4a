// What the rounds on formulas share. Twin: src/sumcheck/unstored.rs.
#pragma once

#include "sumcheck/columns.cuh"
#include "sumcheck/formulas.cuh"

constexpr int STORING_WIDTH = 4;

// A block stays within one tile.
struct RoundArguments {
    Round round;
    Formulas formulas;
    // Of the positions that the challenges so far have joined.
    Scalar weights[STORING_WIDTH];
    UnitTiles units;
    Columns folded;

    DEVICE u32 tile() const { return round.tile(round.first_item()); }
    DEVICE u32 first_position() const { return round.position(round.first_item()); }

    // The whole block calls this. Its steps are the bits above the round's point.
    template <int WIDTH>
    DEVICE const FormulaTile<WIDTH>& open() const {
        __shared__ FormulaTile<WIDTH> source;
        source.open(formulas, tile(), walk_of_block(first_position(), round.block_len, round.point_len), weights);
        return source;
    }
};
