//! Sumcheck tables with one entry for each tile that exists, and a constant everywhere else.

use rayon::prelude::*;
use sworn_backend::{Regrouping, RoundSums, TileWeights};
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::skeleton::{Skeleton, Weights};
use crate::PARALLEL_LEN;

pub(super) struct SparseTables {
    skeleton: Skeleton,
    /// From the root down to the tiles' parents. Those under groups are left out until a round needs
    /// them, which none does after a regrouping.
    weights: Vec<Weights>,
    /// Of the tiles that it started with.
    tile_weights: TileWeights,
    /// The sum over the places with no tile.
    missing_weight: Scalar,
    z: Vec<Scalar>,
    columns: Vec<Vec<Scalar>>,
    /// Each column's value where there is no tile.
    missing: Vec<Scalar>,
}

impl SparseTables {
    /// The columns come later, through [`fill`](Self::fill).
    pub fn new(skeleton: Skeleton, z: &[Scalar], missing: Vec<Scalar>) -> Self {
        let mut weights = vec![Weights { nodes: vec![ONE], missing: ZERO }];
        let height = skeleton.groups().map_or(z.len().min(1), |groups| groups.bits);
        skeleton.extend_weights(&mut weights, z, height);
        let tile_weights = skeleton.tile_weights(z);
        let (missing_weight, z) = (ONE - tile_weights.sum(), z.to_vec());
        Self { skeleton, weights, tile_weights, missing_weight, z, columns: vec![], missing }
    }

    /// Tiles that are only added up.
    pub fn plain_sum(tiles: usize) -> Self {
        let tile_weights = TileWeights::listed(&vec![ONE; tiles]);
        Self { tile_weights, ..Self::new(Skeleton::new(vec![0], 0), &[], vec![]) }
    }

    pub fn variables(&self) -> usize {
        self.skeleton.levels().len()
    }

    pub fn tile_weights(&self) -> &TileWeights {
        &self.tile_weights
    }

    /// What the places with no tile add to each round within the tiles.
    pub fn sum_of_missing(&self) -> Scalar {
        self.missing_under(self.missing_weight)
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
        self.missing_weight = self.weights[self.variables()].missing;
        bits
    }

    pub fn fill(&mut self, columns: Vec<Vec<Scalar>>) {
        if self.weights.len() < self.variables() {
            self.skeleton.extend_weights(&mut self.weights, &self.z, 1);
        }
        self.columns = columns;
    }

    /// Before any round or regrouping.
    pub fn sum(&self) -> Scalar {
        let summand = |at: usize| -> Scalar {
            self.columns.as_chunks().0.iter().map(|[a, b]| a[at] * b[at]).sum()
        };
        let weights = self.tile_weights.to_vec().into_iter().enumerate();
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
        RoundSums {
            at_zero: at_zero + self.missing_under(weights.missing),
            at_one: None,
            quadratic,
        }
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
    }

    pub fn ends(&self) -> Vec<Scalar> {
        self.columns.iter().map(|column| column[0]).collect()
    }

    fn missing_under(&self, weight: Scalar) -> Scalar {
        let summand: Scalar = self.missing.as_chunks().0.iter().map(|[a, b]| *a * b).sum();
        summand * weight
    }
}
