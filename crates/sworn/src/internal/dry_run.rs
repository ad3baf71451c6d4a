//! What committing a model would give, from its configuration alone.

use std::path::Path;

use sworn_checkpoints::Blueprint;
use sworn_prover::{KeySize, Planner, Profile};
use sworn_verifier::Statement;

use crate::commit::blank_commitment;
use crate::prover::OVERHEAD_BYTES;
use crate::{Commitment, Error, ModelOptions, Result};

pub struct DryRun {
    pub parameters: u128,
    pub blocks: usize,
    pub context: usize,
    pub has_tokenizer: bool,
    pub quantisation: Option<&'static str>,
    pub commitment_bytes: u64,
    pub key_bytes: u64,
    pub largest_weight_bytes: u64,
    /// The least in which the planner fits a greedy answer that fills the context.
    pub memory_bytes: u64,
}

/// `model` may also be a configuration's file.
pub fn dry_run(model: &Path, options: &ModelOptions, is_for_gpu: bool) -> Result<DryRun> {
    let Blueprint { architecture, description, quantisation } =
        Blueprint::open(model, options.revision.as_deref(), options.context)?;
    let blank = blank_commitment(architecture.program(), &description)?;
    let commitment = Commitment::from_bytes(&blank.file())?;
    let multipliers = |stage, slot| architecture.multipliers(stage, slot);
    let key = KeySize::new(architecture.program(), &blank, multipliers);
    Ok(DryRun {
        parameters: commitment.parameters(),
        blocks: commitment.blocks(),
        context: commitment.context(),
        has_tokenizer: commitment.has_tokenizer(),
        quantisation: quantisation.map(|quantisation| quantisation.name()),
        commitment_bytes: blank.bytes(),
        key_bytes: key.file,
        largest_weight_bytes: key.largest_weight,
        memory_bytes: least_memory(commitment.inner(), is_for_gpu)? + OVERHEAD_BYTES,
    })
}

/// A planner with no memory says how much it needs.
fn least_memory(commitment: &sworn_verifier::Commitment, has_own_memory: bool) -> Result<u64> {
    let planner =
        Planner::new(commitment, Profile { name: String::new(), has_own_memory, memory: 0 });
    let longest =
        Statement::request(commitment.id(), vec![0], commitment.program().graph().context - 1);
    match planner.check_fits(&longest) {
        Err(sworn_prover::Error::TooLittleMemory { needed, .. }) => Ok(needed),
        outcome => outcome.map(|()| 0).map_err(Error::prover),
    }
}
