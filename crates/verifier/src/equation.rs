//! What is left of a segment once its messages are read: two things that must be zero.

use curve25519_dalek::RistrettoPoint;
use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::traits::{IsIdentity, VartimeMultiscalarMul};
use indexmap::IndexMap;
use rayon::prelude::*;
use sworn_math::field::{self, PARALLEL_LEN, ZERO};
use sworn_math::{Encoding, Scalar};

use crate::plan::Committed;
use crate::{Rejection, buckets, generators};

const IS_BY_BUCKETS: bool = cfg!(target_arch = "wasm32");

#[derive(Default)]
#[must_use = "a proof is not verified until its equation is checked"]
pub struct Equation {
    /// The inner product's error.
    pub(crate) residual: Scalar,
    /// The group's side is Σ `generators[i]`·G_i + `blinding`·H + Σ scalar·element,
    /// with the rows of `tensors` among the elements.
    pub(crate) generators: Vec<Scalar>,
    pub(crate) blinding: Scalar,
    pub(crate) elements: Vec<(Scalar, Encoding)>,
    /// The scalar of each row. Segments that open the same tensor then share its elements.
    pub(crate) tensors: IndexMap<Committed, Vec<Scalar>>,
}

impl Equation {
    pub(crate) fn scaled(mut self, factor: Scalar) -> Self {
        let elements = self.elements.par_iter_mut().map(|(scalar, _)| scalar);
        let long = self.generators.par_iter_mut().chain(elements).with_min_len(PARALLEL_LEN);
        long.for_each(|scalar| *scalar *= factor);
        let tensors = Vec::from_iter(self.tensors.values_mut()).into_par_iter();
        tensors.flatten_iter().for_each(|scalar| *scalar *= factor);
        self.residual *= factor;
        self.blinding *= factor;
        self
    }

    pub(crate) fn plus(mut self, mut other: Self) -> Self {
        self.residual += other.residual;
        self.blinding += other.blinding;
        if self.generators.len() < other.generators.len() {
            std::mem::swap(&mut self.generators, &mut other.generators);
        }
        self.generators.iter_mut().zip(other.generators).for_each(|(sum, scalar)| *sum += scalar);
        self.elements.extend(other.elements);
        for (name, scalars) in other.tensors {
            let sums = self.tensors.entry(name).or_insert_with(|| vec![ZERO; scalars.len()]);
            sums.iter_mut().zip(scalars).for_each(|(sum, scalar)| *sum += scalar);
        }
        self
    }

    /// Puts in the rows of those tensors that `rows_of` knows.
    pub fn with_rows<'r>(mut self, rows_of: impl Fn(Committed) -> Option<&'r [Encoding]>) -> Self {
        self.tensors.retain(|name, scalars| {
            let Some(rows) = rows_of(*name) else { return true };
            assert_eq!(rows.len(), scalars.len(), "a tensor is opened as it was committed");
            self.elements.extend(scalars.iter().copied().zip(rows.iter().copied()));
            false
        });
        self
    }

    pub fn check(self) -> Result<(), Rejection> {
        if self.residual != ZERO {
            return Err(Rejection::Relations);
        }
        if self.group_side()?.is_identity() { Ok(()) } else { Err(Rejection::Openings) }
    }

    pub(crate) fn group_side(self) -> Result<RistrettoPoint, Rejection> {
        assert!(self.tensors.is_empty(), "every tensor's rows have been put in");
        let of_rows = self.elements.par_chunks(chunk_len(self.elements.len())).map(|terms| {
            let elements =
                terms.iter().map(|(_, element)| CompressedRistretto(*element).decompress());
            let scalars: Vec<_> = terms.iter().map(|(scalar, _)| *scalar).collect();
            Some(multiply(&scalars, &elements.collect::<Option<Vec<_>>>()?))
        });
        let len = chunk_len(self.generators.len());
        let of_generators = self.generators.par_chunks(len).enumerate().map(|(chunk, scalars)| {
            let elements: Vec<_> =
                (chunk * len..).take(scalars.len()).map(generators::at).collect();
            Some(multiply(scalars, &elements))
        });
        let sum: Option<RistrettoPoint> = of_rows.chain(of_generators).with_max_len(1).sum();
        Ok(sum.ok_or(Rejection::NotInGroup)?
            + multiply(&[self.blinding], &[generators::blinding()]))
    }
}

/// A decoded element takes five times its bytes, so only a chunk for each thread exists at once.
fn chunk_len(elements: usize) -> usize {
    let most = if IS_BY_BUCKETS { buckets::CHUNK_LEN } else { 1 << 13 };
    elements.div_ceil(rayon::current_num_threads()).clamp(1, most)
}

pub(crate) fn multiply(scalars: &[Scalar], elements: &[RistrettoPoint]) -> RistrettoPoint {
    if IS_BY_BUCKETS {
        return buckets::multiply(scalars, elements);
    }
    let convert = |scalar| curve25519_dalek::Scalar::from_bytes_mod_order(field::to_bytes(scalar));
    RistrettoPoint::vartime_multiscalar_mul(scalars.iter().copied().map(convert), elements)
}
