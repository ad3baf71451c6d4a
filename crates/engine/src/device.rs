//! A device with no key loaded.

use std::error::Error;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use sworn_backend::Weight;
use sworn_program::Program;
use sworn_prover::{Blinding, Key, KeyWriter, MatrixPairs, Prover, Result};
use sworn_verifier::Description;

use crate::{Engine, Profiled};

type Cause = Box<dyn Error + Send + Sync>;

pub enum CommitError {
    Weight(Cause),
    Prover(sworn_prover::Error),
}

impl From<sworn_prover::Error> for CommitError {
    fn from(error: sworn_prover::Error) -> Self {
        Self::Prover(error)
    }
}

pub type Committed = std::result::Result<Vec<u8>, CommitError>;

/// The weight of a stage and a slot.
type Weights<'a> = &'a dyn Fn(usize, usize) -> std::result::Result<Weight, Cause>;

pub fn cpu() -> Box<dyn Backend> {
    Box::new(sworn_cpu::Cpu::new())
}

#[cfg(feature = "cuda")]
pub fn cuda() -> sworn_backend::Result<Box<dyn Backend>> {
    Ok(Box::new(sworn_cuda::Cuda::new()?))
}

pub trait Backend: std::any::Any + Send + Sync {
    fn name(&self) -> String;

    fn free_bytes(&self) -> Result<u64>;

    /// Writes the key, and returns the commitment's file. It holds one weight at a time.
    fn commit(
        &self,
        program: &Program,
        description: &Description,
        weight: Weights,
        blinding: Blinding,
        key: &mut dyn Write,
    ) -> Committed;

    fn load(self: Box<Self>, key: Arc<Key>) -> Result<Box<dyn Engine>>;

    fn prove_products(&self, pairs: &MatrixPairs) -> Result<Duration>;
}

impl<B: Profiled> Backend for B {
    fn name(&self) -> String {
        sworn_backend::Forward::name(self)
    }

    fn free_bytes(&self) -> Result<u64> {
        Ok(sworn_backend::Forward::free_bytes(self)?)
    }

    fn commit(
        &self,
        program: &Program,
        description: &Description,
        weight: Weights,
        blinding: Blinding,
        key: &mut dyn Write,
    ) -> Committed {
        let _span = tracing::info_span!("commit").entered();
        let mut writer = KeyWriter::new(self, program, blinding, key)?;
        while let Some((stage, slot)) = writer.next_weight() {
            tracing::info!(done = stage, total = program.stages());
            writer.push(&weight(stage, slot).map_err(CommitError::Weight)?)?;
        }
        self.log_profile();
        Ok(writer.finish(description)?)
    }

    fn load(self: Box<Self>, key: Arc<Key>) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Prover::load(*self, key)?))
    }

    fn prove_products(&self, pairs: &MatrixPairs) -> Result<Duration> {
        pairs.prove_products(self)
    }
}
