//! A fraction tree: the device keeps the levels within tiles, and the host those above them.

use rayon::prelude::*;
use sworn_backend::{Algebra, LeafColumn};
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::{Skeleton, SparseTables, Sumcheck};
use crate::{PARALLEL_LEN, Result};

const NO_FRACTION: [Scalar; 2] = [ZERO, ONE];
/// The host ends a sumcheck on fewer nodes before a GPU would.
const LEAST_UPLOADED_PARENTS: usize = 512;

pub(crate) struct FractionTree<B: Algebra> {
    skeleton: Skeleton,
    /// The levels that are left above the device's, the tiles' sums first.
    levels: Vec<Vec<[Scalar; 2]>>,
    tiles: B::Tree,
    /// The lower half of the last level, where its sumcheck ended.
    lower_half: [Scalar; 2],
}

impl<B: Algebra> FractionTree<B> {
    /// Returns the root's p and q too.
    pub fn new(
        backend: &B,
        columns: &[LeafColumn<B>],
        beta: Scalar,
        skeleton: Skeleton,
    ) -> Result<(Self, [Scalar; 2])> {
        let (tiles, mut level) = backend.fraction_tree(columns, beta)?;
        let mut levels = Vec::new();
        for parents in skeleton.levels() {
            let above = parents.par_iter().with_min_len(PARALLEL_LEN).map(|children| {
                let [[p0, q0], [p1, q1]] = children.of(&level, NO_FRACTION);
                [p0 * q1 + p1 * q0, q0 * q1]
            });
            let above = above.collect();
            levels.push(std::mem::replace(&mut level, above));
        }
        Ok((Self { skeleton, levels, tiles, lower_half: NO_FRACTION }, level[0]))
    }

    /// The next sumcheck's first variable picks a half of this level, so these give it h(0).
    pub fn end_level(&mut self, ends: &[Scalar]) {
        self.lower_half = [ends[0], ends[2]];
    }

    /// The sumcheck that takes a claim at `z` down to the next level.
    pub fn descend(
        &mut self,
        backend: &B,
        z: &[Scalar],
        lambda: Scalar,
        claim: Scalar,
    ) -> Result<Sumcheck<B>> {
        let columns = |[[p0, q0], [p1, q1]]: [[Scalar; 2]; 2]| [p0, q1, q0, p1 + lambda * q1];
        let missing = columns([NO_FRACTION; 2]).to_vec();
        let Some(level) = self.levels.pop() else {
            let across = &z[z.len() - self.skeleton.levels().len()..];
            let across = SparseTables::new(self.skeleton.clone(), across, missing);
            let tiles = backend.next_level(&mut self.tiles, lambda, across.tile_weights())?;
            let [p, q] = self.lower_half;
            return Sumcheck::new(z, claim, Some(tiles), across).knowing(backend, p + lambda * q);
        };
        let parents = self.skeleton.levels()[self.levels.len()].iter();
        let siblings = Vec::from_iter(parents.map(|children| children.of(&level, NO_FRACTION)));
        let above = self.skeleton.above(self.levels.len() + 1);
        let is_long = siblings.len() >= LEAST_UPLOADED_PARENTS;
        let mut across =
            SparseTables::new(if is_long { above.with_groups() } else { above }, z, missing);
        if across.regrouping().is_some()
            && let Some(tiles) = backend.upload_level(&siblings, lambda, across.tile_weights())?
        {
            return Ok(Sumcheck::new(z, claim, Some(tiles), across));
        }
        let rows: Vec<_> =
            siblings.into_par_iter().with_min_len(PARALLEL_LEN).map(columns).collect();
        across.fill((0..4).map(|column| rows.iter().map(|row| row[column]).collect()).collect());
        Ok(Sumcheck::new(z, claim, None, across))
    }
}
