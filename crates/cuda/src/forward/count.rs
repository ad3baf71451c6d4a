//! Histograms of lookup keys.

use sworn_backend::{Output, Result, Tensor};

use super::keys::Keys;
use super::target::Target;
use crate::Cuda;
use crate::runtime::{Grid, Kernel, Pointer, constant};
use crate::tensor::Precision;

const COUNT_KEYS: Kernel<Count> = Kernel::new("forward/count.cu", "count_keys");
const TOTAL_COUNTS: Kernel<Totals> = Kernel::new("forward/count.cu", "total_counts");

const THREADS: usize = constant!("forward/count.cu", THREADS);
const CHUNK: usize = constant!("forward/count.cu", CHUNK);
const CHUNKS_PER_SET: usize = constant!("forward/count.cu", CHUNKS_PER_SET);

/// A pass counts this many rows, so that their counters stay in the L2 cache. Reading the keys
/// once for each pass costs less than missing it.
const WINDOW: usize = 1 << 22;

#[derive(Clone, Copy)]
#[repr(C)]
struct Column {
    keys: Keys,
    first_chunk: u64,
}

#[repr(C)]
struct Count {
    columns: Pointer<Column>,
    counters: Pointer<u32>,
    column_count: u32,
    rows: u32,
    window: u32,
}

#[repr(C)]
struct Totals {
    target: Target,
    counters: Pointer<u32>,
    rows: u32,
    sets: u32,
}

pub fn count(
    cuda: &Cuda,
    columns: &[(&Tensor<Cuda>, i64)],
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let mut chunks = 0;
    let describe = |&(keys, lowest): &(&Tensor<Cuda>, i64)| {
        let column = Column { keys: Keys::new(keys, lowest), first_chunk: chunks as u64 };
        chunks += keys.shape.entries().div_ceil(CHUNK);
        column
    };
    let columns = cuda.to_device(&columns.iter().map(describe).collect::<Vec<_>>())?;
    let (rows, sets) = (output.shape.entries(), chunks.div_ceil(CHUNKS_PER_SET));
    let counters = cuda.zeros(rows * sets)?;
    let count = Count {
        columns: columns.pointer(),
        counters: counters.pointer(),
        column_count: columns.len() as u32,
        rows: rows as u32,
        window: WINDOW as u32,
    };
    let grid = Grid::new(chunks, THREADS).times(rows.div_ceil(WINDOW), 1);
    // SAFETY: each chunk lies in its column, and keys outside the rows are ignored.
    unsafe { cuda.launch(&COUNT_KEYS, grid, &count) }?;
    cuda.produce(output, Precision::I64, |target| {
        let totals =
            Totals { target, counters: count.counters, rows: count.rows, sets: sets as u32 };
        // SAFETY: each set, like the output, has `rows` entries.
        unsafe { cuda.launch(&TOTAL_COUNTS, Grid::covering(rows, 256), &totals) }
    })
}
