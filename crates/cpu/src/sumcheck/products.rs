//! The tables of a product of two tensors.

use std::sync::Arc;

use sworn_backend::{Operand, Result, RoundSums};
use sworn_math::field::ONE;
use sworn_math::{Scalar, Tiling};

use super::Rounds;
use super::factors::Factors;
use super::narrow::{NARROW_BITS, Narrow};
use super::round::Wanted;
use super::table::{Rows, Table};
use crate::Cpu;
use crate::field::{INTEGER_SCALE, SCALAR_SCALE};
use crate::simd::Lanes;

struct Products<L: Lanes> {
    table: Table<L, 2>,
    /// For each pair of factors: how many times what its residues stand for each factor is.
    scales: Vec<[Scalar; 2]>,
    tiles_each: usize,
}

pub fn product_tables<L: Lanes>(
    cpu: &Cpu,
    factors: &[[Operand<Cpu>; 2]],
    tiling: &Tiling,
    tile_weights: &[Scalar],
) -> Box<dyn Rounds> {
    let scale = |operand: &Operand<Cpu>| match operand {
        Operand::Integers(_) => INTEGER_SCALE,
        Operand::Fields(_) => SCALAR_SCALE,
    };
    let scales: Vec<_> = factors.iter().map(|pair| pair.each_ref().map(scale)).collect();
    let (tiles_each, mut weights) = (tiling.tiles(), tile_weights.to_vec());
    for (weights, [a, b]) in weights.chunks_mut(tiles_each).zip(&scales) {
        let scale = *a * b;
        weights.iter_mut().for_each(|weight| *weight *= scale);
    }
    let is_narrow = factors.as_flattened().iter().all(|operand| {
        matches!(operand, Operand::Integers(own) if own.bounds.signed_bits() <= NARROW_BITS)
    });
    let factors = Factors::new(cpu.isa, factors, tiling);
    let rows = match is_narrow {
        true => Rows::Unmade(Box::new(Narrow::new(Arc::new(factors), None))),
        false => Rows::Unmade(Box::new(factors)),
    };
    let table = Table::<L, 2>::new(&cpu.pool, rows, 1 << tiling.tile_bits(), &weights);

    Box::new(Products { table, scales, tiles_each })
}

impl<L: Lanes> Rounds for Products<L> {
    fn round(&mut self, challenge: Option<Scalar>, point: &[Scalar]) -> Result<RoundSums> {
        let wanted = if challenge.is_none() { Wanted::AtZeroAndOne } else { Wanted::AtZero };
        self.table.round(challenge, point, wanted)
    }

    fn finish(self: Box<Self>, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>> {
        let Self { table, scales, tiles_each } = *self;
        let mut columns = table.finish(challenge, ONE)?;
        for (side, column) in columns.iter_mut().enumerate() {
            column.truncate(scales.len() * tiles_each);
            for (ends, scales) in column.chunks_mut(tiles_each).zip(&scales) {
                ends.iter_mut().for_each(|end| *end *= scales[side]);
            }
        }
        Ok(columns.into())
    }
}
