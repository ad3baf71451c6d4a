//! Where a kernel's results go.

use sworn_backend::{Label, NO_SLICE, Output, Result, Tensor};
use sworn_math::Interval;

use crate::Cuda;
use crate::runtime::{Pointer, constant};
use crate::tensor::{Buffer, Precision, Storage};

pub const ENTRY_THREADS: usize = constant!("forward/target.cuh", ENTRY_THREADS);
const _: () = assert!(NO_SLICE as usize == constant!("forward/target.cuh", NO_SLICE));

/// Labels as one word, in the same order.
pub fn encode(label: Label) -> u64 {
    u64::from(label.stage) << 32 | u64::from(label.node)
}

pub fn decode(word: u64) -> Option<Label> {
    (word != u64::MAX).then_some(Label { stage: (word >> 32) as u32, node: word as u32 })
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Target {
    low: i128,
    high: i128,
    data: Pointer<u8>,
    fault: Pointer<u64>,
    label: u64,
    storage: Storage,
}

impl Target {
    pub fn new(cuda: &Cuda, buffer: &Buffer, output: &Output, precision: Precision) -> Self {
        let Interval { low, high } = output.bounds.intersect(precision.range());
        let (low, high) = if low <= high { (low, high) } else { (1, 0) };
        let (data, storage) = (buffer.bytes.pointer(), buffer.storage);
        Self { low, high, data, fault: cuda.fault.pointer(), label: encode(output.label), storage }
    }

    /// The same buffer, from an entry on.
    pub fn skip(self, entries: usize) -> Self {
        Self { data: self.data.offset(entries * self.storage.bytes()), ..self }
    }
}

impl Cuda {
    /// Allocates the output, and has `fill` launch kernels that compute in `precision`.
    pub(super) fn produce(
        &self,
        output: &Output,
        precision: Precision,
        fill: impl FnOnce(Target) -> Result<()>,
    ) -> Result<Tensor<Self>> {
        let buffer = self.buffer(Storage::holding(output.bounds), output.shape.entries())?;
        fill(Target::new(self, &buffer, output, precision))?;
        Ok(output.tensor(buffer))
    }
}
