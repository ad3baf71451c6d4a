//! Numbers of slices, on the host and on the device.

use std::ops::Deref;

use sworn_math::{Axis, Interval, Shape};

use crate::{Forward, Label, Output, Result, Tensor};

pub struct Ids<B: Forward> {
    values: Vec<u32>,
    limit: usize,
    on_device: Tensor<B>,
}

impl<B: Forward> Ids<B> {
    /// Each must be under the limit.
    pub fn new(backend: &B, values: Vec<u32>, limit: usize) -> Result<Self> {
        assert!(limit <= i32::MAX as usize && values.iter().all(|id| (*id as usize) < limit));
        // So wide an interval always takes 32 bits, and it still tells one limit from another.
        let bounds = Interval::new(i32::MIN.into(), limit as i128);
        let shape = Shape::new([(Axis::TOKEN, values.len())]);
        let on_device = backend.upload(&values, &Output { shape, bounds, label: Label::LAST })?;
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
