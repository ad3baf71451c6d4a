//! Eight field elements at a time, in arkworks' Montgomery form.

#[cfg(target_arch = "x86_64")]
pub mod avx2;
mod extension;
#[cfg(target_arch = "x86_64")]
pub mod ifma;
mod norm;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod vector;

use ark_ff::Field;

pub use extension::{Cubic, Quadratic};
pub use norm::{Normed, OwnNorm};
pub use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub use vector::{Avx2, Ifma};

pub const LANES: usize = 8;

/// Bit i belongs to lane i.
pub type Mask = u8;

pub trait Packed: Copy + Send + Sync + 'static {
    type Field: Field;

    /// Whether [`Self::dot`] costs less than its two products.
    const HAS_DOT: bool = false;

    fn zero() -> Self;

    fn load(elements: [&Self::Field; LANES]) -> Self;

    fn store(&self) -> [Self::Field; LANES];

    fn add(&self, other: &Self) -> Self;

    fn sub(&self, other: &Self) -> Self;

    fn mul(&self, other: &Self) -> Self;

    fn zero_lanes(&self) -> Mask;

    fn select(mask: Mask, set: &Self, clear: &Self) -> Self;

    /// Compiles `kernel`, which must be `#[inline(always)]`, with the lanes' instructions.
    fn run<R>(kernel: impl FnOnce() -> R) -> R;

    #[inline(always)]
    fn square(&self) -> Self {
        self.mul(self)
    }

    /// A product that may not be reduced, and is only fit to be a factor of `mul`, `square` or
    /// `loose_mul`.
    #[inline(always)]
    fn loose_mul(&self, other: &Self) -> Self {
        self.mul(other)
    }

    /// a·b + c·d.
    #[inline(always)]
    fn dot([a, c]: [&Self; 2], [b, d]: [&Self; 2]) -> Self {
        a.mul(b).add(&c.mul(d))
    }

    fn splat(element: &Self::Field) -> Self {
        Self::load([element; LANES])
    }
}

/// `std::array::from_fn`, but sure to be inlined.
#[inline(always)]
pub fn lanes<T>(lane: impl Fn(usize) -> T) -> [T; LANES] {
    [lane(0), lane(1), lane(2), lane(3), lane(4), lane(5), lane(6), lane(7)]
}

/// The 64 bits from this one on.
#[cfg(target_arch = "x86_64")]
const fn bits_from(words: &[u64], bit: usize) -> u64 {
    let above = if bit / 64 + 1 < words.len() { words[bit / 64 + 1] } else { 0 };
    (((above as u128) << 64 | words[bit / 64] as u128) >> (bit % 64)) as u64
}
