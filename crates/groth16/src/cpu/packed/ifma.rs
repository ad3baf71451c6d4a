//! Montgomery arithmetic on eight numbers in limbs of 52 bits, with AVX-512 IFMA, for any modulus.
//!
//! Nothing here depends on a field's type, and little is inlined, so it compiles once per width.

use std::arch::x86_64::*;

use super::{LANES, Mask};

pub const BITS: usize = 52;
const LOW_52: u64 = (1 << 52) - 1;

pub type Limbs<const L: usize> = [__m512i; L];

pub fn is_detected() -> bool {
    is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512ifma")
}

pub struct Modulus<const L: usize> {
    limbs: [u64; L],
    /// −1/p modulo 2^52 or more.
    inverse: u64,
}

impl<const L: usize> Modulus<L> {
    pub const fn new<const N: usize>(words: [u64; N], inverse: u64) -> Self {
        let (mut limbs, mut limb) = ([0; L], 0);
        while limb < L {
            limbs[limb] = super::bits_from(&words, BITS * limb) & LOW_52;
            limb += 1;
        }
        Self { limbs, inverse }
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn splat(word: u64) -> __m512i {
    _mm512_set1_epi64(word as i64)
}

/// Gives 0 for 64 bits or more.
#[inline]
#[target_feature(enable = "avx512f")]
fn left(vector: __m512i, bits: usize) -> __m512i {
    _mm512_sllv_epi64(vector, splat(bits as u64))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn right(vector: __m512i, bits: usize) -> __m512i {
    _mm512_srlv_epi64(vector, splat(bits as u64))
}

/// Transposes the 4 × 4 words in the low halves, and those in the high halves.
#[inline]
#[target_feature(enable = "avx512f")]
fn transpose([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
    let even = (_mm512_unpacklo_epi64(a, b), _mm512_unpacklo_epi64(c, d));
    let odd = (_mm512_unpackhi_epi64(a, b), _mm512_unpackhi_epi64(c, d));
    let low = _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13);
    let high = _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15);
    [
        _mm512_permutex2var_epi64(even.0, low, even.1),
        _mm512_permutex2var_epi64(odd.0, low, odd.1),
        _mm512_permutex2var_epi64(even.0, high, even.1),
        _mm512_permutex2var_epi64(odd.0, high, odd.1),
    ]
}

#[inline(never)]
#[target_feature(enable = "avx512f")]
pub fn load<const N: usize, const L: usize>(numbers: &[&[u64; N]; LANES]) -> Limbs<L> {
    let mut words = [splat(0); N];
    for block in 0..N.div_ceil(4) {
        let (at, mut rows) = ((4 * block).min(N - 4), [splat(0); 4]);
        for (lane, row) in rows.iter_mut().enumerate() {
            let (low, high) = (&numbers[lane][at..at + 4], &numbers[lane + 4][at..at + 4]);
            // SAFETY: each slice has 32 bytes.
            let (low, high) = unsafe {
                (_mm256_loadu_si256(low.as_ptr().cast()), _mm256_loadu_si256(high.as_ptr().cast()))
            };
            *row = _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high);
        }
        words[at..at + 4].copy_from_slice(&transpose(rows));
    }
    let mut limbs = [splat(0); L];
    for (at, limb) in limbs.iter_mut().enumerate() {
        let (word, offset) = (52 * at / 64, 52 * at % 64);
        let above = if word + 1 < N { left(words[word + 1], 64 - offset) } else { splat(0) };
        *limb = _mm512_and_si512(_mm512_or_si512(right(words[word], offset), above), splat(LOW_52));
    }
    limbs
}

#[inline(never)]
#[target_feature(enable = "avx512f")]
pub fn store<const N: usize, const L: usize>(limbs: &Limbs<L>) -> [[u64; N]; LANES] {
    let mut words = [splat(0); N];
    for (at, word) in words.iter_mut().enumerate() {
        let (limb, offset) = (64 * at / 52, 64 * at % 52);
        *word = _mm512_or_si512(right(limbs[limb], offset), left(limbs[limb + 1], 52 - offset));
        if limb + 2 < L {
            *word = _mm512_or_si512(*word, left(limbs[limb + 2], 104 - offset));
        }
    }
    let mut numbers = [[0; N]; LANES];
    for block in 0..N.div_ceil(4) {
        let at = (4 * block).min(N - 4);
        let rows = transpose([words[at], words[at + 1], words[at + 2], words[at + 3]]);
        for lane in 0..LANES {
            let half = match lane / 4 {
                0 => _mm512_castsi512_si256(rows[lane % 4]),
                _ => _mm512_extracti64x4_epi64::<1>(rows[lane % 4]),
            };
            // SAFETY: the slice has 32 bytes.
            unsafe { _mm256_storeu_si256(numbers[lane][at..at + 4].as_mut_ptr().cast(), half) };
        }
    }
    numbers
}

/// From a value in [−p, p), whose signed limbs have not carried, to [0, p).
#[inline]
#[target_feature(enable = "avx512f")]
fn normalise<const L: usize>(mut value: Limbs<L>, modulus: &Modulus<L>) -> Limbs<L> {
    let (mut raised, mut carry, mut raised_carry) = (value, splat(0), splat(0));
    for at in 0..L {
        raised[at] = _mm512_add_epi64(value[at], splat(modulus.limbs[at]));
        raised[at] = _mm512_add_epi64(raised[at], raised_carry);
        value[at] = _mm512_add_epi64(value[at], carry);
        (carry, raised_carry) =
            (_mm512_srai_epi64::<52>(value[at]), _mm512_srai_epi64::<52>(raised[at]));
    }
    let negative = _mm512_cmplt_epi64_mask(value[L - 1], splat(0));
    for at in 0..L {
        let limb = _mm512_mask_blend_epi64(negative, value[at], raised[at]);
        value[at] = _mm512_and_si512(limb, splat(LOW_52));
    }
    value
}

#[inline(never)]
#[target_feature(enable = "avx512f")]
pub fn add<const L: usize>(a: &Limbs<L>, b: &Limbs<L>, modulus: &Modulus<L>) -> Limbs<L> {
    let mut sum = *a;
    for at in 0..L {
        sum[at] = _mm512_sub_epi64(_mm512_add_epi64(a[at], b[at]), splat(modulus.limbs[at]));
    }
    normalise(sum, modulus)
}

#[inline(never)]
#[target_feature(enable = "avx512f")]
pub fn sub<const L: usize>(a: &Limbs<L>, b: &Limbs<L>, modulus: &Modulus<L>) -> Limbs<L> {
    let mut difference = *a;
    for at in 0..L {
        difference[at] = _mm512_sub_epi64(a[at], b[at]);
    }
    normalise(difference, modulus)
}

/// Whether a column holds so many products of numbers, and the reduction's.
pub const fn has_room(limbs: usize, terms: usize) -> bool {
    2 * (terms + 1) * limbs < 1 << (63 - BITS)
}

/// Σ a·b / 2^(64·N), which must be under p. The residue is under p if it `REDUCES`, or else under
/// 2p. The reduction divides by 2^(52·L), so each `a` first moves up by the difference.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512ifma")]
#[expect(clippy::needless_range_loop, reason = "`row` indexes each term")]
pub fn dot<const N: usize, const L: usize, const TERMS: usize, const REDUCES: bool>(
    a: [&Limbs<L>; TERMS],
    b: [&Limbs<L>; TERMS],
    modulus: &Modulus<L>,
) -> Limbs<L> {
    let (spare, p) = (52 * L - 64 * N, &modulus.limbs);
    let (mut sum, mut below) = ([splat(0); L], [splat(0); TERMS]);
    for row in 0..L {
        let (mut factors, mut lowest) = (below, sum[0]);
        for term in 0..TERMS {
            // The instructions ignore a factor's bits past 52.
            let limb = a[term][row];
            factors[term] = _mm512_or_si512(left(limb, spare), right(below[term], 52 - spare));
            below[term] = limb;
            lowest = _mm512_madd52lo_epu64(lowest, factors[term], b[term][0]);
        }
        let multiple = _mm512_madd52lo_epu64(splat(0), lowest, splat(modulus.inverse));
        // Adding multiple·p rounds the lowest limb up to a multiple of 2^52.
        let carry = right(_mm512_add_epi64(lowest, splat(LOW_52)), 52);
        for at in 0..L {
            let mut next = if at + 1 < L { sum[at + 1] } else { splat(0) };
            for (factor, b) in factors.into_iter().zip(b) {
                next = _mm512_madd52hi_epu64(next, factor, b[at]);
                if at + 1 < L {
                    next = _mm512_madd52lo_epu64(next, factor, b[at + 1]);
                }
            }
            if at + 1 < L {
                next = _mm512_madd52lo_epu64(next, multiple, splat(p[at + 1]));
            }
            sum[at] = _mm512_madd52hi_epu64(next, multiple, splat(p[at]));
        }
        sum[0] = _mm512_add_epi64(sum[0], carry);
    }
    if !REDUCES {
        for at in 1..L {
            sum[at] = _mm512_add_epi64(sum[at], right(sum[at - 1], 52));
            sum[at - 1] = _mm512_and_si512(sum[at - 1], splat(LOW_52));
        }
        return sum;
    }
    for at in 0..L {
        sum[at] = _mm512_sub_epi64(sum[at], splat(p[at]));
    }
    normalise(sum, modulus)
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn zero_lanes<const L: usize>(limbs: &Limbs<L>) -> Mask {
    let mut any = splat(0);
    for limb in limbs {
        any = _mm512_or_si512(any, *limb);
    }
    _mm512_testn_epi64_mask(any, any)
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn select<const L: usize>(mask: Mask, set: &Limbs<L>, clear: &Limbs<L>) -> Limbs<L> {
    let mut chosen = *clear;
    for at in 0..L {
        chosen[at] = _mm512_mask_blend_epi64(mask, clear[at], set[at]);
    }
    chosen
}

#[target_feature(enable = "avx512f,avx512ifma")]
pub fn with_features<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}
