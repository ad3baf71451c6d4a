//! The integer types that entries are stored and computed in.

use std::ops::{BitAnd, Shr};

use bytemuck::Pod;
use sworn_math::Interval;

pub trait Integer: Pod + Default + Ord + Send + Sync + Into<i128> {
    const RANGE: Interval;

    /// Keeps the low bits.
    fn wrap(value: impl Into<i128>) -> Self;

    fn saturate(value: i128) -> Self {
        Self::wrap(value.clamp(Self::RANGE.low, Self::RANGE.high))
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            const RANGE: Interval = Interval::new(<$type>::MIN as i128, <$type>::MAX as i128);

            #[inline(always)]
            fn wrap(value: impl Into<i128>) -> Self {
                value.into() as Self
            }
        }
    )*};
}
integers!(i16, i32, i64, i128);

/// A type to compute in: `i64` where bounds rule out an overflow, and otherwise `i128`, checked.
pub trait Word: Integer + Shr<u32, Output = Self> + BitAnd<Output = Self> {
    /// Adds a·b, and sets `overflow` if 128 bits did not hold that.
    fn add_product(&mut self, a: Self, b: Self, overflow: &mut bool);
}

impl Word for i64 {
    #[inline(always)]
    fn add_product(&mut self, a: Self, b: Self, _: &mut bool) {
        *self = self.wrapping_add(a.wrapping_mul(b));
    }
}

impl Word for i128 {
    #[inline(always)]
    fn add_product(&mut self, a: Self, b: Self, overflow: &mut bool) {
        let (short_a, short_b) = (i128::from(a as i64), i128::from(b as i64));
        let (product, wrapped) = if (short_a, short_b) == (a, b) {
            (short_a.wrapping_mul(short_b), false)
        } else {
            a.overflowing_mul(b)
        };
        let (sum, carried) = self.overflowing_add(product);
        *self = sum;
        *overflow |= wrapped | carried;
    }
}

/// Those of the widest entry.
#[inline(always)]
pub fn signed_bits<W: Word>(entries: &[W]) -> u32 {
    let (mut low, mut high) = (W::default(), W::default());
    for entry in entries {
        (low, high) = (low.min(*entry), high.max(*entry));
    }
    Interval::new(low.into(), high.into()).signed_bits()
}
