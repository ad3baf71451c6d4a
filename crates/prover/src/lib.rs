//! Keys, generation and proving, written once over a back end.
//!
//! [`KeyWriter`] commits to weights. [`Prover::load`] joins a key to a device, where
//! [`Prover::generate`] decodes a text and [`Prover::prove`] proves it. [`Prover::step`] decodes
//! many texts at once, and [`crew`] works on several devices.

mod batch;
pub mod crew;
mod decoder;
mod error;
mod forward;
mod generate;
mod generators;
mod imports;
mod key;
mod matmul_benchmark;
mod measurements;
mod outputs;
mod past;
mod planner;
mod proof;
mod prover;
mod randomness;
mod scores;
mod sumcheck;
#[cfg(test)]
mod tests;

pub use batch::{Parties, Progress};
pub use error::{Error, Result};
pub use key::{BlankCommitment, Blinding, Key, KeySize, KeyWriter};
pub use matmul_benchmark::MatrixPairs;
pub use measurements::Measurements;
pub use past::Earlier;
pub use planner::{Planner, Profile, longest};
pub use proof::Text;
pub use prover::Prover;
pub use randomness::Randomness;
pub use sworn_backend::Interrupt;

/// Under this many entries, sharing work costs more than it saves.
const PARALLEL_LEN: usize = 1024;
