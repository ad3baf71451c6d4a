//! What the verifier and the back ends both count on: the field, tensor shapes, and tilings.

#![forbid(unsafe_code)]

pub mod field;
mod interval;
pub mod multilinear;
mod pairs;
mod shape;
mod tiling;

pub use field::Scalar;
pub use interval::Interval;
pub use pairs::{Band, Cut};
pub use shape::{Axis, Dim, Index, MAX_RANK, Shape};
pub use tiling::Tiling;

/// A ristretto255 element as RFC 9496 encodes it.
pub type Encoding = [u8; 32];

/// How many binary variables index `len` entries.
pub fn variables_for(len: usize) -> usize {
    len.next_power_of_two().trailing_zeros() as usize
}
