//! The twins of `sumcheck/levels.cuh`.

use sworn_math::Scalar;

use super::round::THREADS;
use crate::runtime::{DeviceArray, Grid, Pointer, constant};

pub const MOST_LEVELS: usize = constant!("sumcheck/levels.cuh", MOST_LEVELS);

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Level {
    p: Pointer<Scalar>,
    q: Pointer<Scalar>,
}

impl Level {
    pub fn of(memory: &DeviceArray<Scalar>) -> Self {
        Self { p: memory.pointer(), q: memory.pointer().offset(memory.len() / 2) }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Climb {
    levels: [Level; MOST_LEVELS],
    count: u32,
    pub top_bits: u32,
}

impl Climb {
    /// Fills the first of `levels`, which go up to the roots, and up to two more.
    pub fn new(levels: &[DeviceArray<Scalar>]) -> Self {
        let count = MOST_LEVELS.min(levels.len());
        Self {
            levels: std::array::from_fn(|at| levels.get(at).map(Level::of).unwrap_or_default()),
            count: count as u32,
            top_bits: (levels.len() - count) as u32,
        }
    }

    /// Blocks that each stay within one of `tiles` tiles, and their length as a power of two.
    pub fn within_tiles(&self, tiles: usize) -> (Grid, u32) {
        // Eight entries a thread hide the time that a block takes to find its tile.
        let block_bits = self.top_bits.min(THREADS.ilog2() + 3);
        (Grid::new(tiles << (self.top_bits - block_bits), THREADS), block_bits)
    }
}
