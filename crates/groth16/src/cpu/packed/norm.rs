//! Norms, which take a batch's inversions down to the prime field.

use super::Packed;

/// A field whose inverses follow from those of norms, in a subfield where they cost less.
pub trait Normed: Packed {
    type Norm: Packed;

    fn norm(&self) -> Self::Norm;

    /// The inverse, from that of the norm. Both may be loose products.
    fn inverse(&self, over_norm: &Self::Norm) -> Self;
}

/// A field with no such subfield, or none that pays.
pub trait OwnNorm: Packed {}

impl<P: OwnNorm> Normed for P {
    type Norm = Self;

    #[inline(always)]
    fn norm(&self) -> Self {
        *self
    }

    #[inline(always)]
    fn inverse(&self, over_norm: &Self) -> Self {
        *over_norm
    }
}
