//! Real models' shapes with random weights, for benchmarks.

use sworn_models::{Precision, presets};
use sworn_verifier::Description;

use crate::{Checkpoint, Result, refused};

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

    /// With seeded weights and no tokenizer. `blocks` takes the place of its own number.
    pub fn random(self, blocks: Option<usize>, context: Option<usize>) -> Result<Checkpoint> {
        let config =
            blocks.map_or(self.config.into(), |count| presets::with_blocks(self.config, count));
        let model = presets::random(&config, context, Precision::STANDARD, 0).map_err(refused)?;
        let compiler = sworn_models::COMPILER.into();
        Ok(Checkpoint {
            model,
            description: Description { compiler, config, ..Description::default() },
        })
    }
}
