//! What the command and the Python package need beyond the API. Any of it may change.

use std::sync::Arc;

#[cfg(feature = "cuda")]
pub use sworn_cuda::Survey;
use sworn_models::presets;
pub use sworn_prover::Interrupt;
pub use sworn_prover::crew::{Crew, Step};
use sworn_verifier::Statement;

use super::engine::Obey;
use super::model::config_of;
use super::prover::explain;
use crate::{Commitment, Device, Error, Key, Model, Proof, Prover, Request, Result};

/// The errors of a [`Crew`] must convert from this.
pub type CrewError = sworn_prover::Error;

/// The name of those that [`Device::cpu`] uses, if it has any.
pub fn vector_instructions() -> Option<&'static str> {
    sworn_cpu::Cpu::new().vector_instructions()
}

/// What a prover on this device would plan with.
pub fn free_bytes(device: &Device) -> Result<u64> {
    device.0.free_bytes().map_err(Error::prover)
}

/// Another handle to the same map.
pub fn share(key: &Key) -> Key {
    Key { inner: Arc::clone(&key.inner), commitment: commitment(key) }
}

/// Another handle to the key's commitment.
pub fn commitment(key: &Key) -> Arc<Commitment> {
    Arc::clone(&key.commitment)
}

/// As [`Model::random`], with so many blocks in place of the shape's own number.
pub fn random_blocks(shape: &str, blocks: usize, context: Option<usize>) -> Result<Model> {
    Model::of_config(presets::with_blocks(config_of(shape)?, blocks), context)
}

/// A request, and the tokens that have been generated for it so far.
pub struct Job(Statement);

impl Job {
    /// Fails where [`Request::check`] does.
    pub fn new(commitment: &Commitment, request: &Request) -> Result<Self> {
        request.statement(commitment).map(Self)
    }

    /// The request's own, or the default.
    pub fn max_new_tokens(&self) -> usize {
        self.0.max_new_tokens
    }

    /// Generates and proves on the crew's workers. The caller must verify the proof.
    pub fn prove<C: Crew>(
        &mut self,
        commitment: &Commitment,
        crew: &mut C,
    ) -> std::result::Result<Proof, C::Error> {
        sworn_prover::crew::prove_together(commitment.inner(), &mut self.0, crew)
            .map(Proof::from_bytes)
    }
}

/// One of a [`Crew`].
pub struct Worker {
    obey: Obey,
    max_memory: u64,
}

impl Worker {
    /// It draws its masks from the operating system.
    pub fn new(prover: Prover) -> Self {
        Self { obey: prover.engine.into_worker(), max_memory: prover.max_memory }
    }

    /// The reply to an order of [`Job::prove`].
    pub fn obey(&mut self, order: &[u8]) -> Result<Vec<u8>> {
        (self.obey)(order).map_err(|error| explain(error, self.max_memory))
    }
}
