//! A fraction tree, which hands out its levels.
//!
//! Most rows of a function's table are never looked up. In a tile of such rows every p is zero, so
//! the summand is λ·q_0·q_1, which takes half the columns. Those tiles have levels of their own.

use std::sync::Arc;

use ark_ff::Field;
use sworn_backend::{LeafColumn, Result, RoundSums};
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::Rounds;
use super::keys::Keys;
use super::leaves::LeafRounds;
use super::levels::{self, Level};
use super::round::Wanted;
use super::table::Table;
use crate::Cpu;
use crate::pool::Pool;
use crate::simd::Lanes;

/// A tree, whatever its lanes.
pub trait Levels {
    fn next(&mut self, lambda: Scalar, tile_weights: &[Scalar]) -> Result<Box<dyn Rounds>>;
}

struct Tree<L: Lanes> {
    pool: Pool,
    keys: Arc<Keys<L>>,
    /// The levels above the leaves that are left, the lowest first. None if no group has them.
    used: Vec<Level<L, 4>>,
    unused: Vec<Level<L, 2>>,
}

/// Each tile's `[p, q]`.
type Roots = Vec<[Scalar; 2]>;

pub fn fraction_tree<L: Lanes>(
    cpu: &Cpu,
    columns: &[LeafColumn<Cpu>],
    beta: Scalar,
) -> Result<(Box<dyn Levels>, Roots)> {
    let keys = Arc::new(Keys::<L>::new(cpu, columns, beta)?);
    let (mut roots, [used, unused]) = (vec![[ZERO; 2]; keys.tiles.len()], keys.groups_by_use());
    let used = levels::build(&cpu.pool, &keys, used, &mut roots)?;
    let unused = levels::build(&cpu.pool, &keys, unused, &mut roots)?;
    Ok((Box::new(Tree { pool: cpu.pool.clone(), keys, used, unused }), roots))
}

impl<L: Lanes> Levels for Tree<L> {
    fn next(&mut self, lambda: Scalar, tile_weights: &[Scalar]) -> Result<Box<dyn Rounds>> {
        let (keys, pool) = (Arc::clone(&self.keys), &self.pool);
        let weights: Vec<_> = keys.tiles.iter().map(|tile| tile_weights[tile.number]).collect();
        let (used, unused) = (self.used.pop(), self.unused.pop());
        let scale = used.as_ref().map(|own| own.scale).or(unused.as_ref().map(|own| own.scale));
        let Some(scale) = scale else {
            return Ok(Box::new(LeafRounds::<L>::new(pool, keys, lambda, &weights)?));
        };
        let first_unused = weights.len().min(keys.groups_by_use()[1].start * L::WIDTH);
        let (of_used, of_unused) = weights.split_at(first_unused);
        let mut used = used.map(|own| Table::new(pool, own.rows, own.len, of_used));
        used.iter_mut().for_each(|table| table.lambda = Some(lambda));
        let unused = unused.map(|own| Table::new(pool, own.rows, own.len, of_unused));
        Ok(Box::new(LevelRounds { keys, used, unused, lambda, scale }))
    }
}

struct LevelRounds<L: Lanes> {
    keys: Arc<Keys<L>>,
    used: Option<Table<L, 4>>,
    unused: Option<Table<L, 2>>,
    lambda: Scalar,
    scale: Scalar,
}

impl<L: Lanes> LevelRounds<L> {
    fn sums(
        &mut self,
        challenge: Option<Scalar>,
        point: &[Scalar],
        wanted: Wanted,
    ) -> Result<RoundSums> {
        let used = self.used.as_mut().map(|own| own.round(challenge, point, wanted));
        let unused = self.unused.as_mut().map(|own| own.round(challenge, point, wanted));
        let scale = self.scale.square();
        let mut total = RoundSums { at_zero: ZERO, at_one: None, quadratic: ZERO };
        for (sums, factor) in [(used, scale), (unused, scale * self.lambda)] {
            if let Some(sums) = sums.transpose()? {
                total.at_zero += sums.at_zero * factor;
                total.quadratic += sums.quadratic * factor;
            }
        }
        Ok(total)
    }
}

impl<L: Lanes> Rounds for LevelRounds<L> {
    fn round(&mut self, challenge: Option<Scalar>, point: &[Scalar]) -> Result<RoundSums> {
        self.sums(challenge, point, Wanted::AtZero)
    }

    fn first_quadratic(&mut self, point: &[Scalar]) -> Result<Scalar> {
        Ok(self.sums(None, point, Wanted::Nowhere)?.quadratic)
    }

    fn finish(self: Box<Self>, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>> {
        let used = self.used.map(|own| own.finish(challenge, self.scale));
        let mut columns = used.transpose()?.unwrap_or_default();
        if let Some(unused) = self.unused {
            let [q0, q1] = unused.finish(challenge, self.scale)?;
            let last = q1.iter().map(|q1| self.lambda * q1).collect();
            let more = [vec![ZERO; q0.len()], q1, q0, last];
            columns.iter_mut().zip(more).for_each(|(column, more)| column.extend(more));
        }
        let columns = columns.map(|lanes| {
            let mut column = vec![ZERO; self.keys.tiles.len()];
            self.keys.tiles.iter().zip(lanes).for_each(|(tile, end)| column[tile.number] = end);
            column
        });
        Ok(columns.into())
    }
}
