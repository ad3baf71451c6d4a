//! The primitives in plain Rust.

use std::ops::{Add, BitAnd, BitOr, BitXor, Sub};

use bytemuck::{Pod, Zeroable};

use super::{LOW_52, Lanes, WEIGHT_ROWS, prefetch_past};

/// The most products that an `i32` holds, in whole vectors of any processor.
const SEGMENT: usize = 192;

#[inline(always)]
pub fn dot_products(
    limbs: &[i16],
    weights: [&[i16]; WEIGHT_ROWS],
    products: &mut [[i64; WEIGHT_ROWS]],
) {
    for (number, (limbs, products)) in
        limbs.chunks_exact(weights[0].len()).zip(products).enumerate()
    {
        *products = [0; WEIGHT_ROWS];
        for (limbs, start) in limbs.chunks(SEGMENT).zip((0..).step_by(SEGMENT)) {
            let (rows, mut sums) =
                (weights.map(|row| &row[start..][..limbs.len()]), [0i32; WEIGHT_ROWS]);
            if number == 0 {
                rows.iter()
                    .for_each(|row| prefetch_past(*row, size_of_val(weights[0]) * WEIGHT_ROWS));
            }
            for (at, limb) in limbs.iter().enumerate() {
                for (sum, row) in sums.iter_mut().zip(rows) {
                    *sum = sum.wrapping_add(i32::from(*limb).wrapping_mul(row[at].into()));
                }
            }
            products.iter_mut().zip(sums).for_each(|(product, sum)| *product += i64::from(sum));
        }
    }
}

/// One lane, whose products are whole 128-bit ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Single(pub u64);

macro_rules! operators {
    ($($name:ident $method:ident $operation:expr,)*) => {$(
        impl $name for Single {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self($operation(self.0, other.0))
            }
        }
    )*};
}
operators! {
    Add add u64::wrapping_add,
    Sub sub u64::wrapping_sub,
    BitAnd bitand u64::bitand,
    BitOr bitor u64::bitor,
    BitXor bitxor u64::bitxor,
}

impl Lanes for Single {
    const WIDTH: usize = 1;
    const FACTOR_BITS: u32 = 64;
    type Factor = Self;
    /// The two words that it started from, and the products.
    type Sum = (Self, Self, u128);

    #[inline(always)]
    fn factor(self) -> Self {
        self
    }

    #[inline(always)]
    fn sum(low: Self, high: Self) -> Self::Sum {
        (low, high, 0)
    }

    #[inline(always)]
    fn add_product_at(_: u32, (low, high, products): Self::Sum, a: Self, b: Self) -> Self::Sum {
        (low, high, products.wrapping_add(u128::from(a.0) * u128::from(b.0)))
    }

    #[inline(always)]
    fn split((low, high, products): Self::Sum) -> (Self, Self) {
        (low + Self(products as u64 & LOW_52), high + Self((products >> 52) as u64))
    }

    #[inline(always)]
    fn low_product(a: Self, b: Self) -> Self {
        Self(a.0.wrapping_mul(b.0) & LOW_52)
    }

    #[inline(always)]
    fn short_product(a: Self, b: Self) -> Self {
        Self(a.0.wrapping_mul(b.0))
    }

    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self(word)
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(self.0 << bits)
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(self.0 >> bits)
    }

    #[inline(always)]
    fn shift_right_signed(self, bits: u32) -> Self {
        Self((self.0 as i64 >> bits) as u64)
    }

    #[inline(always)]
    fn transpose<'a>(row: impl Fn(usize) -> &'a Self, columns: &mut [Self]) {
        columns[0] = *row(0);
    }

    #[inline(always)]
    fn run<R>(kernel: impl FnOnce() -> R) -> R {
        kernel()
    }
}
