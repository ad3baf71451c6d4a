//! What Sworn's own command, server and packages need beyond the API. Any of it may change.

#![allow(missing_docs, missing_debug_implementations, reason = "none of this is public")]

#[cfg(feature = "prover")]
pub mod batch;
mod chain;
mod conversation;
#[cfg(feature = "prover")]
mod dry_run;
pub mod fields;
#[cfg(feature = "prover")]
mod inspect;
pub mod options;
#[cfg(feature = "prover")]
pub mod parts;
#[cfg(feature = "prover")]
mod proving;
pub mod tokens;

use std::path::Path;

pub use chain::*;
pub use conversation::conversation;
pub use sworn_text::reply::Reader;
pub use sworn_text::unseen;
use sworn_verifier::Statement;
#[cfg(feature = "prover")]
pub use {dry_run::*, inspect::*, proving::*};

pub use crate::commitment::check_model;
use crate::{Answer, Commitment, Request, Result};

/// A file's exact text, if it has no more bytes than the limit.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    Ok(sworn_files::read_text(path, "text", limit)?)
}

/// Fails with the cause if the commitment has a tokenizer that cannot be read.
pub fn check_tokenizer(commitment: &Commitment) -> Result<()> {
    commitment.check_tokenizer()
}

/// Whether a prompt's text, tokenised again, gives its ids. With no tokenizer the ids are shown.
pub fn has_usual_prompt_ids(commitment: &Commitment, answer: &Answer) -> bool {
    commitment.tokenizer().is_none_or(|tokenizer| tokenizer.is_usual(answer.prompt_ids()))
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
