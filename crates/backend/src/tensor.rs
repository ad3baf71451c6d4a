//! Integer tensors on a device, and weights on the host.

use std::sync::Arc;

use bytes::Bytes;
use sworn_math::{Interval, Shape};

use crate::{Forward, Ids, Result};

/// Integers on a device, in the storage order of their shape. The buffer may be longer.
pub struct Tensor<B: Forward> {
    pub shape: Shape,
    /// Holds every entry, unless a fault is pending.
    pub bounds: Interval,
    pub buffer: Arc<B::Buffer>,
}

impl<B: Forward> Clone for Tensor<B> {
    fn clone(&self) -> Self {
        Self { shape: self.shape.clone(), bounds: self.bounds, buffer: Arc::clone(&self.buffer) }
    }
}

impl<B: Forward> Tensor<B> {
    /// A copy of these slices along the first axis.
    pub fn slices(&self, backend: &B, ids: &[u32]) -> Result<Self> {
        backend.gather(self, ids, &self.output_of_slices(ids.len()))
    }

    /// The same, by [`Forward::gather_ids`].
    pub fn slices_at(&self, backend: &B, ids: &Ids<B>) -> Result<Self> {
        backend.gather_ids(self, ids, &self.output_of_slices(ids.len()))
    }

    fn output_of_slices(&self, count: usize) -> Output {
        let mut shape = self.shape.clone();
        shape.dims[0].len = count;
        Output { shape, bounds: self.bounds, label: Label::LAST }
    }
}

/// Names a tensor in a fault. Labels rise in the order in which tensors are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label {
    pub stage: u32,
    pub node: u32,
}

impl Label {
    /// For a copy. Only an entry that is faulty already can leave its bounds, and that fault's own
    /// label must be the one that is reported.
    pub const LAST: Self = Self { stage: u32::MAX - 1, node: 0 };
}

/// What an operation is to produce. The back end picks a storage type that holds `bounds`.
#[derive(Clone, Debug)]
pub struct Output {
    pub shape: Shape,
    /// An entry outside these is a fault, and so is an overflow of 128 bits on the way to it.
    pub bounds: Interval,
    pub label: Label,
}

impl Output {
    pub fn tensor<B: Forward>(&self, buffer: B::Buffer) -> Tensor<B> {
        Tensor { shape: self.shape.clone(), bounds: self.bounds, buffer: Arc::new(buffer) }
    }
}

/// A weight as the key stores it: native integers, aligned for their type, often memory-mapped.
#[derive(Clone)]
pub enum Weight {
    /// Entry k of row r is `values[r][k] · multipliers[r]`, as `i16` and positive `i32`, and it
    /// fits an `i32`. A row spans the last axes: those that a matrix product sums over.
    Scaled { values: Bytes, multipliers: Bytes },
    /// An `i64` an entry.
    Wide { values: Bytes },
}

impl Weight {
    pub fn scaled(values: Vec<i16>, multipliers: Vec<i32>) -> Self {
        Self::Scaled { values: shared(values), multipliers: shared(multipliers) }
    }

    pub fn wide(values: Vec<i64>) -> Self {
        Self::Wide { values: shared(values) }
    }

    /// Bounds that are found without reading a scaled matrix.
    pub fn bounds(&self) -> Interval {
        match self {
            Self::Scaled { multipliers, .. } => {
                let multipliers = bytemuck::cast_slice::<u8, i32>(multipliers);
                Interval::around(multipliers.iter().map(|&multiplier| multiplier.into()))
                    .times(Interval::new(i16::MIN.into(), i16::MAX.into()))
            }
            Self::Wide { values } => Interval::around(
                bytemuck::cast_slice::<u8, i64>(values).iter().map(|&value| value.into()),
            ),
        }
    }

    pub fn entries(&self) -> Vec<i128> {
        match self {
            Self::Scaled { values, multipliers } => {
                let values = bytemuck::cast_slice::<u8, i16>(values);
                let multipliers = bytemuck::cast_slice::<u8, i32>(multipliers);
                let rows = values.chunks(values.len() / multipliers.len()).zip(multipliers);
                rows.flat_map(|(row, &by)| row.iter().map(move |&at| at as i128 * by as i128))
                    .collect()
            }
            Self::Wide { values } => {
                bytemuck::cast_slice::<u8, i64>(values).iter().map(|&value| value.into()).collect()
            }
        }
    }
}

fn shared<T: bytemuck::Pod + Send>(values: Vec<T>) -> Bytes {
    struct Owner<T>(Vec<T>);
    impl<T: bytemuck::Pod> AsRef<[u8]> for Owner<T> {
        fn as_ref(&self) -> &[u8] {
            bytemuck::cast_slice(&self.0)
        }
    }
    Bytes::from_owner(Owner(values))
}
