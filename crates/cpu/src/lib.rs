//! The back end for CPUs.
//!
//! Each kernel is written once, and compiled for any processor, for AVX2 with FMA, and for AVX-512
//! with IFMA and VNNI. [`Cpu::new`] picks one at run time. Work is shared among the threads of
//! rayon's pool.
//!
//! | module | job |
//! |---|---|
//! | `forward` | the integer model |
//! | `commit`, `evaluate`, `sumcheck` | the proof: commitments, weighted sums, trees and rounds |
//! | `along_axis` | sums of field tensors, over any field |
//! | `field`, `curve` | arithmetic on lanes |
//! | `tensor`, `pool`, `parallel` | storage, memory and threads |
//! | `simd` | lanes, and all code that is specific to a processor |
//!
//! Closures here take field elements and points by reference: rustc can miscompile two calls of
//! one on the same large value (rust-lang/rust#155241).

mod algebra;
mod along_axis;
mod commit;
mod curve;
mod evaluate;
mod field;
mod forward;
mod parallel;
mod pool;
mod simd;
mod sumcheck;
mod tensor;

use std::sync::Mutex;

pub use along_axis::add_dots_along;
use pool::Pool;
use simd::Isa;
use sworn_backend::Label;

/// It keeps the memory that its tensors free, until it and they are all dropped.
pub struct Cpu {
    isa: Isa,
    fault: Mutex<Option<Label>>,
    pool: Pool,
}

impl Cpu {
    /// Uses the fastest instructions that this processor has.
    pub fn new() -> Self {
        Self::with(Isa::detect())
    }

    /// Uses only the instructions that every processor has.
    pub fn portable() -> Self {
        Self::with(Isa::Portable)
    }

    /// One for each set of instructions that this processor has, from the portable to the fastest.
    pub fn all() -> impl Iterator<Item = Self> {
        Isa::available().map(Self::with)
    }

    /// The instructions that its field arithmetic is on, if those are vectors.
    pub fn vectors(&self) -> Option<&'static str> {
        self.isa.vectors()
    }

    fn with(isa: Isa) -> Self {
        Self { isa, fault: Mutex::default(), pool: Pool::default() }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}
