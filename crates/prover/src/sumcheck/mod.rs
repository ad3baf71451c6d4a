//! The prover's side of a sumcheck. The device folds whole tiles, and then groups of them if
//! there are many. The host finishes across what is left.

mod skeleton;
mod sparse;
mod tree;

use ark_ff::batch_inversion;
pub(crate) use skeleton::Skeleton;
use sparse::SparseTables;
use sworn_backend::{Algebra, Operand, RoundSums};
use sworn_math::field::{ONE, ZERO};
use sworn_math::{Scalar, Tiling, variables_for};
use sworn_verifier::plan::Cube;
pub(crate) use tree::FractionTree;

use crate::Result;

/// Proves Σ_x eq(z, x) · Σ_k A_k(x)·B_k(x).
pub(crate) struct Sumcheck<B: Algebra> {
    z: Vec<Scalar>,
    z_inverses: Vec<Scalar>,
    /// How many of the variables are within a tile, or within a group once tiles are regrouped.
    tile_bits: usize,
    round: usize,
    /// The last round's polynomial, or before the first round the constant claim.
    polynomial: [Scalar; 3],
    /// The first round's sums, if they were computed ahead.
    ahead: Option<RoundSums>,
    tiles: Option<B::Tables>,
    across: SparseTables,
}

impl<B: Algebra> Sumcheck<B> {
    fn new(z: &[Scalar], claim: Scalar, tiles: Option<B::Tables>, across: SparseTables) -> Self {
        let mut z_inverses = z.to_vec();
        batch_inversion(&mut z_inverses);
        let (tile_bits, polynomial) = (z.len() - across.variables(), [claim, ZERO, ZERO]);
        Self {
            z: z.to_vec(),
            z_inverses,
            tile_bits,
            round: 0,
            polynomial,
            ahead: None,
            tiles,
            across,
        }
    }

    /// A product of two stacked tensors, with one pair of factors for each copy.
    pub fn product(
        backend: &B,
        factors: &[[Operand<B>; 2]],
        cube: &Cube,
        z: &[Scalar],
    ) -> Result<Self> {
        let across = &z[cube.tiling.tile_bits()..];
        let skeleton = Skeleton::new(places(cube), across.len());
        Self::start(
            backend,
            factors,
            &cube.tiling,
            z,
            SparseTables::new(skeleton, across, vec![ZERO; 2]),
        )
    }

    /// A sum of products of vectors. Each is one tile, and their sum has no variables of its own.
    pub fn products(
        backend: &B,
        factors: &[[Operand<B>; 2]],
        tiling: &Tiling,
        z: &[Scalar],
    ) -> Result<Self> {
        Self::start(backend, factors, tiling, z, SparseTables::plain_sum(factors.len()))
    }

    fn start(
        backend: &B,
        factors: &[[Operand<B>; 2]],
        tiling: &Tiling,
        z: &[Scalar],
        across: SparseTables,
    ) -> Result<Self> {
        let tiles = backend.product_tables(factors, tiling, across.tile_weights())?;
        let mut sumcheck = Self::new(z, ZERO, Some(tiles), across);
        sumcheck.polynomial[0] = if sumcheck.tile_bits == 0 {
            sumcheck.fold_across(backend, None)?;
            sumcheck.across.sum()
        } else {
            let sums = sumcheck.sums(backend, None)?;
            sumcheck.ahead = Some(sums);
            let at_one = sums.at_one.expect("a product's first round gives h(1)");
            sums.at_zero * (ONE - z[0]) + at_one * z[0]
        };
        Ok(sumcheck)
    }

    /// Spares the device half of the first round, whose h(0) is known.
    fn knowing(mut self, backend: &B, at_zero: Scalar) -> Result<Self> {
        let point = self.point();
        if let Some(tiles) = self.tiles.as_mut().filter(|_| self.tile_bits > 0) {
            let quadratic = backend.first_quadratic(tiles, &point)?;
            self.ahead = Some(RoundSums { at_zero, at_one: None, quadratic });
        }
        Ok(self)
    }

    /// The sum, before the first round.
    pub fn value(&self) -> Scalar {
        self.polynomial[0]
    }

    /// The next round's coefficients of X and X².
    pub fn round(&mut self, backend: &B, challenge: Option<Scalar>) -> Result<[Scalar; 2]> {
        let [constant, linear, quadratic] = self.polynomial;
        let claim = challenge.map_or(constant, |r| constant + r * (linear + r * quadratic));
        let RoundSums { at_zero, quadratic, .. } = match self.ahead.take() {
            Some(sums) => sums,
            None => self.sums(backend, challenge)?,
        };
        let linear = (claim - at_zero) * self.z_inverses[self.round] - quadratic;
        self.polynomial = [at_zero, linear, quadratic];
        self.round += 1;
        Ok([linear, quadratic])
    }

    /// Each column's value, once the last challenge is known.
    pub fn ends(mut self, backend: &B, challenge: Option<Scalar>) -> Result<Vec<Scalar>> {
        self.fold_across(backend, challenge)?;
        Ok(self.across.ends())
    }

    fn sums(&mut self, backend: &B, mut challenge: Option<Scalar>) -> Result<RoundSums> {
        if let Some(tiles) = self.tiles.as_mut().filter(|_| self.round == self.tile_bits)
            && let Some(regrouping) = self.across.regrouping()
            && backend.regroup(tiles, challenge, &regrouping)?
        {
            self.tile_bits += self.across.regroup();
            challenge = None;
        }
        let point = self.point();
        let Some(tiles) = self.tiles.as_mut().filter(|_| self.round < self.tile_bits) else {
            self.fold_across(backend, challenge)?;
            return Ok(self.across.round());
        };
        let mut sums = backend.round(tiles, challenge, &point)?;
        sums.at_zero += self.across.sum_of_missing();
        Ok(sums)
    }

    /// The coordinates of the bits under this round's in a tile, the lowest first.
    fn point(&self) -> Vec<Scalar> {
        self.z[..self.tile_bits].iter().skip(self.round + 1).rev().copied().collect()
    }

    /// Applies a challenge once no variable within a tile is left.
    fn fold_across(&mut self, backend: &B, challenge: Option<Scalar>) -> Result<()> {
        match (self.tiles.take(), challenge) {
            (Some(tiles), _) => self.across.fill(backend.finish(tiles, challenge)?),
            (None, Some(challenge)) => self.across.fold(challenge),
            (None, None) => {}
        }
        Ok(())
    }
}

/// The place of each tile of each copy. They rise.
pub(crate) fn places(cube: &Cube) -> Vec<usize> {
    let axes = || cube.tiling.shape.dims.iter().zip(&cube.tiling.bits);
    let origins: Vec<_> = cube.tiling.origins().collect();
    let place = |copy: usize, origin: &[usize]| {
        axes().zip(origin).fold(copy, |place, ((dim, bits), at)| {
            place << variables_for(dim.len).saturating_sub(*bits) | at >> bits
        })
    };
    (0..cube.copies)
        .flat_map(|copy| origins.iter().map(move |origin| place(copy, origin)))
        .collect()
}
