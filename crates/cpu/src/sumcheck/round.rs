//! One round's pass over a table, cut into pieces for the workers.
//!
//! A tile has two *parts* of equal length in a round with no challenge: the rows at 0 and at 1.
//! With one it has four: those two, and then the partners that they fold with.

use bytemuck::Zeroable;
use sworn_math::Scalar;
use sworn_math::field::ZERO;
use sworn_math::multilinear::eq_table;

use super::rows::{Row, Update, add_rows, add_slopes};
use super::totals::Totals;
use super::{PIECE, Source};
use crate::field::{Multiplicand, Product, Residue};
use crate::parallel;
use crate::simd::{Lanes, Single};

/// The most pairs of rows in a task.
const TASK_LEN: usize = 8 * PIECE;

/// Where a round's polynomial is evaluated, besides infinity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// For the first round of a tree's level only.
    Nowhere,
    AtZero,
    AtZeroAndOne,
}

pub struct Round<'a, L: Lanes, const C: usize> {
    source: Option<&'a dyn Source<L, C>>,
    update: Update<L>,
    /// The rows in a part.
    half: usize,
    /// eq is the product of a weight within a piece and one for the piece.
    within: Vec<Multiplicand<L>>,
    across: Vec<Residue<Single>>,
    weights: &'a [Residue<L>],
    wanted: Wanted,
    /// Zero, for a piece's products with eq.
    primed: Product<L>,
}

/// The same rows of each of a group's parts. Those of a part that is not stored are empty.
struct Piece<'a, L, const C: usize> {
    group: usize,
    start: usize,
    parts: [&'a mut [Row<L, C>]; 4],
}

impl<'a, L: Lanes, const C: usize> Round<'a, L, C> {
    pub fn new(
        source: Option<&'a dyn Source<L, C>>,
        update: Update<L>,
        point: &[Scalar],
        weights: &'a [Residue<L>],
        wanted: Wanted,
    ) -> Self {
        let (low, high) = point.split_at(point.len().min(PIECE.ilog2() as usize));
        let [within, across] =
            [low, high].map(|own| eq_table(own, 1 << own.len()).into_iter().map(Residue::of));
        let within = L::run(
            #[inline(always)]
            || {
                let mut all = Vec::with_capacity(within.len());
                for eq in within {
                    all.push(Residue::splat(&eq).multiplicand());
                }
                all
            },
        );
        let (across, primed) = (across.collect(), Product::zeroed().primed(within.len()));
        Self { source, update, half: 1 << point.len(), within, across, weights, wanted, primed }
    }

    /// The sums at infinity, at 0 and at 1. Each group has an equal share of `stored`, which
    /// starts with its first `stored_parts` parts.
    pub fn run(&self, mut stored: &mut [Row<L, C>], stored_parts: usize) -> [Scalar; 3] {
        let (groups, len) = (self.weights.len(), self.within.len());
        let share = stored.len() / groups.max(1);
        let mut pieces = (0..groups).flat_map(|group| {
            let own = stored.split_off_mut(..share).expect("each group has a share");
            let mut parts = own.chunks_mut(self.half).take(stored_parts);
            let mut parts = [(); 4].map(|()| parts.next().unwrap_or_default().chunks_mut(len));
            (0..self.half).step_by(len).map(move |start| Piece {
                group,
                start,
                parts: parts.each_mut().map(|own| own.next().unwrap_or_default()),
            })
        });
        let workers = parallel::workers_for(groups * (self.half + 1) * 3 * C * L::PRODUCT_NANOS);
        let task_len = (groups * self.half / (8 * workers)).clamp(len, TASK_LEN);
        let tasks = std::iter::from_fn(|| {
            Some(pieces.by_ref().take(task_len / len).collect::<Vec<_>>())
                .filter(|own| !own.is_empty())
        });
        let scratch_len = self.source.map_or(0, |_| (self.parts() - stored_parts) * self.grain());
        let start = || (Totals::new(), vec![Row::zeroed(); scratch_len]);
        let states = parallel::fold(workers, tasks, start, |(totals, scratch), pieces| {
            pieces.into_iter().for_each(|piece| self.add(piece, scratch, totals));
        });

        let mut sums = [ZERO; 3];
        for (totals, _) in states {
            sums.iter_mut().zip(totals.sums()).for_each(|(sum, own)| *sum += own);
        }
        sums
    }

    fn sums(&self) -> usize {
        1 + self.wanted as usize
    }

    fn parts(&self) -> usize {
        if self.update.challenge.is_some() { 4 } else { 2 }
    }

    fn grain(&self) -> usize {
        self.source.map_or(PIECE, Source::grain).min(self.within.len())
    }

    fn add(&self, piece: Piece<L, C>, scratch: &mut [Row<L, C>], totals: &mut Totals<L>) {
        let Piece { group, start, .. } = piece;
        let is_first = piece.parts[0].is_empty();
        let known = self
            .source
            .filter(|_| is_first)
            .and_then(|own| own.first_sums(group, start, &self.within));
        let sums = known.unwrap_or_else(|| self.sum_rows(piece, scratch));
        let across = (self.across.len() > 1).then(|| &self.across[start / self.within.len()]);
        totals.add(&sums[..self.sums()], &self.weights[group], across);
    }

    fn sum_rows(&self, piece: Piece<L, C>, scratch: &mut [Row<L, C>]) -> [Product<L>; 3] {
        let (Piece { group, start, parts }, grain) = (piece, self.grain());
        let mut stored = parts.map(|own| own.chunks_mut(grain));
        let mut sums = [Product::zeroed(); 3];
        sums[..self.sums()].fill(self.primed);
        for (eq, start) in self.within.chunks(grain).zip((start..).step_by(grain)) {
            let mut spare = scratch.chunks_mut(grain);
            let mut parts = stored
                .each_mut()
                .map(|own| own.next().or_else(|| spare.next()).unwrap_or_default());
            if let Some(source) = self.source {
                for (number, rows) in parts[..self.parts()].iter_mut().enumerate() {
                    source.fill(group, start + number * self.half, rows);
                }
            }
            match self.wanted {
                Wanted::Nowhere => add_slopes(&self.update, [parts[0], parts[1]], eq, &mut sums[0]),
                _ => add_rows(&self.update, parts, eq, &mut sums[..self.sums()]),
            }
        }
        sums
    }
}
