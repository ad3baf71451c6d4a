//! For the benchmarks.

use std::time::Duration;

use sworn_models::{Precision, presets};
use sworn_prover::MatrixPairs;
use sworn_verifier::Description;

use crate::owner::model::refused;
use crate::{Device, Error, Model, Proof, Prover, Result};

/// A real model's configuration, under a name.
#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    config: &'static str,
}

impl Shape {
    pub fn all() -> impl Iterator<Item = Self> {
        let all = presets::SHAPES.into_iter().chain([("tiny", presets::TINY_LLAMA)]);
        all.map(|(name, config)| Self { name, config })
    }

    /// With seeded random weights and no tokenizer. `blocks` takes the place of its own number.
    pub fn random(self, blocks: Option<usize>, context: Option<usize>) -> Result<Model> {
        let config =
            blocks.map_or(self.config.into(), |count| presets::with_blocks(self.config, count));
        let inner = presets::random(&config, context, Precision::STANDARD, 0).map_err(refused)?;
        let compiler = sworn_models::COMPILER.into();
        Ok(Model { inner, description: Description { compiler, config, ..Description::default() } })
    }
}

/// How many one of this prover's proofs has, which is what its cost follows.
pub fn lookup_keys(prover: &Prover, proof: &Proof) -> Result<u64> {
    let sworn_verifier::Header { statement, layout, .. } = proof.framed()?.header;
    prover.engine.keys(&statement, &layout).map_err(Error::prover)
}

/// The most bytes that were in use at once, on a device with memory of its own.
pub fn peak_device_bytes(prover: &Prover) -> Option<u64> {
    prover.engine.peak_bytes()
}

/// What `sworn matmul-bm` prints.
pub fn time_matmul_sumcheck(
    device: &Device,
    lens: [usize; 3],
    left: Vec<Vec<i32>>,
    right: Vec<Vec<i32>>,
) -> Result<Duration> {
    device.0.prove_products(&MatrixPairs { lens, left, right }).map_err(Error::prover)
}
