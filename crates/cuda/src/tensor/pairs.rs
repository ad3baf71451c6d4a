//! The geometry of pairs on the device: the twin of `kernels/tensor/pairs.cuh`.

use sworn_backend::Result;
use sworn_math::Shape;

use crate::Cuda;
use crate::runtime::{DeviceArray, Pointer};

/// Whether these are pairs that fill no box. One row with every column is like any other tensor.
pub fn is_ragged(shape: &Shape) -> bool {
    shape.is_pairs() && shape.matrix_entries() < shape.rows() * shape.columns()
}

/// The twin of `Pairs`. In the default, row 0 has column 0 and starts at 0.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PairsView {
    skipped: Pointer<u64>,
    rows: u32,
    past: u32,
}

impl PairsView {
    pub fn one_row(len: usize) -> Self {
        Self { skipped: Pointer::NULL, rows: 1, past: len as u32 - 1 }
    }

    pub fn has_rows(&self) -> bool {
        self.rows > 0
    }

    pub fn is_banded(&self) -> bool {
        self.skipped.address() != 0
    }
}

/// Keep it until the last launch that has its view.
#[derive(Default)]
pub struct Pairs {
    pub view: PairsView,
    _skipped: Option<DeviceArray<u64>>,
}

impl Pairs {
    pub fn new(cuda: &Cuda, pairs: &Shape) -> Result<Self> {
        assert!(pairs.band.prefix_sums().is_none_or(|sums| sums.len() == pairs.rows() + 1));
        let table = pairs.band.prefix_sums().map(|sums| cuda.to_device(sums)).transpose()?;
        let skipped = table.as_ref().map_or(Pointer::NULL, DeviceArray::pointer);
        let view = PairsView { skipped, rows: pairs.rows() as u32, past: pairs.past() as u32 };
        Ok(Self { view, _skipped: table })
    }

    /// Those of an operation with these shapes, or the default if none is [ragged](is_ragged).
    pub fn among<'a>(cuda: &Cuda, shapes: impl IntoIterator<Item = &'a Shape>) -> Result<Self> {
        let mut all = shapes.into_iter().filter(|shape| shape.is_pairs());
        let Some(first) = all.next() else { return Ok(Self::default()) };
        assert!(all.all(|other| other.band == first.band), "an operation's pairs have one band");
        if is_ragged(first) { Self::new(cuda, first) } else { Ok(Self::default()) }
    }
}
