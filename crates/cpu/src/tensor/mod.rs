//! Integer tensors: how they are stored, read and written.

mod integer;
mod sink;
mod strides;
mod tiles;
mod view;

pub use integer::{Integer, Word, signed_bits};
pub use sink::Sink;
pub use strides::{Strides, runs};
use sworn_backend::{Result, Tensor, Weight};
use sworn_math::Interval;
pub use tiles::{Outline, Run, TileMap};
pub use view::{Entries, View};

use crate::pool::{Block, Pool};

/// Entries are computed this many at a time, so that operands stay in the first cache.
pub const RUN: usize = 512;

pub type Integers = Tensor<crate::Cpu>;

/// Entries in the narrowest type that holds their bounds, or a weight where the key has it.
pub enum Buffer {
    I16(Block<i16>),
    I32(Block<i32>),
    I64(Block<i64>),
    I128(Block<i128>),
    Weight(Weight),
}

impl Buffer {
    /// Room for entries that are still to be written.
    pub(crate) fn new(pool: &Pool, bounds: Interval, len: usize) -> Result<Self> {
        Ok(match bounds.signed_bits() {
            ..=16 => Self::I16(pool.take(len)?),
            17..=32 => Self::I32(pool.take(len)?),
            33..=64 => Self::I64(pool.take(len)?),
            _ => Self::I128(pool.take(len)?),
        })
    }

    /// How many entries can be written to it.
    pub(crate) fn capacity(&self) -> usize {
        match self {
            Self::I16(slots) => slots.len(),
            Self::I32(slots) => slots.len(),
            Self::I64(slots) => slots.len(),
            Self::I128(slots) => slots.len(),
            Self::Weight(_) => 0,
        }
    }
}
