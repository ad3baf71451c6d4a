//! The two ends of a proof by several workers.

pub use sworn_prover::crew::{Crew, Step};
use sworn_verifier::Statement;

use crate::owner::engine::Obey;
use crate::owner::prover::explain;
use crate::{Commitment, Proof, Prover, Request, Result};

/// The errors of a [`Crew`] must convert from this.
pub type CrewError = sworn_prover::Error;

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
