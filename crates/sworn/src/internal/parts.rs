//! The internal crates' values behind the public types.

use sworn_checkpoints::Checkpoint;
use sworn_engine::{Backend, Engine};
use sworn_verifier::Statement;

pub use crate::prover::explain;
use crate::{Answer, Commitment, Device, Model, Prover, Request, Result};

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

/// Before its first generated token, and after the prefix that a verified answer has.
pub fn statement(
    commitment: &Commitment,
    request: &Request,
    after: Option<&Answer>,
) -> Result<Statement> {
    let earlier = after.map(|answer| &answer.statement);
    let prefix = earlier.and_then(|it| Some((it.prefix.as_ref()?, &it.tokens[..it.prefix_len()])));
    request.read(commitment, prefix).map(|(statement, ..)| statement)
}
