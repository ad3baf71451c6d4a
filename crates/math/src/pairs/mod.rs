//! The geometry of pairs: which exist, where they are stored, and which tiles they meet.
//!
//! Row i *reaches* the earlier rows lo(i) ..= past + i, where lo is the shape's [`Band`]. That one
//! rule gives a causal triangle, a sliding window, a past, and many texts end to end. The pairs at
//! one index of the fixed axes are a *matrix*, whose *columns* are the earlier rows. It is stored
//! row after row, with no gaps.
//!
//! Except for [`Shape::with_band`], the methods here are for shapes of pairs alone. Kernels have
//! their own copy of this geometry, in `crates/cuda/kernels/tensor/pairs.cuh`.

mod band;
#[cfg(test)]
mod tests;
mod tiles;

use std::ops::Range;

pub use band::Band;
pub use tiles::Cut;

use crate::field::ZERO;
use crate::multilinear::running_sums;
use crate::{Scalar, Shape, in_memory};

impl Shape {
    /// Gives pairs this band. Any other shape stays as it is.
    ///
    /// # Panics
    /// If the band has another number of rows, or starts a row after that row's own column.
    pub fn with_band(self, band: Band) -> Self {
        if !self.is_pairs() {
            return self;
        }
        assert!(band.fits(&self), "a band gives each row of its pairs a pair");
        Self { band, ..self }
    }

    /// The length of `TOKEN`.
    #[inline]
    pub fn rows(&self) -> usize {
        self.dims[self.rank() - 2].len
    }

    /// The length of `EARLIER`.
    #[inline]
    pub fn columns(&self) -> usize {
        self.dims[self.rank() - 1].len
    }

    /// How many earlier rows come before row 0.
    #[inline]
    pub fn past(&self) -> usize {
        self.columns() - self.rows()
    }

    /// Whether each row i reaches 0 ..= i.
    pub fn is_triangle(&self) -> bool {
        self.past() == 0 && self.band == Band::default()
    }

    /// The columns that a row has. It has one at least.
    #[inline]
    pub fn reach(&self, row: usize) -> Range<usize> {
        self.band.first(row)..self.past() + row + 1
    }

    /// The columns that any of these rows has. There is no gap, since each row has its own column.
    pub fn reach_of(&self, rows: Range<usize>) -> Range<usize> {
        self.reach(rows.start).start..self.reach(rows.end - 1).end
    }

    /// The rows that have any of these columns.
    pub fn rows_reaching(&self, columns: Range<usize>) -> Range<usize> {
        let end = self.count_rows(|row| self.band.first(row) < columns.end);
        columns.start.saturating_sub(self.past())..end
    }

    /// Where a row's first pair is stored within a matrix. The row may be one past the last.
    #[inline]
    pub fn row_start(&self, row: usize) -> usize {
        in_memory(self.pairs_before(row))
    }

    #[inline]
    pub(crate) fn pairs_before(&self, row: usize) -> u64 {
        let (rows, past) = (row as u64, self.past() as u64);
        rows * past + rows * (rows + 1) / 2 - self.band.skipped(row)
    }

    #[inline]
    pub fn matrix_entries(&self) -> usize {
        self.row_start(self.rows())
    }

    /// Where a pair is stored within a matrix, if it exists. The row must exist.
    #[inline]
    pub fn pair_offset(&self, row: usize, column: usize) -> Option<usize> {
        let reach = self.reach(row);
        reach.contains(&column).then(|| self.row_start(row) + (column - reach.start))
    }

    /// The row and the column at an offset within a matrix.
    pub fn pair_at(&self, offset: usize) -> (usize, usize) {
        let row = self.count_rows(|row| self.row_start(row + 1) <= offset);
        (row, self.reach(row).start + (offset - self.row_start(row)))
    }

    /// The same entries, without the first columns that no row reaches.
    pub fn trimmed(&self) -> Self {
        let unreached = self.band.first(0);
        let mut dims = self.dims.clone();
        dims[self.rank() - 1].len -= unreached;
        Self { dims, band: Band::new((0..self.rows()).map(|row| self.band.first(row) - unreached)) }
    }

    /// A shape whose first axis is the columns of these pairs, with their rows in its place.
    pub fn rows_in_place_of_columns(&self, earlier: &Self) -> Self {
        let (first, rest) = earlier.dims.split_first().expect("a first axis exists");
        assert_eq!(*first, self.dims[self.rank() - 1], "the first axis is the pairs' columns");
        [self.dims[self.rank() - 2]].iter().chain(rest).copied().collect()
    }

    /// For each row, the sum of the weights of its columns.
    pub fn sums_by_row(&self, column_weights: &[Scalar]) -> Vec<Scalar> {
        let before = running_sums([&[ZERO], column_weights].concat());
        let reaches = (0..self.rows()).map(|row| self.reach(row));
        reaches.map(|reach| before[reach.end] - before[reach.start]).collect()
    }

    /// For each column, the sum of the weights of the rows that have it.
    pub fn sums_by_column(&self, row_weights: &[Scalar]) -> Vec<Scalar> {
        // A row's weight joins the running sum where its reach starts, and leaves where that ends.
        let mut changes = vec![ZERO; self.columns() + 1];
        for (row, weight) in row_weights.iter().enumerate() {
            changes[self.reach(row).start] += weight;
            changes[self.reach(row).end] -= weight;
        }
        changes.pop();
        running_sums(changes)
    }

    /// How many rows pass a test that no row passes after one that fails it.
    fn count_rows(&self, passes: impl Fn(usize) -> bool) -> usize {
        let (mut low, mut high) = (0, self.rows());
        while low < high {
            let middle = low.midpoint(high);
            if passes(middle) { low = middle + 1 } else { high = middle }
        }
        low
    }
}
