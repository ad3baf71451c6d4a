//! One worker's share of a round's sums: at infinity, at 0 and at 1.

use bytemuck::Zeroable;
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use crate::field::{Product, Residue};
use crate::simd::{Lanes, Single};

/// So many sums under 40ℓ, with weights under 2ℓ, fit a product and reduce to under R/2.
const MOST_PIECES: usize = 200;

pub struct Totals<L> {
    /// Those of the latest pieces, not yet reduced.
    latest: [Product<L>; 3],
    pieces: usize,
    earlier: [Scalar; 3],
}

impl<L: Lanes> Totals<L> {
    pub fn new() -> Self {
        Self { latest: [Product::zeroed(); 3], pieces: 0, earlier: [ZERO; 3] }
    }

    /// Adds a piece's first sums, times its group's weight and its own, if that is not 1.
    pub fn add(&mut self, sums: &[Product<L>], group: &Residue<L>, own: Option<&Residue<Single>>) {
        L::run(
            #[inline(always)]
            || {
                let weight = match own {
                    Some(own) => *group * Residue::splat(own),
                    None => *group,
                };
                for (totals, sums) in self.latest.chunks_mut(2).zip(sums.chunks(2)) {
                    let reduced = Product::reduce_both([sums[0], sums[sums.len() - 1]]);
                    for (total, sum) in totals.iter_mut().zip(&reduced[..sums.len()]) {
                        *total = total.plus(sum, &weight);
                    }
                }
            },
        );
        self.pieces += 1;
        if self.pieces == MOST_PIECES {
            *self = Self { earlier: self.sums(), ..Self::new() };
        }
    }

    pub fn sums(&self) -> [Scalar; 3] {
        let (mut sums, lanes) = (self.earlier, &mut [ZERO; 8][..L::WIDTH]);
        for (sum, latest) in sums.iter_mut().zip(&self.latest) {
            let reduced = L::run(
                #[inline(always)]
                || latest.reduce(),
            );
            reduced.export(&ONE, lanes);
            *sum += lanes.iter().sum::<Scalar>();
        }
        sums
    }
}
