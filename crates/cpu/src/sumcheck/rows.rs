//! The arithmetic on a table's rows.
//!
//! A fold with r makes lower + r/(1 − r)·upper, which needs no subtraction, and leaves the factor
//! 1 − r to the table. Entries start under 8ℓ, and gain under 5.25ℓ with each fold and with λ. They
//! are [shrunk](shrink) before they can reach 64ℓ.

use bytemuck::Zeroable;
use sworn_math::field::ONE;

use crate::field::{Constant, Multiplicand, Product, Residue};
use crate::simd::{Lanes, prefetch_past};

pub type Row<L, const C: usize> = [Residue<L>; C];

/// The most folds that keep entries in their bounds.
pub const MOST_FOLDS: usize = 9;

/// Entries are asked for this many bytes before they are needed, along a run of rows.
pub const AHEAD: usize = 2560;

/// The columns of p and q, for a node in the lower (0) or the upper (1) half of its level.
#[inline(always)]
pub fn columns_of_half<const C: usize>(half: usize) -> (Option<usize>, usize) {
    if C == 4 { (Some(3 * half), 2 - half) } else { (None, half) }
}

/// What is still to be done to a row before it is summed.
pub struct Update<L: Lanes> {
    /// r/(1 − r)
    pub challenge: Option<Constant<L>>,
    /// The last column is to gain λ times the second.
    pub lambda: Option<Constant<L>>,
    /// How many bytes past a row the one to ask for is.
    pub ahead: usize,
}

impl<L: Lanes> Update<L> {
    /// Each row folds with row `at` of its partners, if there is a challenge.
    #[inline(always)]
    pub fn apply<const C: usize>(
        &self,
        [a, b]: [&mut Row<L, C>; 2],
        partners: [&[Row<L, C>]; 2],
        at: usize,
    ) {
        if let Some(challenge) = &self.challenge {
            let partners = partners[0][at].iter().zip(&partners[1][at]);
            for ((a, b), (c, d)) in a.iter_mut().zip(&mut *b).zip(partners) {
                for entry in [&*a, b, c, d] {
                    prefetch_past(entry, self.ahead);
                }
                [*a, *b] = challenge.add_multiples([a, b], [c, d]);
            }
        }
        self.add_lambda([a, b]);
    }

    #[inline(always)]
    fn add_lambda<const C: usize>(&self, [a, b]: [&mut Row<L, C>; 2]) {
        if let (4, Some(lambda)) = (C, &self.lambda) {
            [a[C - 1], b[C - 1]] = lambda.add_multiples([&a[C - 1], &b[C - 1]], [&a[1], &b[1]]);
        }
    }
}

/// Takes each entry under 2ℓ.
pub fn shrink<L: Lanes>(entries: &mut [Residue<L>]) {
    L::run(
        #[inline(always)]
        || {
            let one = Residue::splat(&Residue::of(ONE));
            for entry in entries {
                *entry = *entry * one;
            }
        },
    );
}

/// Σ_k A_k·B_k
#[inline(always)]
pub fn summand<L: Lanes, const C: usize>(row: &Row<L, C>) -> Product<L> {
    match C {
        4 => Product::of_two([&row[0], &row[1], &row[C - 2], &row[C - 1]]),
        _ => Product::of(&row[0], &row[1]),
    }
}

/// Updates the rows of the lower and upper half, each with its partners, and adds Σ eq·summand to
/// the sums at infinity, at 0 and, if a product has a third, at 1. They are primed for it.
pub fn add_rows<L: Lanes, const C: usize>(
    update: &Update<L>,
    [lower, upper, lower_partners, upper_partners]: [&mut [Row<L, C>]; 4],
    eq: &[Multiplicand<L>],
    sums: &mut [Product<L>],
) {
    let [at_infinity, at_zero, at_one @ ..] = sums else { unreachable!("a round has two sums") };
    L::run(
        #[inline(always)]
        || {
            for (at, ((lower, upper), eq)) in lower.iter_mut().zip(upper).zip(eq).enumerate() {
                update.apply([lower, upper], [lower_partners, upper_partners], at);
                let mut slope = [Residue::zeroed(); C];
                for ((slope, lower), upper) in slope.iter_mut().zip(&*lower).zip(&*upper) {
                    if update.challenge.is_none() {
                        prefetch_past(lower, update.ahead);
                        prefetch_past(upper, update.ahead);
                    }
                    *slope = upper.minus(lower);
                }
                let [value, slope] = Product::reduce_both([summand(lower), summand(&slope)]);
                *at_zero = at_zero.plus_unprimed(&value.multiplicand(), eq);
                *at_infinity = at_infinity.plus_unprimed(&slope.multiplicand(), eq);
                if let (2, [at_one]) = (C, &mut *at_one) {
                    *at_one = at_one.plus_unprimed(&summand(upper).reduce().multiplicand(), eq);
                }
            }
        },
    );
}

/// Adds Σ eq·summand at infinity for a tree's level, and changes no row: λ goes on the slopes.
pub fn add_slopes<L: Lanes, const C: usize>(
    update: &Update<L>,
    [lower, upper]: [&[Row<L, C>]; 2],
    eq: &[Multiplicand<L>],
    sum: &mut Product<L>,
) {
    L::run(
        #[inline(always)]
        || {
            for ((lower, upper), eq) in lower.chunks(2).zip(upper.chunks(2)).zip(eq.chunks(2)) {
                let mut slopes = [Row::<L, C>::zeroed(); 2];
                let rows = lower.as_flattened().iter().zip(upper.as_flattened());
                for (slope, (lower, upper)) in slopes.as_flattened_mut().iter_mut().zip(rows) {
                    prefetch_past(lower, update.ahead);
                    prefetch_past(upper, update.ahead);
                    *slope = upper.minus(lower);
                }
                let [a, b] = &mut slopes;
                update.add_lambda([a, b]);
                for (slope, eq) in Product::reduce_both([summand(a), summand(b)]).iter().zip(eq) {
                    *sum = sum.plus_unprimed(&slope.multiplicand(), eq);
                }
            }
        },
    );
}
