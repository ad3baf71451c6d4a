//! The sumcheck that ends at a fraction tree's leaves.
//!
//! With u = q + p/λ, the summand p_0·q_1 + q_0·p_1 + λ·q_0·q_1 is λ·u_0·u_1 − p_0·p_1/λ. Without
//! counts, p only marks a tile's padding, so tiles that are padded alike share the second product.
//! So do tiles whose counts are all zero. That leaves two columns a tile in place of four.

use std::collections::HashMap;
use std::sync::Arc;

use ark_ff::Field;
use sworn_backend::{Error, Result, RoundSums};
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::keys::Keys;
use super::round::Wanted;
use super::rows::Row;
use super::shifted::Shifted;
use super::table::{Rows, Table};
use super::{Rounds, Source};
use crate::field::{INTEGER_SCALE, Residue};
use crate::pool::Pool;
use crate::simd::Lanes;

pub struct LeafRounds<L: Lanes> {
    keys: Arc<Keys<L>>,
    lambda: Scalar,
    inverse: Scalar,
    shifted: Table<L, 2>,
    numerators: Table<L, 2>,
    /// For each tile, the one in `numerators` that has its p.
    numerator_of_tile: Vec<usize>,
}

/// Makes p_0 and p_1, as integers.
struct Numerators<L>(Keys<L>);

impl<L: Lanes> LeafRounds<L> {
    /// The weights are in the order of the lanes.
    pub fn new(
        pool: &Pool,
        keys: Arc<Keys<L>>,
        lambda: Scalar,
        weights: &[Scalar],
    ) -> Result<Self> {
        let inverse =
            lambda.inverse().ok_or_else(|| Error::Device("a challenge is zero".into()))?;
        let (mut known, mut tiles, mut shared_weights) = (HashMap::new(), Vec::new(), Vec::new());
        let numerator_of_tile = keys.tiles.iter().zip(weights).map(|(tile, weight)| {
            let column = &keys.columns[tile.column];
            let likeness = (!tile.is_unused).then(|| {
                (column.needs.has_counts.then_some(tile.number), column.outline(&tile.origin))
            });
            let numerator = *known.entry(likeness).or_insert_with(|| {
                tiles.push(tile.clone());
                shared_weights.push(ZERO);
                tiles.len() - 1
            });
            shared_weights[numerator] += weight;
            numerator
        });
        let numerator_of_tile = numerator_of_tile.collect();

        let shifted = Rows::Unmade(Box::new(Shifted::new(Arc::clone(&keys), inverse, None)));
        let numerators = Rows::Unmade(Box::new(Numerators(keys.with_tiles(pool, tiles)?)));
        Ok(Self {
            shifted: Table::new(pool, shifted, keys.pairs, weights),
            numerators: Table::new(pool, numerators, keys.pairs, &shared_weights),
            keys,
            lambda,
            inverse,
            numerator_of_tile,
        })
    }
}

impl<L: Lanes> Rounds for LeafRounds<L> {
    fn round(&mut self, challenge: Option<Scalar>, point: &[Scalar]) -> Result<RoundSums> {
        let u = self.shifted.round(challenge, point, Wanted::AtZero)?;
        let p = self.numerators.round(challenge, point, Wanted::AtZero)?;
        let join =
            |u: &Scalar, p: &Scalar| (self.lambda * u - self.inverse * p) * INTEGER_SCALE.square();
        let (at_zero, quadratic) = (join(&u.at_zero, &p.at_zero), join(&u.quadratic, &p.quadratic));
        Ok(RoundSums { at_zero, at_one: None, quadratic })
    }

    fn finish(self: Box<Self>, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>> {
        let [u0, u1] = self.shifted.finish(challenge, INTEGER_SCALE)?;
        let [p0, p1] = self.numerators.finish(challenge, INTEGER_SCALE)?;
        let shifts: Vec<_> =
            p0.iter().zip(&p1).map(|(p0, p1)| [self.inverse * p0, self.inverse * p1]).collect();
        let mut columns = vec![vec![ZERO; self.keys.tiles.len()]; 4];
        for (at, (tile, &shared)) in self.keys.tiles.iter().zip(&self.numerator_of_tile).enumerate()
        {
            let [shift0, shift1] = shifts[shared];
            let ends = [p0[shared], u1[at] - shift1, u0[at] - shift0, self.lambda * u1[at]];
            columns.iter_mut().zip(ends).for_each(|(column, end)| column[tile.number] = end);
        }
        Ok(columns)
    }
}

impl<L: Lanes> Source<L, 2> for Numerators<L> {
    fn fill(&self, group: usize, start: usize, rows: &mut [Row<L, 2>]) {
        let pairs = self.0.of_group(group);
        if pairs.needs.is_long {
            for (row, at) in rows.iter_mut().zip(start..) {
                *row = [0, 1].map(|side| self.0.of_long(group, |pair| pair(at)[side][0]));
            }
            return;
        }
        L::run(
            #[inline(always)]
            || {
                for (row, at) in rows.iter_mut().zip(start..) {
                    *row = [
                        Residue::signed(pairs.leaf(at, 0).p),
                        Residue::signed(pairs.leaf(at, 1).p),
                    ];
                }
            },
        );
    }
}
