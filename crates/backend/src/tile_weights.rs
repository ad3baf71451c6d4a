//! The weights of a sumcheck's tiles, in two short factors.

use std::sync::Arc;

use rayon::prelude::*;
use sworn_math::Scalar;
use sworn_math::field::{ONE, PARALLEL_LEN, ZERO};
use sworn_math::multilinear::{eq_table, running_sums};

/// A tile's weight is the entry at its place in the outer product of two vectors. A GPU multiplies
/// them itself, since a tree has new weights for thousands of tiles at each level.
pub struct TileWeights {
    places: Arc<[usize]>,
    outer: Vec<Scalar>,
    /// Its length is a power of two.
    inner: Vec<Scalar>,
}

impl TileWeights {
    /// eq(`point`, place) for each of the places.
    pub fn of_places(places: Arc<[usize]>, point: &[Scalar]) -> Self {
        let (low, high) = point.split_at(point.len() / 2);
        let [inner, outer] = [low, high].map(|half| eq_table(half, 1 << half.len()));
        Self { places, outer, inner }
    }

    pub fn listed(weights: &[Scalar]) -> Self {
        Self { places: (0..weights.len()).collect(), outer: weights.to_vec(), inner: vec![ONE] }
    }

    pub fn places(&self) -> &[usize] {
        &self.places
    }

    /// The outer one and the inner one.
    pub fn factors(&self) -> [&[Scalar]; 2] {
        [&self.outer, &self.inner]
    }

    pub fn to_vec(&self) -> Vec<Scalar> {
        let weight = |place: &usize| {
            let (outer, inner) = self.split(*place);
            self.outer[outer] * self.inner[inner]
        };
        self.places.par_iter().with_min_len(PARALLEL_LEN).map(weight).collect()
    }

    /// With one product for each run of places.
    pub fn sum(&self) -> Scalar {
        let before = running_sums([&[ZERO], &self.inner[..]].concat());
        let runs = self.places.chunk_by(|last, next| last + 1 == *next && self.split(*next).1 > 0);
        let of_run = |run: &[usize]| {
            let (outer, first) = self.split(run[0]);
            self.outer[outer] * (before[first + run.len()] - before[first])
        };
        runs.map(of_run).sum()
    }

    fn split(&self, place: usize) -> (usize, usize) {
        (place >> self.inner.len().trailing_zeros(), place & (self.inner.len() - 1))
    }
}

#[cfg(test)]
mod tests {
    use sworn_math::field::powers;
    use sworn_math::multilinear::eq_at;

    use super::*;

    #[test]
    fn the_weights_and_their_sum_are_those_of_single_places() {
        for variables in 0..8 {
            let point: Vec<_> = powers(Scalar::from(3)).skip(1).take(variables).collect();
            let places: Arc<[_]> = (0..1 << variables).filter(|at| at % 23 % 11 < 9).collect();
            let expected: Vec<_> = places.iter().map(|place| eq_at(&point, *place)).collect();
            for weights in [TileWeights::of_places(places, &point), TileWeights::listed(&expected)]
            {
                assert_eq!(weights.to_vec(), expected);
                assert_eq!(weights.sum(), expected.iter().sum());
            }
        }
    }
}
