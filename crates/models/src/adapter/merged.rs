//! The merged model's tensors. Only an update's factors are held, and sums run in index order.

use std::collections::BTreeMap;

use super::plan::{Origin, Source, Update};
use crate::tensors::{Checkpoint, Floats, Role, Runs, Tensors};
use crate::{Error, Result};

pub(crate) struct Merged {
    pub(super) base: Checkpoint,
    pub(super) adapter: Checkpoint,
    pub(super) origins: BTreeMap<String, Origin>,
}

impl Tensors for Merged {
    fn find(&self, name: &str, shape: &[usize], role: Role) -> Result<Box<dyn Floats + '_>> {
        let Origin { source, update } = &self.origins[name];
        let source = match source {
            Source::Base(name) => self.base.find(name, shape, role)?,
            Source::Adapter(name) => self.adapter_tensor(name, shape, role)?,
        };
        let Some(update) = update else { return Ok(source) };
        let (rows, columns) = (shape[0], shape[shape.len() - 1]);
        let factor = |name, shape: &[usize]| self.factor(name, shape, role);
        let (left, right, scale) = match *update {
            Update::Bias { ref bias, scale } => (vec![1.0], factor(bias, shape)?, scale),
            Update::Product { ref a, ref b, rank, scale, is_transposed: false } => {
                (factor(b, &[rows, rank])?, factor(a, &[rank, columns])?, scale)
            }
            Update::Product { ref a, ref b, rank, scale, is_transposed: true } => {
                let (a, b) = (factor(a, &[rank, rows])?, factor(b, &[columns, rank])?);
                (transposed(&a, rows), transposed(&b, rank), scale)
            }
        };
        Ok(Box::new(Updated { source, left, right, columns, scale: scale as f32 }))
    }
}

impl Merged {
    fn adapter_tensor(
        &self,
        name: &str,
        shape: &[usize],
        role: Role,
    ) -> Result<Box<dyn Floats + '_>> {
        self.adapter.find(name, shape, role).map_err(|error| match error {
            Error::TensorShape { name, found, expected } => {
                Error::AdapterShape { name, found, expected }
            }
            other => other,
        })
    }

    fn factor(&self, name: &str, shape: &[usize], role: Role) -> Result<Vec<f32>> {
        let stored = self.adapter_tensor(name, shape, role)?;
        stored.finite_entries(shape.iter().product()).ok_or_else(|| Error::NotFinite(name.into()))
    }
}

fn transposed(entries: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).flat_map(|column| entries[column..].iter().step_by(columns).copied()).collect()
}

/// source + scale · left · right
struct Updated<'a> {
    source: Box<dyn Floats + 'a>,
    /// `[rows, rank]`
    left: Vec<f32>,
    /// `[rank, columns]`
    right: Vec<f32>,
    columns: usize,
    scale: f32,
}

impl Floats for Updated<'_> {
    fn read(&self, runs: Runs, values: &mut [f32]) {
        self.source.read(runs, values);
        let (rank, mut sums) = (self.right.len() / self.columns, vec![0.0; runs.len]);
        for (start, values) in runs.split(values) {
            let (row, column) = (start / self.columns, start % self.columns);
            assert!(column + values.len() <= self.columns, "a run lies within one row");
            sums.fill(0.0);
            for (left, right) in self.left[row * rank..].iter().zip(self.right.chunks(self.columns))
            {
                sums.iter_mut().zip(&right[column..]).for_each(|(sum, right)| *sum += left * right);
            }
            values.iter_mut().zip(&sums).for_each(|(value, sum)| *value += self.scale * sum);
        }
    }
}
