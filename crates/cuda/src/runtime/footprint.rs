//! The memory that recorded work touches.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use super::heap::{Allocation, Heap};

/// An address and a size.
pub(super) type Block = (u64, usize);

/// What the heap notes during a recording.
#[derive(Default)]
pub(super) struct Tracker {
    /// Blocks that were allocated in it, and whether each is free again. Only it reuses them.
    own: HashMap<Block, bool>,
    used: HashMap<Block, Weak<Allocation>>,
    pub is_spoilt: bool,
}

pub(super) struct Footprint {
    /// Its own blocks, which no array has.
    _scratch: Vec<Allocation>,
    arrays: Vec<Weak<Allocation>>,
}

impl Tracker {
    pub fn reuse(&mut self, bytes: usize) -> Option<u64> {
        let (block, is_free) =
            self.own.iter_mut().find(|(block, free)| **free && block.1 == bytes)?;
        *is_free = false;
        Some(block.0)
    }

    pub fn allocated(&mut self, block: Block) {
        self.own.insert(block, false);
    }

    /// Whether it keeps the block.
    pub fn freed(&mut self, block: Block) -> bool {
        let is_own = self.own.get_mut(&block).map(|is_free| *is_free = true).is_some();
        self.is_spoilt |= self.used.remove(&block).is_some() && !is_own;
        is_own
    }

    pub fn used(&mut self, block: Block, allocation: &Arc<Allocation>) {
        self.used.insert(block, Arc::downgrade(allocation));
    }

    pub fn finish(self, heap: &Arc<Heap>) -> Option<Footprint> {
        let free = self.own.into_iter().filter(|(_, is_free)| *is_free);
        let scratch = free.map(|(block, _)| Allocation::new(heap, block)).collect();
        let footprint = Footprint { _scratch: scratch, arrays: self.used.into_values().collect() };
        (!self.is_spoilt).then_some(footprint)
    }
}

impl Footprint {
    /// All of its arrays, unless one has gone.
    pub fn hold(&self) -> Option<Vec<Arc<Allocation>>> {
        self.arrays.iter().map(Weak::upgrade).collect()
    }
}
