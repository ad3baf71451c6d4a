//! Attention for the last rows of many texts at once, whose earlier rows lie anywhere in a *store*.
//!
//! Their pairs are *flat*: one `TOKEN` slice for each pair, then the fixed axes. Each row's pairs
//! are a run of those slices. So an operation on each entry needs to know nothing of texts, and
//! just three operations must know of runs. Here they go one row at a time, by the ordinary ones.

use std::ops::Range;

use sworn_math::{Axis, Dim, Shape};

use crate::{Bits, Forward, Ids, Label, Output, Reduction, Result, Tensor};

/// For a run of pairs that is not yet the last axis. No program has this number.
const RUN: Axis = Axis(251);

/// The shape of a store of so many slices, each like one of these rows.
pub fn store_shape(rows: &Shape, len: usize) -> Shape {
    [Dim { axis: Axis::EARLIER, len }].iter().chain(&rows.dims[1..]).copied().collect()
}

/// The slices of a store that each row reaches.
pub struct Reaches<B: Forward> {
    /// For each pair, its slice of the store.
    pub slots: Ids<B>,
    /// For each row, and one past the last: its first pair.
    pub starts: Ids<B>,
    /// For each pair, its row.
    pub rows: Ids<B>,
}

impl<B: Forward> Reaches<B> {
    /// Takes each row's slots, of which it has one at least. The first pair is then repeated, in no
    /// row's run, up to a multiple of `grain` pairs. So many steps in turn have the same shapes.
    pub fn new<'a>(
        backend: &B,
        of_rows: impl IntoIterator<Item = &'a [u32]>,
        store_len: usize,
        grain: usize,
    ) -> Result<Self> {
        let (mut slots, mut starts, mut rows) = (Vec::new(), vec![0], Vec::new());
        for (row, own) in of_rows.into_iter().enumerate() {
            assert!(!own.is_empty(), "a row reaches itself");
            slots.extend(own);
            rows.resize(slots.len(), row as u32);
            starts.push(u32::try_from(slots.len()).expect("the pairs fit in memory"));
        }
        let pairs = slots.len().next_multiple_of(grain);
        slots.resize(pairs, slots[0]);
        rows.resize(pairs, 0);
        Ok(Self {
            slots: Ids::new(backend, slots, store_len)?,
            rows: Ids::new(backend, rows, starts.len() - 1)?,
            starts: Ids::new(backend, starts, pairs + 1)?,
        })
    }

    pub fn row_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// A power of two, which no row has more pairs than.
    pub fn longest(&self) -> usize {
        let lens = self.starts.windows(2).map(|run| (run[1] - run[0]) as usize);
        lens.fold(0, usize::max).next_power_of_two()
    }

    /// Joins what `of_row` makes of each row's number and pairs.
    fn row_by_row(
        &self,
        backend: &B,
        of_row: impl Fn(u32, Range<usize>) -> Result<Tensor<B>>,
    ) -> Result<Tensor<B>> {
        let run = |row: usize| self.starts[row] as usize..self.starts[row + 1] as usize;
        let first = of_row(0, run(0))?;
        (1..self.row_count())
            .try_fold(first, |all, row| backend.append(all, &of_row(row as u32, run(row))?))
    }

    /// [`Forward::products_with_store`], one row at a time.
    pub fn products_by_row(
        &self,
        backend: &B,
        [left, store]: [&Tensor<B>; 2],
        output: &Output,
    ) -> Result<Tensor<B>> {
        let flat = self.row_by_row(backend, |row, run| {
            let (own, earlier) =
                (left.slices(backend, &[row])?, store.slices(backend, &self.slots[run.clone()])?);
            let shape = pairs_shape(&output.shape, run.len());
            let mut pairs = backend.einsum(&own, &earlier, &Output { shape, ..output.clone() })?;
            pairs.shape = run_last(&output.shape, run.len());
            let mut flat = transposed(backend, &pairs, run_first(&output.shape, run.len()))?;
            flat.shape.dims[0].axis = Axis::TOKEN;
            Ok(flat)
        })?;
        let mut pairs = Vec::from_iter(0..self.starts[self.row_count()]);
        pairs.resize(self.slots.len(), 0);
        flat.slices(backend, &pairs)
    }

    /// [`Forward::sums_of_store`], one row at a time.
    pub fn sums_by_row(
        &self,
        backend: &B,
        [flat, store]: [&Tensor<B>; 2],
        output: &Output,
    ) -> Result<Tensor<B>> {
        self.row_by_row(backend, |_, run| {
            let earlier = store.slices(backend, &self.slots[run.clone()])?;
            backend.einsum(&as_pairs(backend, flat, run)?, &earlier, &of_one_row(output))
        })
    }

    /// [`Forward::reduce_runs`], one row at a time.
    pub fn reduce_by_row(
        &self,
        backend: &B,
        reduction: Reduction,
        flat: &Tensor<B>,
        output: &Output,
    ) -> Result<Tensor<B>> {
        self.row_by_row(backend, |_, run| {
            backend.reduce(reduction, &as_pairs(backend, flat, run)?, &of_one_row(output))
        })
    }
}

/// One row's run of flat pairs, as ordinary pairs.
fn as_pairs<B: Forward>(backend: &B, flat: &Tensor<B>, run: Range<usize>) -> Result<Tensor<B>> {
    let mut own = flat.slices(backend, &Vec::from_iter(run.start as u32..run.end as u32))?;
    own.shape = run_first(&flat.shape, run.len());
    let pairs = transposed(backend, &own, run_last(&flat.shape, run.len()))?;
    Ok(Tensor { shape: pairs_shape(&flat.shape, run.len()), ..pairs })
}

fn transposed<B: Forward>(backend: &B, tensor: &Tensor<B>, shape: Shape) -> Result<Tensor<B>> {
    let output = Output { shape, bounds: tensor.bounds, label: Label::LAST };
    backend.linear(&[(1, tensor)], 0, Bits::default(), &output)
}

fn of_one_row(output: &Output) -> Output {
    let mut output = output.clone();
    output.shape.dims[0].len = 1;
    output
}

fn run_first(flat: &Shape, len: usize) -> Shape {
    [Dim { axis: RUN, len }].iter().chain(&flat.dims[1..]).copied().collect()
}

fn run_last(flat: &Shape, len: usize) -> Shape {
    flat.dims[1..].iter().copied().chain([Dim { axis: RUN, len }]).collect()
}

fn pairs_shape(flat: &Shape, len: usize) -> Shape {
    let matrix = Shape::new([(Axis::TOKEN, 1), (Axis::EARLIER, len)]);
    flat.dims[1..].iter().copied().chain(matrix.dims).collect()
}
