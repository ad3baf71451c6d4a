//! Finds a tensor's entries from the indices of another shape.

use std::ops::Range;

use sworn_math::{Axis, Dim, Index, MAX_RANK, Shape};

/// How far a tensor's offset moves along each axis of a list. It stays put along those it lacks.
#[derive(Clone)]
pub struct Strides {
    along: [usize; 2 * MAX_RANK],
    /// For pairs whose `TOKEN` is in the list.
    rows: Option<Rows>,
}

#[derive(Clone)]
struct Rows {
    pairs: Shape,
    /// Of `TOKEN` in the list.
    position: usize,
    /// Whether `EARLIER` is in the list. If not, an offset is that of its row's first pair.
    has_columns: bool,
}

impl Strides {
    pub fn new(tensor: &Shape, axes: &[Dim]) -> Self {
        let position = |axis| axes.iter().position(|dim| dim.axis == axis);
        let (mut along, mut rows, mut stride) = ([0; 2 * MAX_RANK], None, 1);
        for dim in tensor.dims.iter().rev() {
            if dim.axis == Axis::TOKEN && tensor.is_pairs() {
                let has_columns = position(Axis::EARLIER).is_some();
                let at = |position| Rows { pairs: tensor.clone(), position, has_columns };
                (rows, stride) = (position(dim.axis).map(at), tensor.matrix_entries());
            } else {
                position(dim.axis).into_iter().for_each(|at| along[at] = stride);
                stride *= dim.len;
            }
        }
        Self { along, rows }
    }

    /// Meaningless for the rows of pairs, which are not evenly spaced.
    pub fn along(&self, position: usize) -> usize {
        self.along[position]
    }

    /// The entry must exist.
    #[inline(always)]
    pub fn offset(&self, index: &[usize]) -> usize {
        let even = index.iter().zip(&self.along).map(|(at, stride)| at * stride).sum();
        let Some(Rows { pairs, position, has_columns }) = &self.rows else { return even };
        let row = index[*position];
        even + pairs.row_start(row) - if *has_columns { pairs.reach(row).start } else { 0 }
    }
}

/// Cuts a range of offsets into runs along the last axis: each one's first index and its length.
pub fn runs(shape: &Shape, offsets: Range<usize>) -> impl Iterator<Item = (Index, usize)> {
    let (last, is_pairs) = (shape.rank().saturating_sub(1), shape.is_pairs());
    let whole = move |index: &Index| match is_pairs {
        true => shape.reach(index[last - 1]),
        false => 0..shape.dims.last().map_or(1, |dim| dim.len),
    };
    let (mut index, mut left) = (index_at(shape, offsets.start), offsets.len());
    std::iter::from_fn(move || {
        if left == 0 {
            return None;
        }
        let run = (index, left.min(whole(&index).end - index[last]));
        left -= run.1;
        for axis in (0..last).rev() {
            index[axis] += 1;
            if index[axis] < shape.dims[axis].len {
                break;
            }
            index[axis] = 0;
        }
        index[last] = whole(&index).start;
        Some(run)
    })
}

fn index_at(shape: &Shape, mut offset: usize) -> Index {
    let (mut index, mut dims) = (Index::default(), &shape.dims[..]);
    if let (true, [outer @ .., _, _]) = (shape.is_pairs(), dims) {
        let matrix = shape.matrix_entries();
        (index[outer.len()], index[outer.len() + 1]) = shape.pair_at(offset % matrix);
        (offset, dims) = (offset / matrix, outer);
    }
    for (at, dim) in index.iter_mut().zip(dims).rev() {
        (offset, *at) = (offset / dim.len, offset % dim.len);
    }
    index
}
