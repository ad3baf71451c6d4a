//! The CPU back end, on rayon's threads.

mod adder;
mod buckets;
mod kernels;
mod msm;
mod multiples;
mod ntt;
mod packed;
#[cfg(test)]
mod tests;

use ark_ec::short_weierstrass::{Affine, Projective};

pub use kernels::{FieldKernels, GroupKernels};

use crate::{Backend, Group, Result, Scalar, Scale, parallel};

#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    /// True only if the processor was seen to have the instructions.
    has_ifma: bool,
}

impl Cpu {
    /// With the fastest arithmetic that this processor has.
    pub fn detect() -> Self {
        Self { has_ifma: packed::has_ifma() }
    }

    /// With the arithmetic that every processor has.
    pub fn portable() -> Self {
        Self { has_ifma: false }
    }

    /// Each scalar times the group's generator.
    pub fn multiples<G: Group>(self, scalars: &[G::ScalarField]) -> Vec<Affine<G>> {
        multiples::of_generator(self, scalars)
    }
}

impl Backend for Cpu {
    type Bases<G: Group> = Vec<Affine<G>>;
    type Vector<F: Scalar> = Vec<F>;
    type Integers<F: Scalar> = Vec<F::BigInt>;

    fn bases<G: Group>(&self, points: Vec<Affine<G>>) -> Result<Self::Bases<G>> {
        Ok(points)
    }

    fn integers<F: Scalar>(&self, integers: &[F::BigInt]) -> Result<Self::Integers<F>> {
        Ok(integers.to_vec())
    }

    fn msm<G: Group>(
        &self,
        bases: &Self::Bases<G>,
        scalars: &Self::Integers<G::ScalarField>,
        first: usize,
    ) -> Result<Projective<G>> {
        Ok(G::msm_on(*self, bases, &scalars[first..][..bases.len()]))
    }

    fn upload<F: Scalar>(&self, values: Vec<F>) -> Result<Vec<F>> {
        Ok(values)
    }

    fn download<F: Scalar>(&self, vector: Vec<F>) -> Result<Vec<F>> {
        Ok(vector)
    }

    fn transform<F: Scalar>(
        &self,
        vector: &mut Vec<F>,
        root: F,
        scale: Option<Scale<F>>,
    ) -> Result<()> {
        F::transform(*self, vector, root, scale);
        Ok(())
    }

    fn product_minus<F: Scalar>(&self, [a, b, c]: [Vec<F>; 3]) -> Result<Vec<F>> {
        Ok(parallel::map(a.len(), |at| a[at] * b[at] - c[at]))
    }

    fn to_integers<F: Scalar>(&self, vector: Vec<F>) -> Result<Self::Integers<F>> {
        Ok(parallel::map(vector.len(), |at| vector[at].into_bigint()))
    }
}
