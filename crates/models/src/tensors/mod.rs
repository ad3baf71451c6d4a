//! Sources of float tensors.

mod checkpoint;
mod quantised;
mod random;
mod shards;
mod stored;

pub use checkpoint::{Checkpoint, PICKLED, SHARD_INDEX, WHOLE_FILE, shard_names};
pub use quantised::{MODELOPT_CONFIG, Quantisation};
pub use random::Random;

use crate::Result;

pub trait Tensors: Send + Sync {
    /// The tensor that transformers calls `name`, which must have the given shape.
    fn find(&self, name: &str, shape: &[usize], role: Role) -> Result<Box<dyn Floats + '_>>;

    /// Whether a file holds the tensor. A source that makes its tensors up stores none.
    fn stores(&self, _name: &str) -> bool {
        false
    }
}

pub trait Floats: Sync {
    /// Fills `values` with as many runs as it holds.
    fn read(&self, runs: Runs, values: &mut [f32]);

    /// All `len` entries, unless one is NaN or infinite.
    fn finite_entries(&self, len: usize) -> Option<Vec<f32>> {
        let mut values = vec![0.0; len];
        self.read(Runs::one(0, len), &mut values);
        values.iter().all(|value| value.is_finite()).then_some(values)
    }
}

/// Runs of `len` entries in row-major order, which start `stride` apart.
#[derive(Clone, Copy)]
pub struct Runs {
    pub start: usize,
    pub len: usize,
    pub stride: usize,
}

impl Runs {
    pub(crate) fn one(start: usize, len: usize) -> Self {
        Self { start, len, stride: len }
    }

    /// Each run's first index, and its part of `values`.
    pub(crate) fn split(self, values: &mut [f32]) -> impl Iterator<Item = (usize, &mut [f32])> {
        (self.start..).step_by(self.stride).zip(values.chunks_mut(self.len))
    }
}

/// What a tensor is for, which tells a random source how large to make it.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Embedding {
        width: usize,
    },
    Matrix {
        inputs: usize,
    },
    Gain,
    Bias,
    /// It sets how fast a head of linear attention forgets.
    FadingBias,
}

impl Role {
    /// What is added to an offset lies around zero, as a bias does.
    pub(crate) fn of_gain(offset: f64) -> Self {
        if offset == 0.0 { Self::Gain } else { Self::Bias }
    }
}
