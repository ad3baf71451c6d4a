//! Why a file cannot be read, and why a proof is not accepted.

use sworn_program::LoadError;

use crate::{ModelId, ProofId};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("it is not a Sworn {expected} file")]
    WrongKind { expected: &'static str },
    #[error(
        "it has format version {found}, and this Sworn reads up to version {known}; upgrade Sworn"
    )]
    UnknownVersion { found: u32, known: u32 },
    #[error("it is cut short")]
    Truncated,
    #[error("it has bytes after its end")]
    TrailingBytes,
    #[error("its {part} has {size} bytes, past the limit of {limit}")]
    TooLarge { part: &'static str, size: u64, limit: u64 },
    #[error("its {part} is malformed")]
    Malformed { part: &'static str },
    #[error(transparent)]
    Program(#[from] LoadError),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the proof cannot be read: {0}")]
    Format(#[from] FormatError),
    #[error("the proof was made for model {proof}, but the commitment is model {commitment}")]
    OtherModel { proof: ModelId, commitment: ModelId },
    #[error("it continues the proof {0}, which must be verified before it")]
    MissingPast(ProofId),
    #[error("the proof's statement is not allowed: {0}")]
    Statement(&'static str),
    #[error("the proof's layout is not allowed: {0}")]
    Layout(&'static str),
    #[error("the proof and the commitment ask for more work than files of their size may")]
    TooMuchWork,
    #[error("the proof or the commitment holds bytes that are no group element")]
    NotInGroup,
    /// Every check on hidden values ends in this one, so it cannot say which of them failed.
    #[error("the proof does not show that the committed model wrote this text")]
    Relations,
    #[error("the proof's openings do not match the commitments")]
    Openings,
}
