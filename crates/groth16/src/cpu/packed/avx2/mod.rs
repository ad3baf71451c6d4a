//! Montgomery arithmetic on eight numbers in limbs of 29 bits, with AVX2, for any modulus.
//!
//! A vector holds one limb of all eight numbers.

mod product;

use std::arch::x86_64::*;

pub use product::{dot, has_room};

use super::{LANES, Mask};

pub const BITS: usize = 29;
const LOW: u32 = (1 << BITS) - 1;

pub type Limbs<const L: usize> = [__m256i; L];

pub fn is_detected() -> bool {
    is_x86_feature_detected!("avx2")
}

pub struct Modulus<const L: usize> {
    limbs: Limbs<L>,
    /// −1/p modulo 2^32.
    inverse: __m256i,
    /// 1/2^29 modulo p.
    over_radix: Limbs<L>,
}

impl<const L: usize> Modulus<L> {
    pub const fn new<const N: usize>(words: [u64; N], inverse: u64) -> Self {
        // Adding this multiple of p to 1 makes it divisible by 2^29.
        let multiple = inverse & LOW as u64;
        let (mut limbs, mut over_radix, mut sum, mut at) = ([zero(); L], [zero(); L], 1, 0);
        while at < L {
            let limb = super::bits_from(&words, BITS * at) & LOW as u64;
            limbs[at] = constant(limb as u32);
            sum += multiple * limb;
            if at > 0 {
                over_radix[at - 1] = constant(sum as u32 & LOW);
            }
            (sum, at) = (sum >> BITS, at + 1);
        }
        over_radix[L - 1] = constant(sum as u32);
        Self { limbs, inverse: constant(inverse as u32), over_radix }
    }
}

const fn constant(word: u32) -> __m256i {
    // SAFETY: both types are 32 bytes of any value.
    unsafe { std::mem::transmute([word; LANES]) }
}

const fn zero() -> __m256i {
    constant(0)
}

/// Gives 0 for 32 bits or more.
#[inline]
#[target_feature(enable = "avx2")]
fn left(vector: __m256i, bits: usize) -> __m256i {
    _mm256_sllv_epi32(vector, constant(bits as u32))
}

#[inline]
#[target_feature(enable = "avx2")]
fn right(vector: __m256i, bits: usize) -> __m256i {
    _mm256_srlv_epi32(vector, constant(bits as u32))
}

#[inline]
#[target_feature(enable = "avx2")]
fn low(vector: __m256i) -> __m256i {
    _mm256_and_si256(vector, constant(LOW))
}

/// Transposes the 4 × 4 lanes in the low halves, and those in the high halves.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let first = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
    let last = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
    [
        _mm256_unpacklo_epi64(first.0, first.1),
        _mm256_unpackhi_epi64(first.0, first.1),
        _mm256_unpacklo_epi64(last.0, last.1),
        _mm256_unpackhi_epi64(last.0, last.1),
    ]
}

#[inline(never)]
#[target_feature(enable = "avx2")]
pub fn load<const N: usize, const L: usize>(numbers: &[&[u64; N]; LANES]) -> Limbs<L> {
    // The numbers in pieces of 32 bits, and then zeros.
    let mut pieces = [zero(); L];
    for block in 0..N / 2 {
        let mut rows = [zero(); 4];
        for (lane, row) in rows.iter_mut().enumerate() {
            let [low, high] = [&numbers[lane][2 * block..], &numbers[lane + 4][2 * block..]];
            // SAFETY: each slice has at least 16 bytes.
            *row = unsafe { _mm256_loadu2_m128i(high.as_ptr().cast(), low.as_ptr().cast()) };
        }
        pieces[4 * block..][..4].copy_from_slice(&transpose(rows));
    }
    let mut limbs = [zero(); L];
    for (at, limb) in limbs.iter_mut().enumerate() {
        let (piece, offset) = (BITS * at / 32, BITS * at % 32);
        let above = left(pieces[piece + 1], 32 - offset);
        *limb = low(_mm256_or_si256(right(pieces[piece], offset), above));
    }
    limbs
}

#[inline(never)]
#[target_feature(enable = "avx2")]
pub fn store<const N: usize, const L: usize>(limbs: &Limbs<L>) -> [[u64; N]; LANES] {
    let mut numbers = [[0; N]; LANES];
    for block in 0..N / 2 {
        let mut pieces = [zero(); 4];
        for (at, piece) in (4 * block..).zip(&mut pieces) {
            let (limb, offset) = (32 * at / BITS, 32 * at % BITS);
            *piece =
                _mm256_or_si256(right(limbs[limb], offset), left(limbs[limb + 1], BITS - offset));
            if limb + 2 < L {
                *piece = _mm256_or_si256(*piece, left(limbs[limb + 2], 2 * BITS - offset));
            }
        }
        for (lane, row) in transpose(pieces).into_iter().enumerate() {
            let low = numbers[lane][2 * block..].as_mut_ptr().cast();
            // SAFETY: each slice has at least 16 bytes.
            unsafe {
                _mm_storeu_si128(low, _mm256_castsi256_si128(row));
                let high = numbers[lane + 4][2 * block..].as_mut_ptr().cast();
                _mm_storeu_si128(high, _mm256_extracti128_si256::<1>(row));
            }
        }
    }
    numbers
}

/// From a value in [−p, p), whose signed limbs have not carried, to [0, p).
#[inline]
#[target_feature(enable = "avx2")]
fn normalise<const L: usize>(mut value: Limbs<L>, modulus: &Modulus<L>) -> Limbs<L> {
    // A carry is −1, 0 or 1, so it can change the sign only of a top limb that is 0 or −1.
    let mut negative = _mm256_srai_epi32::<31>(value[L - 1]);
    if _mm256_movemask_epi8(_mm256_cmpeq_epi32(value[L - 1], negative)) != 0 {
        let mut top = value[0];
        for limb in &value[1..] {
            top = _mm256_add_epi32(*limb, _mm256_srai_epi32::<{ BITS as i32 }>(top));
        }
        negative = _mm256_srai_epi32::<31>(top);
    }
    let mut carry = zero();
    for (limb, raise) in value.iter_mut().zip(&modulus.limbs) {
        let raised = _mm256_add_epi32(*limb, _mm256_and_si256(*raise, negative));
        let sum = _mm256_add_epi32(raised, carry);
        (*limb, carry) = (low(sum), _mm256_srai_epi32::<{ BITS as i32 }>(sum));
    }
    value
}

#[inline(never)]
#[target_feature(enable = "avx2")]
pub fn add<const L: usize>(a: &Limbs<L>, b: &Limbs<L>, modulus: &Modulus<L>) -> Limbs<L> {
    let mut sum = *a;
    for at in 0..L {
        sum[at] = _mm256_sub_epi32(_mm256_add_epi32(a[at], b[at]), modulus.limbs[at]);
    }
    normalise(sum, modulus)
}

#[inline(never)]
#[target_feature(enable = "avx2")]
pub fn sub<const L: usize>(a: &Limbs<L>, b: &Limbs<L>, modulus: &Modulus<L>) -> Limbs<L> {
    let mut difference = *a;
    for at in 0..L {
        difference[at] = _mm256_sub_epi32(a[at], b[at]);
    }
    normalise(difference, modulus)
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn zero_lanes<const L: usize>(limbs: &Limbs<L>) -> Mask {
    let mut any = zero();
    for limb in limbs {
        any = _mm256_or_si256(any, *limb);
    }
    _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(any, zero()))) as Mask
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn select<const L: usize>(mask: Mask, set: &Limbs<L>, clear: &Limbs<L>) -> Limbs<L> {
    let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    let mask = _mm256_cmpeq_epi32(_mm256_and_si256(constant(mask.into()), bits), bits);
    let mut chosen = *clear;
    for at in 0..L {
        chosen[at] = _mm256_blendv_epi8(clear[at], set[at], mask);
    }
    chosen
}

#[target_feature(enable = "avx2")]
pub fn with_features<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}
