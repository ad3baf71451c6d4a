//! How many threads work on each result: the twin of `kernels/tensor/groups.cuh`.

use crate::Cuda;
use crate::runtime::{Grid, constant};

const BLOCK_BITS: u32 = constant!("tensor/groups.cuh", GROUP_BLOCK).ilog2();

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Groups {
    size_bits: u32,
    interleaved_bits: u32,
}

/// What lies side by side in memory, and so should lie along a warp's lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Neighbours {
    Terms,
    Items,
}

impl Groups {
    /// For `items` results of `terms` terms each. Groups grow until they fill the device, while
    /// each thread keeps a few terms.
    pub fn new(cuda: &Cuda, items: usize, terms: usize, neighbours: Neighbours) -> Self {
        let bits = |count: usize| count.max(1).ilog2();
        let filling = bits(cuda.multiprocessors() * 1024 / items.max(1));
        let (least, interleaved_bits) = match neighbours {
            Neighbours::Terms => (bits(terms / 8).min(5), 0),
            Neighbours::Items => {
                (0, bits(items).min(BLOCK_BITS.saturating_sub(filling).clamp(3, 5)))
            }
        };
        let size_bits = filling.min(bits(terms / 4)).max(least).min(BLOCK_BITS - interleaved_bits);
        Self { size_bits, interleaved_bits }
    }

    pub fn grid(self, items: usize) -> Grid {
        let span = 1 << (self.size_bits + self.interleaved_bits);
        let threads = items.next_multiple_of(1 << self.interleaved_bits) << self.size_bits;
        Grid::covering(threads, span.max(128))
    }
}
