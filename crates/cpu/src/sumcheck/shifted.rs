//! The columns u = q + p/λ of the leaves' sumcheck, whose first round and fold use small integers.

use std::sync::Arc;

use ark_ff::Field;
use bytemuck::Zeroable;
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::columns::{Constants, Needs};
use super::keys::{BIAS, Keys, Leaf, Pairs};
use super::rows::Row;
use super::{PIECE, Source};
use crate::field::{Affine, Multiplicand, Product, Residue, add_limbs};
use crate::simd::{Lanes, for_limbs};

/// Added to the signed words of the first round.
const ROUND_BIAS: u64 = 1 << 51;

/// Makes u_0 and u_1 as integers, folded with r if there is one.
pub struct Shifted<L: Lanes> {
    keys: Arc<Keys<L>>,
    /// 1/λ
    inverse: Scalar,
    challenge: Option<Scalar>,
    /// The base's shares in a lower and an upper row. Then those of b = base + 1/λ, which takes the
    /// place of the base and p where there are no counts.
    shares: Vec<[Residue<L>; 4]>,
    /// Those of −at_zero.
    at_zero: Vec<[Residue<L>; 2]>,
    /// Of the first one, three and five words in [`entry`](Self::entry).
    of_x: Affine<L, 1>,
    with_y: Affine<L, 3>,
    with_counts: Affine<L, 5>,
    /// For the first round: b², b and 1, and the correction for [`ROUND_BIAS`].
    powers: Vec<[Residue<L>; 4]>,
}

impl<L: Lanes> Shifted<L> {
    pub fn new(keys: Arc<Keys<L>>, inverse: Scalar, challenge: Option<Scalar>) -> Self {
        let r = challenge.unwrap_or(ZERO);
        let factors = [r, -keys.beta, -keys.beta * r, inverse, inverse * r];
        let shares = keys.for_constants(|&Constants { base, .. }| {
            let b = base + inverse;
            [base - base * r, base * r, b - b * r, b * r]
        });
        let at_zero = keys.for_constants(|own| [own.at_zero * (r - ONE), -own.at_zero * r]);
        let powers = keys.for_constants(|&Constants { base, .. }| {
            let b = base + inverse;
            [b.square(), b, ONE, -Scalar::from(ROUND_BIAS) * (b.square() + b + ONE)]
        });
        let (of_x, with_y, with_counts) = (
            Affine::biased(&factors, BIAS),
            Affine::biased(&factors, BIAS),
            Affine::biased(&factors, BIAS),
        );
        Self { keys, inverse, challenge, shares, at_zero, of_x, with_y, with_counts, powers }
    }

    /// The row that one folds with is this much further on.
    fn partner(&self) -> usize {
        self.challenge.map_or(0, |_| self.keys.pairs / 2)
    }

    #[inline(always)]
    fn entry(&self, pairs: &Pairs<L>, lower: Leaf<L>, upper: Leaf<L>) -> Residue<L> {
        let (bias, shares) = (L::splat(BIAS), &self.shares[pairs.constants]);
        let (dc, dy, dp) = (upper.c - lower.c, upper.y - lower.y, upper.p - lower.p);
        let [dc, y, dy, p, dp] = [dc + bias, lower.y + bias, dy + bias, lower.p + bias, dp + bias];
        let (mut sum, shares) = match pairs.needs {
            Needs { has_counts: true, .. } => {
                (self.with_counts.at([dc, y, dy, p, dp]), &shares[..2])
            }
            Needs { has_y: true, .. } => (self.with_y.at([dc, y, dy]), &shares[2..]),
            _ => (self.of_x.at([dc]), &shares[2..]),
        };
        sum = add_limbs(add_limbs(sum, &shares[0].masked(lower.m)), &shares[1].masked(upper.m));
        if pairs.needs.has_at_zero {
            let [of_lower, of_upper] = &self.at_zero[pairs.constants];
            sum = add_limbs(sum, &of_lower.masked(lower.s()));
            sum = add_limbs(sum, &of_upper.masked(upper.s()));
        }
        sum[0] = sum[0] + lower.c;
        Residue::lift(sum, 1)
    }
}

impl<L: Lanes> Source<L, 2> for Shifted<L> {
    fn fill(&self, group: usize, start: usize, rows: &mut [Row<L, 2>]) {
        let (pairs, partner) = (self.keys.of_group(group), self.partner());
        if pairs.needs.is_long {
            let r = self.challenge.unwrap_or(ZERO);
            for (row, at) in rows.iter_mut().zip(start..) {
                *row = [0, 1].map(|side| {
                    self.keys.of_long(group, |pair| {
                        let [lower, upper] = [at, at + partner]
                            .map(|at| pair(at)[side])
                            .map(|[p, q]| q + p * self.inverse);
                        lower + r * (upper - lower)
                    })
                });
            }
            return;
        }
        L::run(
            #[inline(always)]
            || {
                for (row, at) in rows.iter_mut().zip(start..) {
                    row[0] = self.entry(&pairs, pairs.leaf(at, 0), pairs.leaf(at + partner, 0));
                    row[1] = self.entry(&pairs, pairs.leaf(at, 1), pairs.leaf(at + partner, 1));
                }
            },
        );
    }

    fn folded(&self, challenge: Scalar) -> Option<Box<dyn Source<L, 2>>> {
        Some(Box::new(Self::new(Arc::clone(&self.keys), self.inverse, Some(challenge))))
    }

    /// With u = m·b + c, a product is m_0·m_1·b² + (m_0·c_1 + m_1·c_0)·b + c_0·c_1. Its three
    /// small factors are summed on their own.
    fn first_sums(
        &self,
        group: usize,
        start: usize,
        eq: &[Multiplicand<L>],
    ) -> Option<[Product<L>; 3]> {
        let (pairs, half) = (self.keys.of_group(group), self.keys.pairs / 2);
        if pairs.needs != Needs::default() {
            return None;
        }
        let [powers @ .., correction] = &self.powers[pairs.constants];
        Some(L::run(
            #[inline(always)]
            || {
                let mut words = [[[L::zero(); 3]; 2]; PIECE];
                for (words, at) in words[..eq.len()].iter_mut().zip(start..) {
                    let (a, b) = (pairs.leaf(at, 0), pairs.leaf(at, 1));
                    let (c, d) = (pairs.leaf(at + half, 0), pairs.leaf(at + half, 1));
                    // With no counts, p is m as a number.
                    words[0] = product_words([a.p, a.c], [b.p, b.c]);
                    words[1] = product_words([c.p - a.p, c.c - a.c], [d.p - b.p, d.c - b.c]);
                }
                let mut totals = [Product::zeroed(); 2];
                for (power, factor) in powers.iter().enumerate() {
                    let mut sums = [[L::sum_for(eq.len()); 5]; 2];
                    for (point, sums) in sums.iter_mut().enumerate() {
                        let mut own = *sums;
                        for (words, eq) in words.iter().zip(eq) {
                            let word = words[point][power].factor();
                            for_limbs!(k => own[k] = L::add_product(own[k], word, eq.0[k]));
                        }
                        *sums = own;
                    }
                    let (zero, [a, b]) = (Product::zeroed(), &sums);
                    let [a, b] = Product::reduce_both([zero.plus_sums(a), zero.plus_sums(b)]);
                    totals = [totals[0].plus(&a, factor), totals[1].plus(&b, factor)];
                }
                // eq adds up to 1, so the bias counts once.
                for Product(total) in &mut totals {
                    for_limbs!(k => total[k] = total[k] + correction.0[k]);
                }
                [totals[1], totals[0], Product::zeroed()]
            },
        ))
    }
}

#[inline(always)]
fn product_words<L: Lanes>([m0, c0]: [L; 2], [m1, c1]: [L; 2]) -> [L; 3] {
    let (bias, mixed) = (L::splat(ROUND_BIAS), L::short_product(m0, c1) + L::short_product(m1, c0));
    [L::short_product(m0, m1) + bias, mixed + bias, L::short_product(c0, c1) + bias]
}
