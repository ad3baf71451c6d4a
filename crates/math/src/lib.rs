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
    bits_below(len as u64) as usize
}

/// How many bits hold each number below `end`.
pub fn bits_below(end: u64) -> u32 {
    end.next_power_of_two().trailing_zeros()
}

/// A size as a length in memory. Where words are too narrow for it, it is one that no memory holds.
pub fn in_memory(size: u64) -> usize {
    size.try_into().unwrap_or(usize::MAX)
}
