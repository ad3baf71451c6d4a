//! Sums tensors along some of their axes, in one pass over each.
//!
//! A tensor is read as rows along its last axis. If that axis is summed, each row gives a dot
//! product. Otherwise whole rows are added up.

use std::ops::Range;
use std::sync::Mutex;

use sworn_backend::Result;
use sworn_math::field::{ONE, ZERO};
use sworn_math::{Axis, Dim, Scalar, Shape};

use super::dot::{Scratch, Weights};
use super::row_sum::{AHEAD, LONGEST, MOST_ROWS, RowSum};
use super::words::words_for;
use crate::pool::Block;
use crate::simd::Lanes;
use crate::tensor::{Integers, Run, Strides, View};
use crate::{Cpu, parallel};

/// A task of dot products reads about this many entries.
const TASK_ENTRIES: usize = 1 << 15;

/// A choice of coordinates along some axes before the last. A kept and a summed one make a row.
struct Choice {
    offset: usize,
    /// The row has no others along the last axis. Its offset is that of the first that it has.
    columns: Range<usize>,
    result_offset: usize,
    weight: Scalar,
}

struct Plan<'a> {
    /// Each with the words of its entries.
    tensors: Vec<(View<'a>, usize)>,
    kept: Vec<Choice>,
    summed: Vec<Choice>,
    workers: usize,
}

/// The results' shape and entries.
pub fn contract<L: Lanes>(
    cpu: &Cpu,
    tensors: &[&Integers],
    weights: &[(Axis, Vec<Scalar>)],
) -> Result<(Shape, Vec<Block<Scalar>>)> {
    let Some(shape) = tensors.first().map(|tensor| &tensor.shape) else {
        return Ok(Default::default());
    };
    let weights_of = |axis| weights.iter().find(|(own, _)| *own == axis).map(|(_, own)| &own[..]);
    let result = shape.filter(|axis| weights_of(axis).is_none());
    let (last, outer) = shape.dims.split_last().map_or((None, &[][..]), |(a, b)| (Some(a), b));
    let choices = |is_summed| {
        let dims = outer.iter().copied().filter(|dim| weights_of(dim.axis).is_some() == is_summed);
        choices(shape, &result, dims.collect(), weights_of)
    };
    let plan = Plan {
        tensors: tensors.iter().map(|own| (cpu.view(own), words_for(own.bounds))).collect(),
        kept: choices(false),
        summed: choices(true),
        workers: parallel::workers_for(tensors.len() * (shape.entries() + 10 * result.entries())),
    };
    let sums = tensors.iter().map(|_| cpu.pool.zeros(result.entries()));
    let mut sums = sums.collect::<Result<Vec<_>>>()?;
    match last.and_then(|last| weights_of(last.axis)) {
        Some(weights) => plan.take_dot_products::<L>(weights, &mut sums),
        None => {
            let stride = Strides::new(&result, last.copied().as_slice()).along(0);
            plan.add_rows::<L>(stride, &mut sums);
        }
    }
    Ok((result, sums))
}

fn choices<'a>(
    shape: &Shape,
    result: &Shape,
    dims: Vec<Dim>,
    weights_of: impl Fn(Axis) -> Option<&'a [Scalar]>,
) -> Vec<Choice> {
    let own = Shape::from_iter(dims);
    let [from, to] = [shape, result].map(|shape| Strides::new(shape, &own.dims));
    let row_axis = own.position(Axis::TOKEN).filter(|_| shape.is_pairs());
    let whole = shape.dims.last().map_or(1, |dim| dim.len);
    let weights: Vec<_> = own.dims.iter().filter_map(|dim| weights_of(dim.axis)).collect();
    let choices = own.indices().map(|index| Choice {
        offset: from.offset(&index),
        columns: row_axis.map_or(0..whole, |row| shape.reach(index[row])),
        result_offset: to.offset(&index),
        weight: weights
            .iter()
            .zip(index)
            .map(|(own, at)| own[at])
            .reduce(|a, b| a * b)
            .unwrap_or(ONE),
    });
    choices.collect()
}

fn common(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl Plan<'_> {
    fn take_dot_products<L: Lanes>(&self, weights: &[Scalar], sums: &mut [Block<Scalar>]) {
        let rows = (TASK_ENTRIES / (weights.len() + 100)).max(1);
        let (weights, kept_len) = (Weights::<L>::new(weights), (rows / self.summed.len()).max(1));
        let sums: Vec<_> = sums.iter_mut().map(Mutex::new).collect();
        let tasks = self.tensors.iter().zip(&sums).flat_map(|tensor| {
            self.kept.chunks(kept_len).flat_map(move |kept| {
                self.summed.chunks(rows).map(move |summed| (tensor, kept, summed))
            })
        });
        parallel::fold(self.workers, tasks, Scratch::new, |scratch, (tensor, kept, summed)| {
            let ((view, words), sums) = tensor;
            let own = kept.iter().map(|kept| {
                let terms = summed.iter().map(|summed| {
                    let (offset, columns) =
                        (kept.offset + summed.offset, common(&kept.columns, &summed.columns));
                    summed.weight * weights.dot(view, *words, offset, columns, scratch)
                });
                terms.sum()
            });
            let own: Vec<Scalar> = own.collect();
            let mut sums = sums.lock().expect("no worker panicked");
            kept.iter().zip(own).for_each(|(kept, own)| sums[kept.result_offset] += own);
        });
    }

    fn add_rows<L: Lanes>(&self, result_stride: usize, sums: &mut [Block<Scalar>]) {
        // Rows of a band are shifted against each other, so many together would be mostly zeros.
        let longest = self.summed.iter().map(|row| row.columns.len()).fold(0, usize::max);
        let is_banded = self.summed.iter().any(|row| row.columns.start > 0);
        let most = if is_banded { (longest / 2).clamp(AHEAD, MOST_ROWS) } else { MOST_ROWS };
        let rows = self.summed.len().div_ceil(self.summed.len().div_ceil(most));
        let sums: Vec<_> = sums.iter_mut().map(Mutex::new).collect();
        let tasks = self.tensors.iter().zip(&sums).flat_map(|tensor| {
            self.summed.chunks(rows).flat_map(move |summed| {
                let each = summed.iter().map(|row| row.columns.clone());
                let any = each.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
                let any = any.expect("a chunk has a row");
                self.kept.iter().flat_map(move |kept| {
                    let Range { start, end } = common(&kept.columns, &any);
                    let pieces = (start..end).step_by(LONGEST);
                    pieces.map(move |at| (tensor, summed, kept, at..end.min(at + LONGEST)))
                })
            })
        });
        let scratch = || (RowSum::<L>::new(), Vec::new());
        parallel::fold(
            self.workers,
            tasks,
            scratch,
            |(sum, own), (tensor, summed, kept, piece)| {
                let ((view, words), sums) = tensor;
                let run_of = |row: &Choice| {
                    let (own, first) = (common(&row.columns, &piece), kept.columns.start);
                    let offset =
                        kept.offset + row.offset + own.start - first.max(row.columns.start);
                    let (at, len) = (own.start - piece.start, own.len());
                    (len > 0).then_some(Run { at, offset, stride: 1, len })
                };
                sum.start(piece.len());
                for (number, row) in summed.iter().enumerate() {
                    if let Some(later) = summed.get(number + AHEAD).and_then(run_of) {
                        sum.announce(view, later.offset, later.len);
                    }
                    if let Some(run) = run_of(row) {
                        sum.add(row.weight, view, *words, [run]);
                    }
                }
                own.resize(piece.len(), ZERO);
                sum.finish(own);
                let mut sums = sums.lock().expect("no worker panicked");
                for (at, own) in (piece.start - kept.columns.start..).zip(own) {
                    sums[kept.result_offset + at * result_stride] += *own;
                }
            },
        );
    }
}
