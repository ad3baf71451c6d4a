//! The internal crates' values behind the public types.

use sworn_checkpoints::Checkpoint;
use sworn_engine::{Backend, Engine};

pub use crate::prover::explain;
use crate::{Commitment, Device, Model, Prover};

pub fn model(checkpoint: Checkpoint) -> Model {
    Model(checkpoint)
}

pub fn backend(device: &Device) -> &dyn Backend {
    &*device.0
}

pub fn engine(prover: &Prover) -> &dyn Engine {
    &*prover.engine
}

/// With its limit on memory.
pub fn into_engine(prover: Prover) -> (Box<dyn Engine>, u64) {
    (prover.engine, prover.max_memory)
}

pub fn commitment(commitment: &Commitment) -> &sworn_verifier::Commitment {
    commitment.inner()
}
