//! Verifies a proof that was just made. One that fails could show weights, so it is never given out.

use std::sync::Arc;

use sworn_engine::Engine;
use sworn_verifier::Verified;

use crate::{Answer, Commitment, Error, Expected, Proof, Result};

/// The check of a prover's own proof. It runs with no device, and without the chain before it.
pub(crate) struct Check {
    commitment: Commitment,
    past: Option<Arc<Verified>>,
}

impl Check {
    pub fn new(engine: &mut dyn Engine, commitment: &Commitment, answer: &Answer) -> Result<Self> {
        let _span = tracing::info_span!("verify").entered();
        let past = answer.earlier.as_ref().map(|own| match &own.verified {
            Some(verified) => Ok(Arc::clone(verified)),
            None => engine.vouch_for(&own.earlier, &answer.statement).map(Arc::new),
        });
        Ok(Self { commitment: commitment.clone(), past: past.transpose().map_err(Error::prover)? })
    }

    pub fn run(&self, proof: &Proof) -> Result<()> {
        let _span = tracing::info_span!("verify").entered();
        let verdict = sworn_verifier::verify_after(
            self.commitment.inner(),
            proof.as_bytes(),
            self.past.as_deref(),
        );
        verdict.map(drop).map_err(|cause| Error::faulty(Error::invalid(cause)))
    }
}

/// The check as any reader makes it, after the verified answer that the proof continues.
pub fn check_new(commitment: &Commitment, proof: &Proof, after: Option<Answer>) -> Result<()> {
    let _span = tracing::info_span!("verify").entered();
    crate::verify(commitment, proof, &Expected { after, ..Expected::default() })
        .map(drop)
        .map_err(Error::faulty)
}
