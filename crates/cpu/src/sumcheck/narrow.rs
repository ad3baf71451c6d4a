//! Products of integers that fit one word, whose first round and fold multiply no field elements.

use std::sync::Arc;

use bytemuck::Zeroable;
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::factors::Factors;
use super::rows::Row;
use super::{PIECE, Source};
use crate::field::{Affine, Multiplicand, Product, RADIX, Residue, add_limbs};
use crate::simd::{LOW_52, Lanes, for_limbs};

/// A difference of two integers this wide fits a signed word of 52 bits.
pub const NARROW_BITS: u32 = 51;
/// Added to signed words.
const BIAS: u64 = 1 << 51;

/// Makes both columns as integers, folded with r if there is one.
pub struct Narrow<L: Lanes> {
    factors: Arc<Factors>,
    /// The row that one folds with is this much further on, or 0 before the fold.
    partner: usize,
    /// r times a word.
    fold: Affine<L, 1>,
    /// For the bias of a product's upper word.
    correction: Residue<L>,
}

impl<L: Lanes> Narrow<L> {
    pub fn new(factors: Arc<Factors>, challenge: Option<Scalar>) -> Self {
        let fold = Affine::biased(&[challenge.unwrap_or(ZERO)], BIAS);
        let correction = Residue::splat(&Residue::integer(-RADIX * Scalar::from(BIAS)));
        let partner = challenge.map_or(0, |_| factors.tile_len / 2);
        Self { factors, partner, fold, correction }
    }
}

impl<L: Lanes> Source<L, 2> for Narrow<L> {
    fn grain(&self) -> usize {
        PIECE
    }

    fn fill(&self, group: usize, start: usize, rows: &mut [Row<L, 2>]) {
        for side in 0..2 {
            let [lower, upper] = &[start, start + self.partner]
                .map(|at| self.factors.words::<L>(group, side, at, rows.len()));
            L::run(
                #[inline(always)]
                || {
                    for (row, (lower, upper)) in rows.iter_mut().zip(lower.iter().zip(upper)) {
                        let mut sum = self.fold.at([*upper - *lower + L::splat(BIAS)]);
                        sum[0] = sum[0] + *lower;
                        row[side] = Residue::lift(sum, 1);
                    }
                },
            );
        }
    }

    fn folded(&self, challenge: Scalar) -> Option<Box<dyn Source<L, 2>>> {
        Some(Box::new(Self::new(Arc::clone(&self.factors), Some(challenge))))
    }

    fn first_sums(
        &self,
        group: usize,
        start: usize,
        eq: &[Multiplicand<L>],
    ) -> Option<[Product<L>; 3]> {
        let read = |side, at| self.factors.words::<L>(group, side, at, eq.len());
        let upper = start + self.factors.tile_len / 2;
        let (a0, b0, a1, b1) = (&read(0, start), &read(1, start), &read(0, upper), &read(1, upper));
        Some(L::run(
            #[inline(always)]
            || {
                let mut totals = [Product::zeroed(); 3];
                for (point, Product(total)) in totals.iter_mut().enumerate() {
                    let mut sums = [L::sum_for(2 * eq.len()); 6];
                    (sums[0], sums[5]) = (L::sum_for(eq.len()), L::sum_for(eq.len()));
                    for (at, eq) in eq.iter().enumerate().take(PIECE) {
                        let [low, high] = match point {
                            0 => signed_product(a1[at] - a0[at], b1[at] - b0[at]),
                            1 => signed_product(a0[at], b0[at]),
                            _ => signed_product(a1[at], b1[at]),
                        };
                        for_limbs!(k => {
                            sums[k] = L::add_product(sums[k], low.factor(), eq.0[k]);
                            sums[k + 1] = L::add_product(sums[k + 1], high.factor(), eq.0[k]);
                        });
                    }
                    // eq adds up to 1, so the bias counts once.
                    let integer = Product::zeroed().plus_sums(&sums).reduce();
                    total[..5].copy_from_slice(&add_limbs(integer.0, &self.correction));
                }
                totals
            },
        ))
    }
}

/// The two words of a·b, the upper with its bias, for signed factors within 52 bits.
#[inline(always)]
fn signed_product<L: Lanes>(a: L, b: L) -> [L; 2] {
    let (mask, bias) = (L::splat(LOW_52), L::splat(BIAS));
    let sum = L::sum(L::zero().primed(1, 0), bias.primed(0, 1));
    let (mut low, mut high) =
        L::split(L::add_product(sum, (a & mask).factor(), (b & mask).factor()));
    if L::USES_FLOATS {
        (low, high) = (low & mask, high + low.shift_right_signed(63));
    }
    // A negative factor was taken as 2^52 too large.
    let excess = (a.shift_right_signed(63) & b) + (b.shift_right_signed(63) & a);
    [low, (high - excess) & mask]
}
