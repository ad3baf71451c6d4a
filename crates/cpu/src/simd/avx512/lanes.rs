//! Eight lanes, multiplied with IFMA.

use std::arch::x86_64::*;

use super::with_features;
use crate::simd::Lanes;
use crate::simd::x86::{detected, vector};

vector! {
    Eight(__m512i):
    Add add _mm512_add_epi64,
    Sub sub _mm512_sub_epi64,
    BitAnd bitand _mm512_and_si512,
    BitOr bitor _mm512_or_si512,
    BitXor bitxor _mm512_xor_si512,
}

impl Lanes for Eight {
    const WIDTH: usize = 8;
    const FACTOR_BITS: u32 = 52;
    type Factor = Self;
    type Sum = (Self, Self);

    #[inline(always)]
    fn factor(self) -> Self {
        self
    }

    #[inline(always)]
    fn sum(low: Self, high: Self) -> Self::Sum {
        (low, high)
    }

    #[inline(always)]
    fn add_product_at(_: u32, (low, high): Self::Sum, a: Self, b: Self) -> Self::Sum {
        let low = detected!(_mm512_madd52lo_epu64(low.0, a.0, b.0));
        (Self(low), Self(detected!(_mm512_madd52hi_epu64(high.0, a.0, b.0))))
    }

    #[inline(always)]
    fn split(sum: Self::Sum) -> (Self, Self) {
        sum
    }

    #[inline(always)]
    fn low_product(a: Self, b: Self) -> Self {
        Self(detected!(_mm512_madd52lo_epu64(_mm512_setzero_si512(), a.0, b.0)))
    }

    #[inline(always)]
    fn short_product(a: Self, b: Self) -> Self {
        Self(detected!(_mm512_mul_epi32(a.0, b.0)))
    }

    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self(detected!(_mm512_set1_epi64(word as i64)))
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(detected!(_mm512_sllv_epi64(self.0, Self::splat(bits.into()).0)))
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(detected!(_mm512_srlv_epi64(self.0, Self::splat(bits.into()).0)))
    }

    #[inline(always)]
    fn shift_right_signed(self, bits: u32) -> Self {
        Self(detected!(_mm512_srav_epi64(self.0, Self::splat(bits.into()).0)))
    }

    #[inline(always)]
    fn select(mask: Self, set: Self, clear: Self) -> Self {
        Self(detected!(_mm512_ternarylogic_epi64::<0xca>(mask.0, set.0, clear.0)))
    }

    #[inline(always)]
    fn transpose<'a>(row: impl Fn(usize) -> &'a Self, columns: &mut [Self]) {
        let (a0, a1) = words(*row(0), *row(1));
        let (b0, b1) = words(*row(2), *row(3));
        let (c0, c1) = words(*row(4), *row(5));
        let (d0, d1) = words(*row(6), *row(7));
        let ((e0, e2), (e1, e3)) = (quarters(a0, b0), quarters(a1, b1));
        let ((f0, f2), (f1, f3)) = (quarters(c0, d0), quarters(c1, d1));
        let ((g0, g4), (g1, g5)) = (quarters(e0, f0), quarters(e1, f1));
        let ((g2, g6), (g3, g7)) = (quarters(e2, f2), quarters(e3, f3));
        columns[..8].copy_from_slice(&[g0, g1, g2, g3, g4, g5, g6, g7]);
    }

    #[inline(always)]
    fn run<R>(kernel: impl FnOnce() -> R) -> R {
        detected!(with_features(kernel))
    }
}

/// The even words of both, alternately, and the odd ones.
#[inline(always)]
fn words(Eight(a): Eight, Eight(b): Eight) -> (Eight, Eight) {
    detected!((Eight(_mm512_unpacklo_epi64(a, b)), Eight(_mm512_unpackhi_epi64(a, b))))
}

/// The even 128-bit quarters of `a` and then of `b`, and the odd ones.
#[inline(always)]
fn quarters(Eight(a): Eight, Eight(b): Eight) -> (Eight, Eight) {
    let even = detected!(_mm512_shuffle_i64x2::<0x88>(a, b));
    (Eight(even), Eight(detected!(_mm512_shuffle_i64x2::<0xdd>(a, b))))
}
