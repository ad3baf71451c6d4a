//! The CPU back end, on rayon's threads.

mod adder;
mod buckets;
mod kernels;
mod membership;
mod msm;
mod multiples;
mod ntt;
mod packed;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use ark_ec::short_weierstrass::{Affine, Projective};

pub use kernels::{FieldKernels, GroupKernels};

use crate::{Backend, Group, Matrices, Result, Scalar, Scale, parallel};

#[derive(Clone, Copy, Debug)]
pub struct Cpu(Instructions);

/// A `Cpu` names only those that the processor was seen to have.
#[derive(Clone, Copy, Debug)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Ifma,
}

impl Cpu {
    /// With each arithmetic that this processor has, from the plainest to the fastest.
    pub fn all() -> Vec<Self> {
        let sets = [
            Some(Instructions::Portable),
            #[cfg(target_arch = "x86_64")]
            packed::avx2::is_detected().then_some(Instructions::Avx2),
            #[cfg(target_arch = "x86_64")]
            packed::ifma::is_detected().then_some(Instructions::Ifma),
        ];
        sets.into_iter().flatten().map(Self).collect()
    }

    /// With the fastest.
    pub fn detect() -> Self {
        Self::all().pop().expect("every processor has the portable one")
    }

    /// With the arithmetic that every processor has.
    pub fn portable() -> Self {
        Self(Instructions::Portable)
    }

    /// Each scalar times the group's generator.
    pub fn multiples<G: Group>(self, scalars: &[G::ScalarField]) -> Vec<Affine<G>> {
        multiples::of_generator(self, scalars)
    }
}

impl Backend for Cpu {
    /// With the first one's scalar.
    type Bases<G: Group> = (Vec<Affine<G>>, usize);
    type Matrices<F: Scalar> = Matrices<F>;
    type Vector<F: Scalar> = Vec<F>;
    type Integers<'a, F: Scalar> = Cow<'a, [F::BigInt]>;

    fn bases<G: Group>(&self, points: Vec<Affine<G>>, first: usize) -> Result<Self::Bases<G>> {
        Ok((points, first))
    }

    fn matrices<F: Scalar>(&self, matrices: Matrices<F>) -> Result<Matrices<F>> {
        Ok(matrices)
    }

    fn integers<'a, F: Scalar>(&self, integers: &'a [F::BigInt]) -> Result<Self::Integers<'a, F>> {
        Ok(integers.into())
    }

    fn msm<G: Group>(
        &self,
        (points, first): &Self::Bases<G>,
        scalars: &Self::Integers<'_, G::ScalarField>,
    ) -> Result<Projective<G>> {
        Ok(G::msm_on(*self, points, &scalars[*first..][..points.len()]))
    }

    fn sides<F: Scalar>(
        &self,
        matrices: &Matrices<F>,
        witness: Self::Integers<'_, F>,
    ) -> Result<[Vec<F>; 3]> {
        Ok(matrices.sides(&witness))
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

    fn to_integers<F: Scalar>(&self, vector: Vec<F>) -> Result<Self::Integers<'static, F>> {
        Ok(parallel::map(vector.len(), |at| vector[at].into_bigint()).into())
    }
}
