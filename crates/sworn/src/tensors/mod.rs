//! Tensors of field elements on a device, and their contraction with a vector along any axis.
//!
//! ```
//! # fn main() -> sworn::Result<()> {
//! use sworn::Device;
//! use sworn::tensors::{KoalaBear, Tensor};
//!
//! let device = Device::cpu(); // Or Device::cuda()?
//! let matrix = Tensor::from_host(&KoalaBear::new_array([1, 2, 3, 4, 5, 6]), &[2, 3], &device)?;
//! let scalars = Tensor::from_host(&KoalaBear::new_array([1, 10, 100]), &[3], &device)?;
//!
//! let rows = matrix.dot_along_dim(&scalars, 1)?;
//! assert_eq!(rows.to_host()?, KoalaBear::new_array([321, 654]));
//! // This axis has two entries, so the third scalar is ignored.
//! let columns = matrix.dot_along_dim(&scalars, 0)?;
//! assert_eq!(columns.to_host()?, KoalaBear::new_array([41, 52, 63]));
//! # Ok(())
//! # }
//! ```
//!
//! | entries | scalars and result |
//! |---|---|
//! | [`KoalaBear`] | [`KoalaBear`] or [`KoalaBearExtension`] |
//! | [`KoalaBearExtension`] | [`KoalaBearExtension`] |
//! | `i64` or [`Scalar`] | [`Scalar`] |
//!
//! The last row is the prover's own partial evaluation. This evaluates a matrix's multilinear
//! extension at (3, 5):
//!
//! ```
//! # fn main() -> sworn::Result<()> {
//! use sworn::tensors::{Scalar, Tensor};
//!
//! let device = sworn::Device::cpu();
//! let at = |x: i64| Tensor::from_host(&[1 - x, x].map(Scalar::from), &[2], &device);
//! let matrix = Tensor::from_host(&[0_i64, 1, 10, 11], &[2, 2], &device)?;
//! let value = matrix.dot_along_dim(&at(3)?, 0)?.dot_along_dim(&at(5)?, 0)?;
//! assert_eq!(value.to_host()?, [Scalar::from(35)]);
//! # Ok(())
//! # }
//! ```
//!
//! The element types are those of Plonky3 0.8 and arkworks 0.6. Their traits are in [`p3_field`]
//! and [`ark_ff`], which are offered here in those versions.

mod element;
mod koala_bear;
mod proof_field;

use std::fmt;
use std::marker::PhantomData;

pub use ark_ff;
use element::{Array, is_same};
pub use element::{DotWith, Element};
pub use p3_field;
pub use p3_koala_bear::KoalaBear;

use crate::{Device, Error, Result};

/// KoalaBear's extension of degree 4, by X⁴ = 3.
pub type KoalaBearExtension = p3_field::extension::BinomialExtensionField<KoalaBear, 4>;

/// The proof's own field: the scalars of ristretto255, as `ark_curve25519::Fr`.
pub type Scalar = sworn_math::Scalar;

/// The most that a shape's lengths other than zero may multiply to.
const MOST_ENTRIES: u64 = 1 << 40;

/// Why a tensor cannot be made or contracted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum TensorError {
    #[error("the shape {0:?} is too large: its lengths other than 0 multiply to more than 2^40")]
    TooLarge(Vec<usize>),
    #[error("{found} values were given, and the shape {shape:?} has {expected}")]
    #[non_exhaustive]
    Length { shape: Vec<usize>, expected: usize, found: usize },
    #[error("a tensor of the shape {shape:?} has no axis {dim}; axes count from 0")]
    #[non_exhaustive]
    NoSuchAxis { shape: Vec<usize>, dim: usize },
    #[error("the scalars have the shape {0:?}; give them as a tensor with one axis")]
    NotAVector(Vec<usize>),
    #[error("axis {dim} has {len} entries, and there are only {found} scalars")]
    #[non_exhaustive]
    TooFewScalars { dim: usize, len: usize, found: usize },
    #[error("the tensor and the scalars are on different devices; use one `Device` for both")]
    OtherDevice,
}

/// Entries in row-major order, in the memory of a device.
pub struct Tensor<'d, T> {
    device: &'d Device,
    shape: Vec<usize>,
    /// An empty tensor has none.
    array: Option<Array>,
    element: PhantomData<fn() -> T>,
}

impl<'d, T: Element> Tensor<'d, T> {
    /// Copies the values to the device. A shape has any number of lengths, which may be zero.
    pub fn from_host(values: &[T], shape: &[usize], device: &'d Device) -> Result<Self> {
        let mut lens = shape.iter().map(|len| *len.max(&1));
        if lens.try_fold(1, usize::checked_mul).is_none_or(|all| all as u64 > MOST_ENTRIES) {
            return Err(TensorError::TooLarge(shape.into()).into());
        }
        let (expected, found) = (shape.iter().product(), values.len());
        if found != expected {
            return Err(TensorError::Length { shape: shape.into(), expected, found }.into());
        }
        let array = (found > 0).then(|| T::store(device, values));
        Self::new(device, shape.into(), array)
    }

    fn new(
        device: &'d Device,
        shape: Vec<usize>,
        array: Option<sworn_backend::Result<Array>>,
    ) -> Result<Self> {
        let array = array.transpose().map_err(Error::prover)?;
        Ok(Self { device, shape, array, element: PhantomData })
    }

    /// Waits for the device, and copies the entries from it.
    pub fn to_host(&self) -> Result<Vec<T>> {
        let Some(array) = &self.array else { return Ok(Vec::new()) };
        T::read(self.device, array).map_err(Error::prover)
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Σ_k `scalars[k]` · slice k along the axis `dim`. The result has the other axes.
    ///
    /// Scalars past the axis's length are ignored, and an empty axis sums to zero. For KoalaBear on
    /// a GPU, it returns once the work is queued.
    pub fn dot_along_dim<S: Element>(
        &self,
        scalars: &Tensor<'_, S>,
        dim: usize,
    ) -> Result<Tensor<'d, S>>
    where
        T: DotWith<S>,
    {
        let Some(&len) = self.shape.get(dim) else {
            return Err(TensorError::NoSuchAxis { shape: self.shape.clone(), dim }.into());
        };
        let [found] = scalars.shape[..] else {
            return Err(TensorError::NotAVector(scalars.shape.clone()).into());
        };
        if found < len {
            return Err(TensorError::TooFewScalars { dim, len, found }.into());
        }
        if !is_same(self.device, scalars.device) {
            return Err(TensorError::OtherDevice.into());
        }
        let sides = [&self.shape[..dim], &self.shape[dim + 1..]];
        let ([outer, inner], shape) = (sides.map(|lens| lens.iter().product()), sides.concat());
        let Some((entries, scalars)) = self.array.as_ref().zip(scalars.array.as_ref()) else {
            let zeros = element::zeros(outer * inner).map_err(Error::prover)?;
            return Tensor::from_host(&zeros, &shape, self.device);
        };
        let sums = T::dot(self.device, entries, [outer, len, inner], scalars);
        Tensor::new(self.device, shape, Some(sums))
    }
}

impl<T> fmt::Debug for Tensor<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Tensor").field("shape", &self.shape).finish_non_exhaustive()
    }
}
