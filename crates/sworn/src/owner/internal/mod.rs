//! What the command and the Python package need beyond the API. Any of it may change.

#![allow(missing_docs, missing_debug_implementations, reason = "none of this is public")]

mod bench;
mod chain;
mod crew;
mod inspect;

use std::path::Path;

pub use bench::*;
pub use chain::*;
pub use crew::*;
pub use inspect::*;
#[cfg(feature = "cuda")]
pub use sworn_cuda::Survey;
pub use sworn_prover::Interrupt;

pub use super::batch::{Prepared, Progress, check_fits, join, leave, prepare, restore, step};
pub use super::file_kind::FileKind;
pub use super::prover::{check_after, check_new, check_own};
pub use super::save::{check_proof_destination, save_proof};
#[cfg(feature = "groth16")]
pub use crate::groth16::{device::backend as groth16_backend, save::ProofFiles};
pub use crate::openai::json::parse as parse_json;
pub use crate::openai::report::{finish_reason, statement, usage};
use crate::{Answer, Commitment, Device, Error, Key, Proof, Result};

/// Whether [`Device::cpu`] has its field arithmetic on vectors.
pub fn has_wide_lanes() -> bool {
    sworn_cpu::Cpu::new().has_wide_lanes()
}

/// What a prover on this device would plan with.
pub fn free_bytes(device: &Device) -> Result<u64> {
    device.0.free_bytes().map_err(Error::prover)
}

/// False once the key's file has been written over, after which it answers no more.
pub fn is_unchanged(key: &Key) -> bool {
    key.inner.check_unchanged().is_ok()
}

/// A file's exact text, if it has no more bytes than the limit.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    crate::files::read_text(path, "text", limit)
}

/// Whether a prompt's text, tokenised again, gives its ids. With no tokenizer the ids are shown.
pub fn has_usual_prompt_ids(commitment: &Commitment, answer: &Answer) -> bool {
    commitment.tokenizer().is_none_or(|tokenizer| tokenizer.is_usual(answer.prompt_ids()))
}

/// A true proof with another first token of its completion. That is no end token, so that nothing
/// but the cryptography can object to it.
pub fn forge(commitment: &Commitment, proof: &Proof) -> Result<Proof> {
    let mut forgery = proof.framed()?;
    let first = &mut forgery.header.statement.tokens[forgery.header.statement.prompt_len];
    let mut others = (*first + 1..commitment.vocabulary() as u32).chain(0..*first);
    *first = others.find(|id| !commitment.end_tokens().contains(id)).unwrap_or(*first + 1);
    Ok(Proof::from_bytes(forgery.to_bytes()))
}
