//! Σ weight · entry along a row of integers, with no reduction until the end.

use std::ops::Range;

use bytemuck::Zeroable;
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::words::{BIAS, BIAS_SCALAR, read_words};
use crate::field::{INTEGER_SCALE, Multiplicand, Product, RADIX, Residue, carry_through};
use crate::simd::{Lanes, Single, for_limbs, prefetch};
use crate::tensor::{Run, View};

/// This many terms are summed before a reduction: each adds under 2^53 to a column.
const PIECE: usize = 768;

pub struct Weights<L: Lanes> {
    /// Each is R times too large, which the reduction takes out.
    vectors: Vec<Multiplicand<L>>,
    /// Entry k is what the bias adds to the first k vectors' products.
    biases: Vec<Scalar>,
}

pub struct Scratch<L> {
    words: Vec<L>,
    long: Vec<i128>,
}

impl<L> Scratch<L> {
    pub fn new() -> Self {
        Self { words: Vec::new(), long: Vec::new() }
    }
}

impl<L: Lanes> Weights<L> {
    pub fn new(weights: &[Scalar]) -> Self {
        let (mut vectors, mut biases) = (Vec::new(), vec![ZERO]);
        for weights in weights.chunks(L::WIDTH) {
            let scaled = weights.iter().map(|weight| Residue::raw(&(INTEGER_SCALE * weight)));
            vectors.push(Residue::gather(scaled).multiplicand());
            biases.push(biases[biases.len() - 1] + weights.iter().sum::<Scalar>() * BIAS_SCALAR);
        }
        Self { vectors, biases }
    }

    /// Over the weights of `columns`, and the entries from `offset` on, which have `words` words each.
    pub fn dot(
        &self,
        view: &View,
        words: usize,
        offset: usize,
        columns: Range<usize>,
        scratch: &mut Scratch<L>,
    ) -> Scalar {
        let mut total = ZERO;
        // Pieces start at a whole vector of weights, and zeros come before the first entry.
        for start in (columns.start / L::WIDTH * L::WIDTH..columns.end).step_by(PIECE) {
            let (from, end) = (start.max(columns.start), columns.end.min(start + PIECE));
            let offset = offset + (from - columns.start);
            let run = Run { at: from - start, offset, stride: 1, len: end - from };
            let (first, vectors) = (start / L::WIDTH, (end - start).div_ceil(L::WIDTH));
            scratch.words.resize(words * vectors, L::zeroed());
            read_words(view, [run], words, &mut scratch.long, &mut scratch.words);
            prefetch(view.bytes(run.offset + run.len, run.len));

            let (weights, mut rows) = (&self.vectors[first..], scratch.words.rchunks(vectors));
            let top = sum_of_products(weights, rows.next().expect("a word exists"), BIAS);
            let top = top - (self.biases[first + vectors] - self.biases[first]);
            total +=
                rows.fold(top, |higher, row| higher * RADIX + sum_of_products(weights, row, 0));
        }
        total
    }
}

fn sum_of_products<L: Lanes>(weights: &[Multiplicand<L>], words: &[L], bias: u64) -> Scalar {
    L::run(
        #[inline(always)]
        || {
            let mut sums = [L::sum_for(words.len()); 5];
            for (weight, word) in weights.iter().zip(words) {
                let word = (*word + L::splat(bias)).factor();
                for_limbs!(k => sums[k] = L::add_product(sums[k], word, weight.0[k]));
            }
            let (mut all_lanes, mut total) = (Product::<Single>::zeroed(), [ZERO]);
            for (sum, column) in
                all_lanes.0.iter_mut().zip(Product::<L>::zeroed().plus_sums(&sums).0)
            {
                *sum = Single(column.words().iter().fold(0, |sum, own| sum.wrapping_add(*own)));
            }
            // A single lane cannot clear a negative column, so the first five are carried.
            for start in 0..2 {
                let columns = all_lanes.0[start..].first_chunk_mut().expect("there are ten");
                *columns = carry_through(*columns);
            }
            all_lanes.reduce().store(&mut total);
            total[0]
        },
    )
}
