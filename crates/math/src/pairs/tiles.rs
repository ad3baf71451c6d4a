//! The tiles that meet a matrix of pairs. Those of the same rows are a *strip*.

use std::ops::Range;

use crate::{Index, Shape, Tiling, in_memory};

/// Which columns each row of a tile has. Both are counted from the tile's origin.
/// The default cuts nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cut {
    /// Row i has no column before `firsts[i]`, if the list is that long.
    pub firsts: Vec<usize>,
    /// Row i has no column past i + `diagonal`.
    pub diagonal: Option<isize>,
}

impl Cut {
    pub fn is_whole(&self) -> bool {
        self.firsts.is_empty() && self.diagonal.is_none()
    }

    /// Those that a row has among the first `width` columns. The start is never past the end.
    pub fn columns(&self, row: usize, width: usize) -> Range<usize> {
        let past_diagonal = |diagonal| (row + 1).saturating_add_signed(diagonal).min(width);
        let end = self.diagonal.map_or(width, past_diagonal);
        self.firsts.get(row).map_or(0, |first| end.min(*first))..end
    }
}

impl Shape {
    /// For each strip of tiles of 2^`row_bits` by 2^`column_bits`: those that have a pair,
    /// numbered from column 0.
    pub fn strips(
        &self,
        row_bits: usize,
        column_bits: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        (0..self.rows()).step_by(1 << row_bits).map(move |row| {
            let reach = self.reach_of(row..self.rows().min(row + (1 << row_bits)));
            reach.start >> column_bits..reach.end.div_ceil(1 << column_bits)
        })
    }
}

impl Tiling {
    /// For pairs: the first row and column of each tile of one matrix, in order.
    pub fn corners(&self) -> impl Iterator<Item = [usize; 2]> {
        let [row_bits, column_bits] = self.pair_bits();
        let strips = self.shape.strips(row_bits, column_bits).enumerate();
        strips.flat_map(move |(strip, tiles)| {
            tiles.map(move |tile| [strip << row_bits, tile << column_bits])
        })
    }

    /// For pairs: the number of [`corners`](Self::corners), in constant time.
    pub fn matrix_tiles(&self) -> usize {
        in_memory(self.count_in_matrix())
    }

    pub fn count_in_matrix(&self) -> u64 {
        let [row_bits, column_bits] = self.pair_bits();
        let (height, width) = (1u64 << row_bits, 1u64 << column_bits);
        let strips = (self.shape.rows() as u64).div_ceil(height);
        // Strip k, counted from 1, ends after ⌊(lead + k·height) / width⌋ tiles, unless it is last.
        let lead = self.shape.past() as u64 + width - 1;
        let ends = if height >= width {
            (strips - 1) * (lead / width) + height / width * strips * (strips - 1) / 2
        } else {
            let sum_below = |end| sum_of_quotients(lead / height + end, width / height);
            sum_below(strips) - sum_below(1)
        };
        let last_end = (self.shape.columns() as u64).div_ceil(width);
        ends + last_end - self.shape.band.skipped_tiles(row_bits, column_bits)
    }

    /// How the band's two edges cut a tile, within its [`extent`](Self::extent). An edge that takes
    /// nothing from there is left out, so only tiles on the lower edge take more than constant time.
    pub fn cut(&self, origin: &Index) -> Cut {
        if !self.shape.is_pairs() {
            return Cut::default();
        }
        let (axis, extent) = (self.shape.rank() - 2, self.extent(origin));
        let (rows, column) = (origin[axis]..origin[axis] + extent[axis], origin[axis + 1]);
        let width = extent[axis + 1];
        let first = |row| self.shape.reach(row).start.saturating_sub(column).min(width);
        let diagonal = (self.shape.reach(rows.start).end - 1) as isize - column as isize;
        Cut {
            firsts: if first(rows.end - 1) > 0 { rows.map(first).collect() } else { Vec::new() },
            diagonal: (diagonal < width as isize - 1).then_some(diagonal),
        }
    }

    fn pair_bits(&self) -> [usize; 2] {
        *self.bits.last_chunk().expect("pairs have two axes")
    }
}

/// Σ_{x < end} ⌊x / divisor⌋
fn sum_of_quotients(end: u64, divisor: u64) -> u64 {
    let (whole, rest) = (end / divisor, end % divisor);
    divisor * whole * whole.saturating_sub(1) / 2 + whole * rest
}
