//! Dot products of 16-bit rows, 32 terms an instruction.

use std::arch::x86_64::*;

use super::Detected;
use crate::simd::WEIGHT_ROWS;
use crate::simd::x86::row_len;

const TERMS: usize = 32;
/// Each 32-bit lane takes two products a step, and holds 255.
const SEGMENT: usize = 127 * TERMS;
/// Weights are asked for this many entries past those of the next call.
const AHEAD: usize = 4096;

impl Detected {
    pub fn dot_products(
        self,
        limbs: &[i16],
        weights: [&[i16]; WEIGHT_ROWS],
        products: &mut [[i64; WEIGHT_ROWS]],
    ) {
        let len = row_len(limbs, weights, products.len());
        let blocks = limbs.chunks(4 * len).zip(products.chunks_mut(4));
        for (number, (limbs, products)) in blocks.enumerate() {
            // The first block brings in the weights that later calls are likely to want.
            let ahead = if number == 0 { WEIGHT_ROWS * len + AHEAD } else { 0 };
            // SAFETY: `self` proves the features, and the lengths were checked above.
            unsafe {
                match products.len() {
                    1 => block::<1>(limbs, weights, ahead, products),
                    2 => block::<2>(limbs, weights, ahead, products),
                    3 => block::<3>(limbs, weights, ahead, products),
                    _ => block::<4>(limbs, weights, ahead, products),
                }
            }
        }
    }
}

/// # Safety
/// `limbs` has `ROWS` rows, and all rows of both operands have one length.
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
unsafe fn block<const ROWS: usize>(
    limbs: &[i16],
    weights: [&[i16]; WEIGHT_ROWS],
    ahead: usize,
    products: &mut [[i64; WEIGHT_ROWS]],
) {
    let len = weights[0].len();
    let mut totals = [_mm256_setzero_si256(); ROWS];
    for start in (0..len).step_by(SEGMENT) {
        let mut sums = [[_mm512_setzero_si512(); WEIGHT_ROWS]; ROWS];
        let mut step = |at: usize, mask: __mmask32| {
            // SAFETY: the mask leaves out what is past the row's end.
            let load = |row: *const i16| unsafe { _mm512_maskz_loadu_epi16(mask, row.add(at)) };
            let mut loaded = [_mm512_setzero_si512(); WEIGHT_ROWS];
            for (number, (loaded, row)) in loaded.iter_mut().zip(weights).enumerate() {
                *loaded = load(row.as_ptr());
                // In the order of memory, which the processor's own prefetcher then follows.
                let wanted = ahead + WEIGHT_ROWS * at + number * TERMS;
                _mm_prefetch::<_MM_HINT_T1>(weights[0].as_ptr().wrapping_add(wanted).cast());
            }
            for (row, sums) in sums.iter_mut().enumerate() {
                let limbs = load(limbs.as_ptr().wrapping_add(row * len));
                for (sum, weights) in sums.iter_mut().zip(loaded) {
                    *sum = _mm512_dpwssd_epi32(*sum, limbs, weights);
                }
            }
        };
        let terms = SEGMENT.min(len - start);
        for vector in 0..terms / TERMS {
            step(start + vector * TERMS, !0);
        }
        if !terms.is_multiple_of(TERMS) {
            step(start + terms / TERMS * TERMS, (1 << (terms % TERMS)) - 1);
        }
        for (total, sums) in totals.iter_mut().zip(sums) {
            *total = _mm256_add_epi64(*total, add_lanes(sums));
        }
    }
    for (products, total) in products.iter_mut().zip(totals) {
        *products = bytemuck::cast(total);
    }
}

/// The sum of each vector's 32-bit lanes, in 64 bits.
#[inline]
#[target_feature(enable = "avx512f")]
fn add_lanes([a, b, c, d]: [__m512i; 4]) -> __m256i {
    let widen = |sums| {
        let even = _mm512_srai_epi64::<32>(_mm512_slli_epi64::<32>(sums));
        _mm512_add_epi64(even, _mm512_srai_epi64::<32>(sums))
    };
    let join = |a, b| _mm512_add_epi64(_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b));
    let halve = |x| _mm256_add_epi64(_mm512_castsi512_si256(x), _mm512_extracti64x4_epi64::<1>(x));
    let (ab, cd) = (halve(join(widen(a), widen(b))), halve(join(widen(c), widen(d))));
    _mm256_add_epi64(
        _mm256_permute2x128_si256::<0x20>(ab, cd),
        _mm256_permute2x128_si256::<0x31>(ab, cd),
    )
}
