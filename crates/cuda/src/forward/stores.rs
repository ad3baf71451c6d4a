//! Attention for one row of each of many texts. Shapes and widths that the kernels do not take go
//! one row at a time.

use sworn_backend::{Link, Output, Reaches, Reduction, Result, Tensor};
use sworn_math::{Dim, Interval, Shape};

use super::chain::{Chain, follow};
use super::target::Target;
use crate::Cuda;
use crate::runtime::{Grid, Kernel, Pointer, WARP, constant};
use crate::tensor::{Precision, Storage, TensorView, volume};

const MODULE: &str = "forward/stores.cu";
const PRODUCTS: Kernel<Attend> = Kernel::overlapping(MODULE, "products_with_store");
const SUMS: Kernel<Attend> = Kernel::overlapping(MODULE, "sums_of_store");
const REDUCE: Kernel<FlatRuns> = Kernel::overlapping(MODULE, "reduce_runs");

const LANES: usize = constant!("forward/stores.cu", LANES);
const QUERIES: usize = constant!("forward/stores.cu", QUERIES);
const BLOCK: usize = constant!("forward/stores.cu", BLOCK);

#[repr(C)]
struct Attend {
    target: Target,
    chain: Chain,
    left: Pointer<i32>,
    store: Pointer<i32>,
    slots: Pointer<i32>,
    starts: Pointer<i32>,
    rows: Pointer<i32>,
    pairs: u64,
    heads: u32,
    group: u32,
    channels: u32,
}

#[repr(C)]
struct FlatRuns {
    target: Target,
    chain: Chain,
    flat: TensorView,
    starts: Pointer<i32>,
    columns: u32,
    is_max: u32,
}

/// The lengths of a store that is [slot, head, channel], where the rows are [row, head, group,
/// channel] and their flat pairs [pair, head, group]. Each of those names may stand for many axes.
#[derive(Clone, Copy)]
struct Heads {
    heads: usize,
    group: usize,
    channels: usize,
}

impl Heads {
    fn find(rows: &Shape, flat: &Shape, store: &Shape, reaches: &Reaches<Cuda>) -> Option<Self> {
        assert_eq!(
            [rows, flat].map(|shape| shape.dims[0].len),
            [reaches.row_count(), reaches.rows.len()]
        );
        let channels = rows.dims[1..].strip_prefix(&flat.dims[1..])?;
        let heads = store.dims[1..].strip_suffix(channels)?;
        let group = flat.dims[1..].strip_prefix(heads)?;
        let [heads, group, channels] = [heads, group, channels].map(|dims: &[Dim]| volume(dims));
        let fits = channels.is_multiple_of(4) && group.max(channels) <= Grid::MOST_ACROSS;
        fits.then_some(Self { heads, group, channels })
    }

    fn arguments(
        self,
        (target, chain): (Target, Chain),
        [left, store]: [&Tensor<Cuda>; 2],
        reaches: &Reaches<Cuda>,
    ) -> Attend {
        assert!(reaches.slots.limit() <= store.shape.dims[0].len, "each slot is in the store");
        let [slots, starts, rows] =
            [&reaches.slots, &reaches.starts, &reaches.rows].map(|ids| words(ids.on_device()));
        let [heads, group, channels] =
            [self.heads, self.group, self.channels].map(|len| len as u32);
        let (left, store, pairs) = (words(left), words(store), reaches.rows.len() as u64);
        Attend { target, chain, left, store, slots, starts, rows, pairs, heads, group, channels }
    }
}

fn words(tensor: &Tensor<Cuda>) -> Pointer<i32> {
    assert_eq!(tensor.buffer.storage, Storage::I32);
    TensorView::of(tensor).data.cast()
}

/// Whether the operands have 32 bits, and a sum of so many of their products has 64.
fn are_narrow([left, store]: [&Tensor<Cuda>; 2], terms: usize) -> bool {
    [left, store].iter().all(|operand| operand.buffer.storage == Storage::I32)
        && fits_64_bits(left.bounds.times(store.bounds), terms)
}

fn fits_64_bits(term: Interval, terms: usize) -> bool {
    Precision::holding(term.times(Interval::new(0, terms as i128))) <= Precision::I64
}

/// Blocks that are too few to fill the device get four times the threads. Each warp posts so many sums.
fn filling(cuda: &Cuda, blocks: [usize; 3], threads: usize, sums: usize) -> Grid {
    let is_few = blocks.iter().product::<usize>() <= cuda.multiprocessors();
    let threads = if is_few { 4 * threads } else { threads };
    Grid { blocks, threads, shared_bytes: threads / WARP * sums * size_of::<i64>() }
}

pub fn products(
    cuda: &Cuda,
    operands @ [left, store]: [&Tensor<Cuda>; 2],
    reaches: &Reaches<Cuda>,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let found = Heads::find(&left.shape, &output.shape, &store.shape, reaches);
    let Some(heads) = found.filter(|heads| are_narrow(operands, heads.channels)) else {
        return reaches.products_by_row(cuda, operands, output);
    };
    let warps = reaches.rows.len().div_ceil(WARP / QUERIES) * heads.heads;
    assert!(u32::try_from(warps).is_ok(), "a result so large would not fit");
    let grid = Grid::covering(WARP * warps, BLOCK);
    cuda.produce(output, Precision::I64, |target| {
        let attend = heads.arguments((target, Chain::default()), operands, reaches);
        // SAFETY: the shapes are those of `Heads`, and each pair names a row and a slot that exist.
        unsafe { cuda.launch(&PRODUCTS, grid, &attend) }
    })
}

pub fn sums(
    cuda: &Cuda,
    operands @ [flat, store]: [&Tensor<Cuda>; 2],
    reaches: &Reaches<Cuda>,
    output: &Output,
    links: &[Link<Cuda>],
) -> Result<Tensor<Cuda>> {
    let found = Heads::find(&output.shape, &flat.shape, &store.shape, reaches);
    let Some(heads) = found.filter(|_| are_narrow(operands, reaches.longest())) else {
        return follow(cuda, reaches.sums_by_row(cuda, operands, output)?, links);
    };
    let cuts = heads.channels.div_ceil(4 * LANES);
    let blocks = [reaches.row_count() * heads.heads * cuts, heads.group.div_ceil(QUERIES), 1];
    let grid = filling(cuda, blocks, BLOCK / 2, QUERIES * 4 * LANES);
    cuda.produce_through(output, Precision::I64, links, |target, chain| {
        // SAFETY: the shapes are those of `Heads`, and each row's pairs name slots that exist.
        unsafe { cuda.launch(&SUMS, grid, &heads.arguments((target, chain), operands, reaches)) }
    })
}

pub fn reduce(
    cuda: &Cuda,
    reduction: Reduction,
    flat: &Tensor<Cuda>,
    reaches: &Reaches<Cuda>,
    output: &Output,
    links: &[Link<Cuda>],
) -> Result<Tensor<Cuda>> {
    let (columns, is_max) = (volume(&flat.shape.dims[1..]), reduction == Reduction::Max);
    let terms = if is_max { 1 } else { reaches.longest() };
    if !fits_64_bits(flat.bounds, terms) || columns > Grid::MOST_ACROSS {
        return follow(cuda, reaches.reduce_by_row(cuda, reduction, flat, output)?, links);
    }
    assert_eq!(flat.shape.dims[0].len, reaches.rows.len());
    assert_eq!(output.shape.entries(), reaches.row_count() * columns);
    let grid = filling(cuda, [reaches.row_count(), columns.div_ceil(LANES), 1], BLOCK, LANES);
    cuda.produce_through(output, Precision::I64, links, |target, chain| {
        let (flat, starts) = (TensorView::of(flat), words(reaches.starts.on_device()));
        let runs = FlatRuns {
            target,
            chain,
            flat,
            starts,
            columns: columns as u32,
            is_max: is_max.into(),
        };
        // SAFETY: the runs cover the tensor, and the output has an entry for each run and column.
        unsafe { cuda.launch(&REDUCE, grid, &runs) }
    })
}
