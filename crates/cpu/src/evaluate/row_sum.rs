//! Σ weight · row, for rows of integers, with no reduction until the end.

use bytemuck::Zeroable;
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::words::{BIAS, BIAS_SCALAR, read_words};
use crate::field::{INTEGER_SCALE, Product, RADIX, Residue};
use crate::simd::{Lanes, Single, for_limbs, prefetch};
use crate::tensor::{Run, View};

/// The most rows in one sum: each of their words adds under 2^53 to a column.
pub const MOST_ROWS: usize = 640;
/// Rows are best no longer than this, so that the sums and a batch stay in the cache.
pub const LONGEST: usize = 1024;
/// This many rows of words are summed in registers.
const BATCH: usize = 8;
/// Rows are best announced this many before they are added.
pub const AHEAD: usize = BATCH;

pub struct RowSum<'a, L> {
    sums: Vec<[L; 6]>,
    /// Rows of words that wait, and each one's weight and bias.
    batch: Vec<L>,
    factors: Vec<(Residue<Single>, u64)>,
    /// The sum of the weights of the biased words.
    biased: Scalar,
    long: Vec<i128>,
    /// Cache lines to ask for while the next batch is summed.
    wanted: Vec<&'a u8>,
}

impl<'a, L: Lanes> RowSum<'a, L> {
    pub fn new() -> Self {
        Self {
            sums: vec![],
            batch: vec![],
            factors: vec![],
            biased: ZERO,
            long: vec![],
            wanted: vec![],
        }
    }

    pub fn start(&mut self, len: usize) {
        self.sums.clear();
        self.sums.resize(len.div_ceil(L::WIDTH), Zeroable::zeroed());
        self.batch.resize(BATCH * self.sums.len(), L::zeroed());
        self.biased = ZERO;
    }

    /// Tells of entries that are to be added later.
    pub fn announce(&mut self, view: &View<'a>, offset: usize, len: usize) {
        self.wanted.extend(view.bytes(offset, len).iter().step_by(64));
    }

    /// Adds the row that has `runs` of entries of `words` words, and zeros between them.
    pub fn add(
        &mut self,
        mut weight: Scalar,
        view: &View,
        words: usize,
        runs: impl IntoIterator<Item = Run>,
    ) {
        if self.factors.len() + words > BATCH {
            self.flush();
        }
        let rows = &mut self.batch[self.factors.len() * self.sums.len()..];
        read_words(view, runs, words, &mut self.long, &mut rows[..words * self.sums.len()]);
        for _ in 1..words {
            self.factors.push((Residue::raw(&weight), 0));
            weight *= RADIX;
        }
        self.factors.push((Residue::raw(&weight), BIAS));
        self.biased += weight;
    }

    /// `out` has the length that the sum was started with.
    pub fn finish(&mut self, out: &mut [Scalar]) {
        self.flush();
        let correction = Residue::raw(&-(self.biased * BIAS_SCALAR));
        L::run(
            #[inline(always)]
            || {
                let undo = Residue::splat(&Residue::of(INTEGER_SCALE));
                for (sums, out) in self.sums.iter().zip(out.chunks_mut(L::WIDTH)) {
                    let mut product = Product::zeroed();
                    product.0[..6].copy_from_slice(sums);
                    for_limbs!(k => product.0[k] = product.0[k] + L::splat(correction.0[k].0));
                    (product.reduce() * undo).store(out);
                }
            },
        );
    }

    fn flush(&mut self) {
        let Self { sums, batch, factors, wanted, .. } = self;
        let len = sums.len();
        // What an earlier batch left need not be a factor without its bias.
        batch[factors.len() * len..].fill(L::zero());
        factors.resize(BATCH, (Residue::zeroed(), 0));
        let all: &[_; BATCH] = factors.first_chunk().expect("the batch is full");
        let rows: [_; BATCH] = std::array::from_fn(|row| &batch[row * len..][..len]);
        let mut lines = wanted.chunks(wanted.len().div_ceil(len).max(1));
        L::run(
            #[inline(always)]
            || {
                let mut weights = [Residue::zeroed().multiplicand(); BATCH];
                for (weight, (own, _)) in weights.iter_mut().zip(all) {
                    *weight = Residue::<L>::splat(own).multiplicand();
                }
                for (at, columns) in sums.iter_mut().enumerate() {
                    for line in lines.next().unwrap_or_default() {
                        prefetch(*line);
                    }
                    let mut words = [L::zero(); BATCH];
                    for ((word, row), (_, bias)) in words.iter_mut().zip(rows).zip(all) {
                        *word = row[at] + L::splat(*bias);
                    }
                    let sum = Product::zeroed().plus_multiples(0, &words, &weights);
                    for (column, more) in columns.iter_mut().zip(sum.0) {
                        *column = *column + more;
                    }
                }
            },
        );
        factors.clear();
        wanted.clear();
    }
}
