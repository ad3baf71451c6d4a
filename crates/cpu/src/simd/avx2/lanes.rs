//! Four lanes, multiplied exactly on the floating-point units (Emmart, Zheng and Weems 2018).
//!
//! Doubles in [2^104, 2^105] are 2^52 apart, and those in [2^52, 2^53] are 1 apart. In either range
//! the bits of a double count its steps. So, with a·b = high·2^52 + low for factors under 2^52:
//!
//! ```text
//! upper = round(a·b + 2^104)                   = 2^104 + high·2^52
//! lower = (upper − (2^104 − 3·2^51)) − a·b     = 3·2^51 − low
//! ```
//!
//! Only the first line rounds. The paper rounds it down, but Rust code may not change the rounding
//! mode, so here it goes to the nearest and `low` is signed, within ±2^51. A product under 2^103
//! can be split at bit 51 likewise.

use std::arch::x86_64::*;

use super::with_features;
use crate::simd::x86::{detected, vector};
use crate::simd::{LOW_52, Lanes};

const WORD_ORIGIN: f64 = (1u64 << 52) as f64;
const LOWER_ORIGIN: f64 = (3u64 << 51) as f64;

/// 2^(52 + `split`)
#[inline(always)]
const fn upper_origin(split: u32) -> f64 {
    WORD_ORIGIN * (1u64 << split) as f64
}

vector! {
    Four(__m256i):
    Add add _mm256_add_epi64,
    Sub sub _mm256_sub_epi64,
    BitAnd bitand _mm256_and_si256,
    BitOr bitor _mm256_or_si256,
    BitXor bitxor _mm256_xor_si256,
}

impl Lanes for Four {
    const WIDTH: usize = 4;
    const FACTOR_BITS: u32 = 52;
    const USES_FLOATS: bool = true;
    const LOWEST_SPLIT: u32 = 51;
    type Factor = __m256d;
    /// The bits of the doubles are added as they are, origins and all.
    type Sum = (Self, Self);

    #[inline(always)]
    fn factor(self) -> __m256d {
        let offset = self | Self::splat(WORD_ORIGIN.to_bits());
        detected!(_mm256_sub_pd(_mm256_castsi256_pd(offset.0), _mm256_set1_pd(WORD_ORIGIN)))
    }

    #[inline(always)]
    fn sum(low: Self, high: Self) -> Self::Sum {
        (low, high)
    }

    #[inline(always)]
    fn add_product_at(split: u32, (low, high): Self::Sum, a: __m256d, b: __m256d) -> Self::Sum {
        detected!(add_product(upper_origin(split), (low, high), a, b))
    }

    #[inline(always)]
    fn add_high_word(self, a: __m256d, b: __m256d) -> Self {
        let upper = detected!(_mm256_fmadd_pd(a, b, _mm256_set1_pd(upper_origin(52))));
        self + Self(detected!(_mm256_castpd_si256(upper)))
    }

    #[inline(always)]
    fn primed_at(self, split: u32, lows: usize, highs: usize) -> Self {
        let lowers = LOWER_ORIGIN.to_bits().wrapping_mul(lows as u64);
        let uppers = upper_origin(split).to_bits().wrapping_mul(highs as u64);
        self + Self::splat(lowers.wrapping_sub(uppers))
    }

    #[inline(always)]
    fn split(sum: Self::Sum) -> (Self, Self) {
        sum
    }

    /// On the integer units, whose results come sooner.
    #[inline(always)]
    fn low_product(a: Self, b: Self) -> Self {
        let crossed = halves_product(a.shift_right(32), b) + halves_product(a, b.shift_right(32));
        (halves_product(a, b) + crossed.shift_left(32)) & Self::splat(LOW_52)
    }

    #[inline(always)]
    fn short_product(a: Self, b: Self) -> Self {
        Self(detected!(_mm256_mul_epi32(a.0, b.0)))
    }

    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self(detected!(_mm256_set1_epi64x(word as i64)))
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(detected!(_mm256_sllv_epi64(self.0, Self::splat(bits.into()).0)))
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(detected!(_mm256_srlv_epi64(self.0, Self::splat(bits.into()).0)))
    }

    /// AVX2 has no such instruction for 64 bits.
    #[inline(always)]
    fn shift_right_signed(self, bits: u32) -> Self {
        if bits == 63 {
            return Self(detected!(_mm256_cmpgt_epi64(Self::zero().0, self.0)));
        }
        (self + Self::splat(1 << 63)).shift_right(bits) - Self::splat(1 << 63 >> bits)
    }

    #[inline(always)]
    fn select(mask: Self, set: Self, clear: Self) -> Self {
        Self(detected!(_mm256_blendv_epi8(clear.0, set.0, mask.0)))
    }

    #[inline(always)]
    fn transpose<'a>(row: impl Fn(usize) -> &'a Self, columns: &mut [Self]) {
        let ((a0, a1), (b0, b1)) = (words(*row(0), *row(1)), words(*row(2), *row(3)));
        let ((c0, c2), (c1, c3)) = (halves(a0, b0), halves(a1, b1));
        columns[..4].copy_from_slice(&[c0, c1, c2, c3]);
    }

    #[inline(always)]
    fn run<R>(kernel: impl FnOnce() -> R) -> R {
        detected!(with_features(kernel))
    }
}

/// In assembly, so that products stay in the order written. The compiler would put off every
/// addition to the end, and keep each product on the stack until then, at half the speed.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn add_product(origin: f64, sum: (Four, Four), a: __m256d, b: __m256d) -> (Four, Four) {
    let (Four(mut low), Four(mut high)) = sum;
    // SAFETY: these instructions are of the features enabled, and touch only the registers named.
    unsafe {
        std::arch::asm!(
            "vmovapd {part}, {origin}",
            "vfmadd231pd {part}, {a}, {b}",
            "vpaddq {high}, {high}, {part}",
            "vsubpd {part}, {part}, {between}",
            "vfnmadd231pd {part}, {a}, {b}",
            "vpsubq {low}, {low}, {part}",
            low = inout(ymm_reg) low,
            high = inout(ymm_reg) high,
            part = out(ymm_reg) _,
            a = in(ymm_reg) a,
            b = in(ymm_reg) b,
            origin = in(ymm_reg) _mm256_set1_pd(origin),
            between = in(ymm_reg) _mm256_set1_pd(origin - LOWER_ORIGIN),
            options(nomem, nostack, preserves_flags),
        );
    }
    (Four(low), Four(high))
}

/// The product of the low 32 bits of each.
#[inline(always)]
fn halves_product(Four(a): Four, Four(b): Four) -> Four {
    Four(detected!(_mm256_mul_epu32(a, b)))
}

/// The even words of both, alternately, and the odd ones.
#[inline(always)]
fn words(Four(a): Four, Four(b): Four) -> (Four, Four) {
    detected!((Four(_mm256_unpacklo_epi64(a, b)), Four(_mm256_unpackhi_epi64(a, b))))
}

/// The lower 128 bits of `a` and then of `b`, and the upper.
#[inline(always)]
fn halves(Four(a): Four, Four(b): Four) -> (Four, Four) {
    let lower = detected!(_mm256_permute2x128_si256::<0x20>(a, b));
    (Four(lower), Four(detected!(_mm256_permute2x128_si256::<0x31>(a, b))))
}
