//! Dot products of 16-bit rows, 16 terms an instruction.

use std::arch::x86_64::*;

use super::Detected;
use crate::simd::WEIGHT_ROWS;
use crate::simd::x86::row_len;

const TERMS: usize = 16;
/// Each 32-bit lane takes two products a step, and holds 255.
const SEGMENT_STEPS: usize = 127;
/// Weights are asked for this many entries past those of the next call.
const AHEAD: usize = 2048;

/// Reading one has none of the checks that a build for tests gives an unaligned read.
#[repr(C, packed)]
struct Unaligned(__m256i);

impl Detected {
    pub fn dot_products(
        self,
        limbs: &[i16],
        weights: [&[i16]; WEIGHT_ROWS],
        products: &mut [[i64; WEIGHT_ROWS]],
    ) {
        let len = row_len(limbs, weights, products.len());
        let blocks = limbs.chunks(2 * len).zip(products.chunks_mut(2));
        for (number, (limbs, products)) in blocks.enumerate() {
            // SAFETY: `self` proves the features, and the lengths were checked above.
            unsafe {
                match (products.len(), number) {
                    (1, 0) => block::<1, true>(limbs, weights, products),
                    (1, _) => block::<1, false>(limbs, weights, products),
                    (_, 0) => block::<2, true>(limbs, weights, products),
                    _ => block::<2, false>(limbs, weights, products),
                }
            }
        }
    }
}

/// The first block brings in the weights that later calls are likely to want.
///
/// # Safety
/// `limbs` has `ROWS` rows, and all rows of both operands have one length.
#[target_feature(enable = "avx2")]
unsafe fn block<const ROWS: usize, const IS_FIRST: bool>(
    limbs: &[i16],
    weights: [&[i16]; WEIGHT_ROWS],
    products: &mut [[i64; WEIGHT_ROWS]],
) {
    let (len, steps) = (weights[0].len(), weights[0].len() / TERMS);
    let (mut totals, [a, b, c, d]) = ([_mm256_setzero_si256(); ROWS], weights.map(<[_]>::as_ptr));
    let later = a.wrapping_add(WEIGHT_ROWS * len + AHEAD).cast::<[[i16; TERMS]; WEIGHT_ROWS]>();
    for start in (0..steps).step_by(SEGMENT_STEPS) {
        let mut sums = [[_mm256_setzero_si256(); WEIGHT_ROWS]; ROWS];
        for step in start..steps.min(start + SEGMENT_STEPS) {
            if IS_FIRST {
                // In the order of memory, which the processor's own prefetcher then follows.
                let wanted = later.wrapping_add(step).cast::<i8>();
                _mm_prefetch::<_MM_HINT_T1>(wanted);
                _mm_prefetch::<_MM_HINT_T1>(wanted.wrapping_add(64));
            }
            // SAFETY: every row has `steps` whole vectors.
            let load =
                |row: *const i16| unsafe { row.cast::<Unaligned>().wrapping_add(step).read().0 };
            let loaded = [load(a), load(b), load(c), load(d)];
            for (row, sums) in sums.iter_mut().enumerate() {
                let limbs = load(limbs.as_ptr().wrapping_add(row * len));
                for at in 0..WEIGHT_ROWS {
                    sums[at] = _mm256_add_epi32(sums[at], _mm256_madd_epi16(limbs, loaded[at]));
                }
            }
        }
        for (total, sums) in totals.iter_mut().zip(sums) {
            *total = _mm256_add_epi64(*total, add_lanes(sums));
        }
    }
    for (row, (products, total)) in products.iter_mut().zip(totals).enumerate() {
        *products = bytemuck::cast(total);
        for at in steps * TERMS..len {
            for (product, weights) in products.iter_mut().zip(weights) {
                *product += i64::from(limbs[row * len + at]) * i64::from(weights[at]);
            }
        }
    }
}

/// The sum of each vector's 32-bit lanes, in 64 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn add_lanes([a, b, c, d]: [__m256i; 4]) -> __m256i {
    let widen = |sums| {
        let lower = _mm256_cvtepi32_epi64(_mm256_castsi256_si128(sums));
        _mm256_add_epi64(lower, _mm256_cvtepi32_epi64(_mm256_extracti128_si256::<1>(sums)))
    };
    let join = |a, b| _mm256_add_epi64(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
    let (ab, cd) = (join(widen(a), widen(b)), join(widen(c), widen(d)));
    _mm256_add_epi64(
        _mm256_permute2x128_si256::<0x20>(ab, cd),
        _mm256_permute2x128_si256::<0x31>(ab, cd),
    )
}
