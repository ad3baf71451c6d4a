//! Dot products of 16-bit rows, 16 terms an instruction.

use std::arch::x86_64::*;

use super::Detected;
use crate::simd::{WEIGHT_ROWS, prefetch_past};

const TERMS: usize = 16;
/// Each 32-bit lane takes two products a step, and holds 255.
const SEGMENT_STEPS: usize = 127;
/// Weights are asked for this many bytes past those of the next call.
const AHEAD: usize = 4096;

type Step = [i16; TERMS];

impl Detected {
    pub fn dot_products(
        self,
        limbs: &[i16],
        weights: [&[i16]; WEIGHT_ROWS],
        products: &mut [[i64; WEIGHT_ROWS]],
    ) {
        let len = weights[0].len();
        let blocks = limbs.chunks(2 * len).zip(products.chunks_mut(2));
        for (number, (limbs, products)) in blocks.enumerate() {
            // SAFETY: `self` proves the features.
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
#[target_feature(enable = "avx2")]
fn block<const ROWS: usize, const IS_FIRST: bool>(
    limbs: &[i16],
    weights: [&[i16]; WEIGHT_ROWS],
    products: &mut [[i64; WEIGHT_ROWS]],
) {
    let (len, steps) = (weights[0].len(), weights[0].len() / TERMS);
    let limbs: [_; ROWS] = std::array::from_fn(|row| &limbs[row * len..][..len]);
    let mut totals = [_mm256_setzero_si256(); ROWS];
    for start in (0..steps).step_by(SEGMENT_STEPS) {
        let count = SEGMENT_STEPS.min(steps - start);
        let [first, last] = [limbs[0], limbs[ROWS - 1]].map(|row| segment(row, start, count));
        let [a, b, c, d] = weights.map(|row| segment(row, start, count));
        let mut sums = [[_mm256_setzero_si256(); WEIGHT_ROWS]; ROWS];
        let steps = a.iter().zip(b).zip(c.iter().zip(d)).zip(first.iter().zip(last));
        for (at, (((a, b), (c, d)), (first, last))) in steps.enumerate() {
            if IS_FIRST {
                // In the order of memory, which the processor's own prefetcher then follows.
                let wanted =
                    WEIGHT_ROWS * (size_of_val(weights[0]) + size_of::<Step>() * (start + at));
                prefetch_past(&weights[0][0], wanted + AHEAD);
                prefetch_past(&weights[0][0], wanted + AHEAD + 64);
            }
            let loaded: [__m256i; WEIGHT_ROWS] = bytemuck::cast([*a, *b, *c, *d]);
            for (sums, limbs) in sums.iter_mut().zip([first, last]) {
                for (sum, weights) in sums.iter_mut().zip(loaded) {
                    *sum =
                        _mm256_add_epi32(*sum, _mm256_madd_epi16(bytemuck::cast(*limbs), weights));
                }
            }
        }
        for (total, sums) in totals.iter_mut().zip(sums) {
            *total = _mm256_add_epi64(*total, add_lanes(sums));
        }
    }
    for ((products, total), limbs) in products.iter_mut().zip(totals).zip(limbs) {
        *products = bytemuck::cast(total);
        for at in steps * TERMS..len {
            for (product, row) in products.iter_mut().zip(weights) {
                *product += i64::from(limbs[at]) * i64::from(row[at]);
            }
        }
    }
}

#[inline(always)]
fn segment(row: &[i16], start: usize, count: usize) -> &[Step] {
    &row.as_chunks().0[start..][..count]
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
