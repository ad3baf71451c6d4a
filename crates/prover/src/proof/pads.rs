//! The one-time pads that mask a segment's field messages.

use sworn_backend::Algebra;
use sworn_math::field::ZERO;
use sworn_math::{Encoding, Scalar};
use sworn_verifier::channel::Hidden;
use sworn_verifier::plan::Plan;
use zeroize::Zeroizing;

use crate::randomness::{ScalarStream, SecretScalars};
use crate::{Prover, Result};

#[derive(Default)]
pub(super) struct Pads {
    pub values: SecretScalars,
    /// One for each block.
    pub blinders: SecretScalars,
    pub used: usize,
}

impl Pads {
    /// Draws the next block, and commits to it on the generators after the last one's.
    pub fn commit_block<B: Algebra>(
        &mut self,
        prover: &Prover<B>,
        plan: &Plan,
        secrets: &mut ScalarStream,
    ) -> Result<Vec<Encoding>> {
        let (block, blinder) = (secrets.take(plan.pad_block_len()), secrets.one());
        let start = (1 << plan.width_bits()) + self.values.len();
        let mut placed = Zeroizing::new(vec![ZERO; start + block.len()]);
        placed[start..].copy_from_slice(&block);
        // Growing in place could leave an old copy behind.
        self.values = Zeroizing::new([&self.values[..], &block].concat());
        self.blinders = Zeroizing::new([&self.blinders[..], &[blinder]].concat());
        let generators = prover.generators(placed.len())?;
        Ok(prover.backend.commit_vectors(&generators, &[(&placed, blinder)])?)
    }

    pub fn mask(&mut self, mut values: Vec<Scalar>) -> Vec<Scalar> {
        let pads = &self.values[self.used..][..values.len()];
        self.used += values.len();
        values.iter_mut().zip(pads).for_each(|(value, pad)| *value += pad);
        values
    }

    pub fn reveal(&self, hidden: &Hidden) -> Scalar {
        hidden.value(&self.values)
    }
}
