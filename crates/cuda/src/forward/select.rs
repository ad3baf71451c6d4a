//! Operations that pick entries: by key, by slice, or by comparing positions.

use std::sync::Arc;

use sworn_backend::{Comparison, Ids, Label, NO_SLICE, Output, Result, Tensor, store_shape};
use sworn_math::{Interval, Shape};

use super::keys::Keys;
use super::target::{ENTRY_THREADS, Target};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};
use crate::tensor::{Buffer, Divisor, Precision, Storage, TensorView, for_each_precision};

const LOOK_UP: [Kernel<LookUp>; 3] = for_each_precision!("forward/select.cu", "look_up");
const GATHER: [Kernel<Gather>; 3] = for_each_precision!("forward/select.cu", "gather");
const SCATTER: [Kernel<Gather>; 3] = for_each_precision!("forward/select.cu", "scatter");
const INDICATOR: Kernel<Indicator> = Kernel::new("forward/select.cu", "indicator");

#[repr(C)]
struct LookUp {
    target: Target,
    table: TensorView,
    keys: Keys,
    rows: u32,
}

#[derive(Default)]
#[repr(C)]
struct Slices {
    ids: Pointer<u32>,
    first_id: u64,
    len: Divisor,
    entries: u64,
}

#[repr(C)]
struct Gather {
    target: Target,
    source: TensorView,
    slices: Slices,
}

#[repr(C)]
struct Indicator {
    target: Target,
    slices: Slices,
    is_below: u32,
}

impl Slices {
    /// Ids that count up, as a single one does, need no upload. Keep the array until the launch.
    fn new(cuda: &Cuda, ids: &[u32], shape: &Shape) -> Result<(Self, Option<DeviceArray<u32>>)> {
        cuda.spoil_recording();
        let counts_up = ids.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
        let array = (!counts_up).then(|| cuda.to_device(ids)).transpose()?;
        let slices = Self {
            ids: array.as_ref().map_or(Pointer::NULL, DeviceArray::pointer),
            first_id: ids.first().map_or(0, |&id| id.into()),
            len: Divisor::new(shape.entries() / ids.len().max(1)),
            entries: shape.entries() as u64,
        };
        Ok((slices, array))
    }

    fn at(ids: &Ids<Cuda>, shape: &Shape) -> Self {
        assert_eq!(ids.len(), shape.dims[0].len);
        Self {
            ids: TensorView::of(ids.on_device()).data.cast(),
            first_id: 0,
            len: Divisor::new(shape.entries() / ids.len().max(1)),
            entries: shape.entries() as u64,
        }
    }

    fn grid(&self, per_thread: usize) -> Grid {
        Grid::covering((self.entries as usize).div_ceil(per_thread), ENTRY_THREADS)
    }
}

pub fn look_up(
    cuda: &Cuda,
    table: &Tensor<Cuda>,
    lowest: i64,
    keys: &Tensor<Cuda>,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let (precision, rows) = (Precision::holding(table.bounds), table.shape.entries() as u32);
    assert!(rows > 0, "a table has a row");
    assert_eq!(keys.shape.entries(), output.shape.entries());
    let grid = Grid::covering(keys.shape.entries().div_ceil(4), ENTRY_THREADS);
    cuda.produce(output, precision, |target| {
        let (table, keys) = (TensorView::of(table), Keys::new(keys, lowest));
        let look_up = LookUp { target, table, keys, rows };
        // SAFETY: the output has an entry for each key, and any key selects one of the rows.
        unsafe { cuda.launch(&LOOK_UP[precision as usize], grid, &look_up) }
    })
}

pub fn gather(
    cuda: &Cuda,
    source: &Tensor<Cuda>,
    ids: &[u32],
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let is_id = |id: &u32| (*id as usize) < source.shape.dims[0].len || *id == NO_SLICE;
    assert!(ids.iter().all(is_id), "ids name slices");
    let (slices, _ids) = Slices::new(cuda, ids, &output.shape)?;
    gather_slices(cuda, source, slices, output)
}

pub fn gather_ids(
    cuda: &Cuda,
    source: &Tensor<Cuda>,
    ids: &Ids<Cuda>,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    assert!(ids.limit() <= source.shape.dims[0].len, "ids name slices");
    gather_slices(cuda, source, Slices::at(ids, &output.shape), output)
}

fn gather_slices(
    cuda: &Cuda,
    source: &Tensor<Cuda>,
    slices: Slices,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let precision = Precision::holding(source.bounds);
    cuda.produce(output, precision, |target| {
        let gather = Gather { target, source: TensorView::of(source), slices };
        // SAFETY: every id names a slice of the source, or is the one that the kernel knows.
        unsafe { cuda.launch(&GATHER[precision as usize], gather.slices.grid(4), &gather) }
    })
}

pub fn indicator(
    cuda: &Cuda,
    comparison: Comparison,
    ids: &[u32],
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let (slices, _ids) = Slices::new(cuda, ids, &output.shape)?;
    cuda.produce(output, Precision::I32, |target| {
        let is_below = (comparison == Comparison::Below).into();
        let indicator = Indicator { target, slices, is_below };
        // SAFETY: the output has one row for each id.
        unsafe { cuda.launch(&INDICATOR, indicator.slices.grid(1), &indicator) }
    })
}

/// A buffer that is full grows by half, so that a row is copied three times on average.
pub fn append(cuda: &Cuda, mut cache: Tensor<Cuda>, rows: &Tensor<Cuda>) -> Result<Tensor<Cuda>> {
    let mut shape = rows.shape.clone();
    shape.dims[0].len += cache.shape.dims[0].len;
    let (storage, entries) = (Storage::holding(rows.bounds), shape.entries());
    let has_room = Arc::get_mut(&mut cache.buffer).is_some_and(|buffer| {
        buffer.storage == storage && buffer.bytes.len() >= entries * storage.bytes()
    });
    if !has_room {
        let grown = cuda.buffer(storage, entries + entries / 2)?;
        copy_into(cuda, &cache, &grown, 0)?;
        cache.buffer = Arc::new(grown);
    }
    copy_into(cuda, rows, &cache.buffer, cache.shape.entries())?;
    Ok(Tensor { shape, bounds: rows.bounds, buffer: cache.buffer })
}

pub fn scatter(
    cuda: &Cuda,
    store: Option<Tensor<Cuda>>,
    ids: &Ids<Cuda>,
    rows: &Tensor<Cuda>,
) -> Result<Tensor<Cuda>> {
    let (shape, storage) = (store_shape(&rows.shape, ids.limit()), Storage::holding(rows.bounds));
    let is_unshared = |own| Arc::strong_count(own) == 1 && Arc::weak_count(own) == 0;
    let stays = store.as_ref().is_some_and(|own| own.shape == shape && is_unshared(&own.buffer));
    let buffer = match store {
        Some(same) if stays => same.buffer,
        old => {
            let grown = cuda.buffer(storage, shape.entries())?;
            old.map_or(Ok(()), |old| copy_into(cuda, &old, &grown, 0))?;
            Arc::new(grown)
        }
    };
    assert!(buffer.storage == storage && shape.entries() * storage.bytes() <= buffer.bytes.len());
    assert!(!ids.contains(&NO_SLICE), "each row has a place");
    let (slices, precision) = (Slices::at(ids, &rows.shape), Precision::holding(rows.bounds));
    let scatter = Gather {
        target: unchecked(cuda, &buffer, precision),
        source: TensorView::of(rows),
        slices,
    };
    // SAFETY: each of the rows has an id, which names a slice of the buffer, as asserted.
    unsafe { cuda.launch(&SCATTER[precision as usize], scatter.slices.grid(1), &scatter) }?;
    Ok(Tensor { shape, bounds: rows.bounds, buffer })
}

/// For a kernel that reads one type. It must hold the tensor's bounds.
pub fn stored_as(cuda: &Cuda, tensor: &Tensor<Cuda>, storage: Storage) -> Result<Tensor<Cuda>> {
    if tensor.buffer.storage == storage {
        return Ok(tensor.clone());
    }
    let buffer = cuda.buffer(storage, tensor.shape.entries())?;
    copy_into(cuda, tensor, &buffer, 0)?;
    Ok(Tensor { buffer: Arc::new(buffer), ..tensor.clone() })
}

fn unchecked(cuda: &Cuda, buffer: &Buffer, precision: Precision) -> Target {
    let any = Output { shape: Shape::default(), bounds: Interval::ALL, label: Label::default() };
    Target::new(cuda, buffer, &any, precision)
}

fn copy_into(cuda: &Cuda, source: &Tensor<Cuda>, buffer: &Buffer, start: usize) -> Result<()> {
    let (precision, entries) = (Precision::holding(source.bounds), source.shape.entries());
    assert!((start + entries) * buffer.storage.bytes() <= buffer.bytes.len());
    let gather = Gather {
        target: unchecked(cuda, buffer, precision).skip(start),
        source: TensorView::of(source),
        slices: Slices { entries: entries as u64, ..Slices::default() },
    };
    // SAFETY: the buffer has room for the source's entries, as asserted.
    unsafe { cuda.launch(&GATHER[precision as usize], gather.slices.grid(4), &gather) }
}
