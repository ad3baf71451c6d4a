//! Sumcheck tables with one entry for each tile that exists, and a constant everywhere else.

use rayon::prelude::*;
use sworn_backend::{Regrouping, RoundSums};
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::skeleton::{Skeleton, Weights};
use crate::PARALLEL_LEN;

pub(super) struct SparseTables {
    skeleton: Skeleton,
    /// For each level that is left, the current one last. Those between groups and their tiles are
    /// left out until a round needs them, which none does after a regrouping.
    weights: Vec<Weights>,
    z: Vec<Scalar>,
    columns: Vec<Vec<Scalar>>,
    /// Each column's value where there is no tile.
    missing: Vec<Scalar>,
}

impl SparseTables {
    /// The columns come later, through [`fill`](Self::fill).
    pub fn new(skeleton: Skeleton, z: &[Scalar], missing: Vec<Scalar>) -> Self {
        let (mut weights, groups) =
            (vec![Weights { nodes: vec![ONE], missing: ZERO }], skeleton.groups());
        skeleton.extend_weights(&mut weights, z, groups.map_or(0, |groups| groups.bits));
        weights.extend(groups.map(|groups| groups.weights_of_tiles(z)));
        Self { weights, z: z.to_vec(), skeleton, columns: vec![], missing }
    }

    /// Tiles that are only added up.
    pub fn plain_sum(tiles: usize) -> Self {
        let weights = vec![Weights { nodes: vec![ONE; tiles], missing: ZERO }];
        Self { weights, ..Self::new(Skeleton::default(), &[], vec![]) }
    }

    pub fn variables(&self) -> usize {
        self.skeleton.levels().len()
    }

    fn current(&self) -> &Weights {
        &self.weights[self.weights.len() - 1]
    }

    pub fn weights(&self) -> &[Scalar] {
        &self.current().nodes
    }

    /// What the places with no tile add to each round within the tiles.
    pub fn sum_of_missing(&self) -> Scalar {
        self.missing_under(self.current())
    }

    /// How a device may take the first rounds across tiles, if there are enough of them.
    pub fn regrouping(&self) -> Option<Regrouping<'_>> {
        let groups = self.skeleton.groups()?;
        let tile_weights = &self.weights[self.variables() - groups.bits].nodes;
        Some(Regrouping { sources: &groups.sources, missing: &self.missing, tile_weights })
    }

    /// Takes the groups for tiles from now on. Returns how many variables each has.
    pub fn regroup(&mut self) -> usize {
        let bits = self.skeleton.groups().expect("a regrouping was offered").bits;
        self.skeleton = self.skeleton.above(bits);
        self.weights.pop();
        bits
    }

    pub fn fill(&mut self, columns: Vec<Vec<Scalar>>) {
        if self.weights.len() <= self.variables() {
            let of_tiles = self.weights.pop();
            self.skeleton.extend_weights(&mut self.weights, &self.z, 1);
            self.weights.extend(of_tiles);
        }
        self.columns = columns;
    }

    pub fn sum(&self) -> Scalar {
        let summand = |at: usize| -> Scalar {
            self.columns.as_chunks().0.iter().map(|[a, b]| a[at] * b[at]).sum()
        };
        let weights = self.weights().iter().enumerate();
        self.sum_of_missing() + weights.map(|(at, weight)| summand(at) * weight).sum::<Scalar>()
    }

    pub fn round(&self) -> RoundSums {
        let weights = &self.weights[self.variables() - 1];
        let parents =
            self.skeleton.levels()[0].par_iter().zip(&weights.nodes).with_min_len(PARALLEL_LEN);
        let sums = parents.map(|(children, weight)| {
            let (mut at_zero, mut quadratic) = (ZERO, ZERO);
            for ([a, b], missing) in self.columns.as_chunks().0.iter().zip(self.missing.chunks(2)) {
                let ([a0, a1], [b0, b1]) = (children.of(a, missing[0]), children.of(b, missing[1]));
                at_zero += a0 * b0;
                quadratic += (a1 - a0) * (b1 - b0);
            }
            (at_zero * weight, quadratic * weight)
        });
        let (at_zero, quadratic) = sums.reduce(|| (ZERO, ZERO), |a, b| (a.0 + b.0, a.1 + b.1));
        RoundSums { at_zero: at_zero + self.missing_under(weights), at_one: None, quadratic }
    }

    pub fn fold(&mut self, challenge: Scalar) {
        let level = &self.skeleton.levels()[0];
        let columns = self.columns.par_iter_mut().zip(&self.missing);
        columns.with_min_len((3 * PARALLEL_LEN / level.len()).max(1)).for_each(
            |(column, missing)| {
                let parents = level.par_iter().with_min_len(2 * PARALLEL_LEN).map(|children| {
                    let [lower, upper] = children.of(column, *missing);
                    lower + challenge * (upper - lower)
                });
                *column = parents.collect();
            },
        );
        self.skeleton = self.skeleton.above(1);
        self.weights.pop();
    }

    pub fn ends(&self) -> Vec<Scalar> {
        self.columns.iter().map(|column| column[0]).collect()
    }

    fn missing_under(&self, weights: &Weights) -> Scalar {
        let summand: Scalar = self.missing.as_chunks().0.iter().map(|[a, b]| *a * b).sum();
        summand * weights.missing
    }
}
