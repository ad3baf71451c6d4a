//! Numbers of slices, on the host and on the device.

use std::ops::Deref;

use sworn_math::{Axis, Interval, Shape};

use crate::{Forward, Label, Output, Result, Tensor};

/// The id of a slice of zeros, which no tensor has to store.
pub const NO_SLICE: u32 = u32::MAX;

pub struct Ids<B: Forward> {
    values: Vec<u32>,
    limit: usize,
    on_device: Tensor<B>,
}

impl<B: Forward> Ids<B> {
    /// Each must be under the limit, or be [`NO_SLICE`].
    pub fn new(backend: &B, values: Vec<u32>, limit: usize) -> Result<Self> {
        let is_id = |id: &u32| (*id as usize) < limit || *id == NO_SLICE;
        assert!(limit <= i32::MAX as usize && values.iter().all(is_id));
        // So wide an interval always takes 32 bits, and it still tells one limit from another.
        let bounds = Interval::new(i32::MIN.into(), limit as i128);
        let shape = Shape::new([(Axis::TOKEN, values.len())]);
        let on_device = backend.upload(
            bytemuck::cast_slice::<_, i32>(&values),
            &Output { shape, bounds, label: Label::LAST },
        )?;
        Ok(Self { values, limit, on_device })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// As 32-bit integers.
    pub fn on_device(&self) -> &Tensor<B> {
        &self.on_device
    }
}

impl<B: Forward> Deref for Ids<B> {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.values
    }
}
