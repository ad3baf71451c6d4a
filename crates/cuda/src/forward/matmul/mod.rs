//! Recognises the einsums that are matrix products, for the tensor cores.

mod routed;
mod split;
mod tiles;
mod vector;

use sworn_backend::{Link, Output, Result, Tensor};
use sworn_math::{Axis, Dim, Interval, MAX_RANK, Shape};

pub use self::routed::routed;
use self::split::{GROUP_LIMBS, TILE};
use super::chain::{follow, sum_and_follow};
use crate::Cuda;
use crate::runtime::Grid;
use crate::tensor::{Offsets, Precision, Routes, RoutesView, Sorting, Storage, is_ragged, volume};

/// A 32-bit sum takes a product of signed bytes for each term and each limb of a group.
const MOST_TERMS: usize = i32::MAX as usize / (GROUP_LIMBS << 14);

/// The grid's second dimension counts tiles.
const LONGEST_SIDE: usize = TILE * Grid::MOST_ACROSS;

/// Up to this many rows, a tile would be mostly padding.
const FEW: usize = 4;

/// Which tensor holds [ragged](is_ragged) pairs.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum PairsIn {
    Neither,
    Output,
    Left,
}

/// For each of a stack of matrices: output(row, column) = Σ left(row, term)·right(column, term).
pub struct Plan<'a> {
    left: &'a Tensor<Cuda>,
    right: &'a Tensor<Cuda>,
    matrices: Vec<Dim>,
    rows: Vec<Dim>,
    columns: Vec<Dim>,
    terms: Vec<Dim>,
    pairs_in: PairsIn,
    /// That tensor's shape.
    pairs: Option<&'a Shape>,
    /// The right operand is one matrix of `i16`, whose rows the kernels can read where they lie.
    reads_weight: bool,
    /// With these a row is a choice, and the weight has a matrix for each expert.
    routes: Option<&'a Routes>,
}

/// Whether it has rows of `i16`, of this length, that kernels can fetch 16 bytes at a time.
fn can_read_in_place(weight: &Tensor<Cuda>, terms: usize) -> bool {
    let buffer = &weight.buffer;
    matches!(buffer.storage, Storage::I16 | Storage::Scaled)
        && buffer.scaling.as_ref().is_none_or(|scaling| scaling.row_len.is_multiple_of(terms))
        && terms.is_multiple_of(8)
}

impl<'a> Plan<'a> {
    pub fn find(
        left: &'a Tensor<Cuda>,
        right: &'a Tensor<Cuda>,
        output: &'a Shape,
    ) -> Option<Self> {
        let (left, right) = match [left, right].map(|operand| operand.shape.has(Axis::TOKEN)) {
            [false, true] => (right, left),
            _ => (left, right),
        };
        let mut plan = Self::new(left, right, output)?;
        let [rows, columns, terms] =
            [&plan.rows, &plan.columns, &plan.terms].map(|dims| volume(dims));
        plan.reads_weight = can_read_in_place(right, terms)
            && plan.pairs_in != PairsIn::Left
            && volume(&plan.matrices) == 1
            && plan.is_row_major(&plan.columns, &right.shape);
        let pays = plan.reads_weight || (rows > FEW && columns > FEW);
        let fits = (8..=MOST_TERMS).contains(&terms.min(plan.term_tiles() * TILE))
            && rows.max(columns) <= LONGEST_SIDE;
        (pays && fits).then_some(plan)
    }

    fn new(left: &'a Tensor<Cuda>, right: &'a Tensor<Cuda>, output: &'a Shape) -> Option<Self> {
        let (pairs_in, pairs) = match [&left.shape, &right.shape, output].map(is_ragged) {
            [false, false, false] => (PairsIn::Neither, None),
            [false, false, true] => (PairsIn::Output, Some(output)),
            [true, false, false] => (PairsIn::Left, Some(&left.shape)),
            _ => return None,
        };
        let pick = |shape: &Shape, keep: &dyn Fn(Axis) -> bool| -> Vec<Dim> {
            shape.dims.iter().copied().filter(|dim| keep(dim.axis)).collect()
        };
        // The mask needs a row to be one token, so other axes go to the stack.
        let is_row = |axis| !right.shape.has(axis) && (pairs.is_none() || axis == Axis::TOKEN);
        let is_column =
            |axis| !left.shape.has(axis) && (pairs_in != PairsIn::Output || axis == Axis::EARLIER);
        let (rows, columns) = (pick(&left.shape, &is_row), pick(&right.shape, &is_column));
        let terms = pick(&right.shape, &|axis| !output.has(axis));
        let stacked = |axis| rows.iter().chain(&columns).all(|dim| dim.axis != axis);
        let matrices = pick(output, &stacked);
        let is_only = |dims: &[Dim], axis| matches!(dims, [dim] if dim.axis == axis);
        let is_causal = match pairs_in {
            PairsIn::Neither => true,
            PairsIn::Output => is_only(&rows, Axis::TOKEN) && is_only(&columns, Axis::EARLIER),
            PairsIn::Left => is_only(&rows, Axis::TOKEN) && is_only(&terms, Axis::EARLIER),
        };
        let plan = Self {
            left,
            right,
            matrices,
            rows,
            columns,
            terms,
            pairs_in,
            pairs,
            reads_weight: false,
            routes: None,
        };
        is_causal.then_some(plan)
    }

    fn routes_view(&self) -> RoutesView {
        self.routes.map_or_else(RoutesView::default, |routes| routes.view)
    }

    fn is_in_runs(&self) -> bool {
        self.routes.is_some_and(|routes| routes.sorting == Some(Sorting::InRuns))
    }

    /// The rows that tiles are cut from.
    fn tiled_rows(&self) -> usize {
        self.routes.map_or(volume(&self.rows), |routes| routes.slots)
    }

    /// The most tiles of terms that one tile of rows has.
    fn term_tiles(&self) -> usize {
        self.tiles_along(&self.terms, TILE, PairsIn::Left)
    }

    /// The same for the output's columns, in tiles of `width`.
    fn column_tiles(&self, width: usize) -> usize {
        self.tiles_along(&self.columns, width, PairsIn::Output)
    }

    /// The axes are the columns of pairs if those are in `tensor`.
    fn tiles_along(&self, dims: &[Dim], width: usize, tensor: PairsIn) -> usize {
        let Some(pairs) = self.pairs.filter(|_| self.pairs_in == tensor) else {
            return volume(dims).div_ceil(width);
        };
        let strips = pairs.strips(TILE.ilog2() as usize, width.ilog2() as usize);
        strips.map(|tiles| tiles.len()).fold(0, usize::max)
    }

    /// Whether a tensor is stored as `lines` by terms.
    fn is_row_major(&self, lines: &[Dim], stored: &Shape) -> bool {
        Offsets::new(&self.terms, stored).steps_by(1)
            && Offsets::new(lines, stored).steps_by(volume(&self.terms))
    }

    pub fn run(&self, cuda: &Cuda, output: &Output, links: &[Link<Cuda>]) -> Result<Tensor<Cuda>> {
        let is_vector = self.reads_weight
            && volume(&self.rows) <= FEW
            && self.pairs.is_none()
            && vector::kernel_name(self.left).is_some()
            && self.is_row_major(&self.rows, &self.left.shape);
        if is_vector {
            return cuda.produce_through(output, Precision::I128, links, |target, chain| {
                vector::multiply(cuda, self, target, chain, &output.shape)
            });
        }
        let multiply = |output: &Output| {
            cuda.produce(output, Precision::I128, |target| {
                tiles::multiply(cuda, self, target, &output.shape)
            })
        };
        let terms = Interval::new(0, volume(&self.terms) as i128);
        let bounds = self.left.bounds.times(self.right.bounds).times(terms);
        // A part must not overflow where the whole sum would not, nor the other way round.
        let can_part = bounds.signed_bits() < 128 && output.shape.rank() < MAX_RANK;
        if let Some(parts) = tiles::parts(cuda, self).filter(|_| can_part) {
            let shape = [parts].into_iter().chain(output.shape.dims.iter().copied()).collect();
            let sums = multiply(&Output { shape, bounds, label: output.label })?;
            return sum_and_follow(cuda, &sums, output, links);
        }
        follow(cuda, multiply(output)?, links)
    }
}
