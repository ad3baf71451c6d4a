//! How integer tensors are stored, and the twins of `kernels/tensor.cuh`.

mod divisor;
mod groups;
mod pairs;
mod precision;
mod routes;
mod space;
mod tiles;

use sworn_backend::{Result, Tensor};
use sworn_math::{Interval, Shape};

use crate::Cuda;
use crate::runtime::{DeviceArray, Pointer};

pub(crate) use divisor::Divisor;
pub(crate) use groups::{Groups, Neighbours};
pub(crate) use pairs::{Pairs, PairsView, is_ragged};
pub(crate) use precision::{Precision, for_each_precision};
pub(crate) use routes::{Routes, RoutesView, Sorting};
pub(crate) use space::{Offsets, Space, Strides, volume};
pub(crate) use tiles::{TileMap, TileMapView, TileMaps};

/// The first five are numbered by the logarithm of their size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Storage {
    #[default]
    I8,
    I16,
    I32,
    I64,
    I128,
    /// An `i16` times its row's `i32` multiplier. The product fits an `i32`.
    Scaled,
}

impl Storage {
    pub fn holding(bounds: Interval) -> Self {
        match bounds.signed_bits() {
            ..=8 => Self::I8,
            9..=16 => Self::I16,
            17..=32 => Self::I32,
            33..=64 => Self::I64,
            _ => Self::I128,
        }
    }

    pub fn bytes(self) -> usize {
        if self == Self::Scaled { 2 } else { 1 << self as u32 }
    }
}

/// A tensor's entries on the device.
pub struct Buffer {
    pub(crate) bytes: DeviceArray<u8>,
    pub(crate) storage: Storage,
    /// Present for [`Storage::Scaled`].
    pub(crate) scaling: Option<Scaling>,
}

pub struct Scaling {
    pub multipliers: DeviceArray<i32>,
    pub row_len: usize,
}

/// A buffer as kernels read it. The default has a null `data`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct TensorView {
    pub data: Pointer<u8>,
    pub multipliers: Pointer<i32>,
    pub row_len: Divisor,
    pub storage: Storage,
}

impl TensorView {
    pub fn of(tensor: &Tensor<Cuda>) -> Self {
        let Buffer { bytes, storage, .. } = &*tensor.buffer;
        assert!(tensor.shape.entries() * storage.bytes() <= bytes.len(), "a shape fits its buffer");
        tensor.buffer.view()
    }
}

impl Buffer {
    pub(crate) fn view(&self) -> TensorView {
        let plain =
            TensorView { data: self.bytes.pointer(), storage: self.storage, ..Default::default() };
        self.scaling.as_ref().map_or(plain, |scaling| TensorView {
            multipliers: scaling.multipliers.pointer(),
            row_len: Divisor::new(scaling.row_len),
            ..plain
        })
    }
}

impl Cuda {
    pub(crate) fn buffer(&self, storage: Storage, entries: usize) -> Result<Buffer> {
        Ok(Buffer { bytes: self.allocate(entries * storage.bytes())?, storage, scaling: None })
    }
}

/// How far apart neighbours along the axis at `position` are stored. The rows of pairs have no
/// such distance and get 0: kernels add `Pairs::origin`.
pub fn stride(shape: &Shape, position: usize) -> usize {
    match &shape.dims[position + 1..] {
        [_] if shape.is_pairs() => 0,
        [outer @ .., _, _] if shape.is_pairs() => volume(outer) * shape.matrix_entries(),
        inner => volume(inner),
    }
}
