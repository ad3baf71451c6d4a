//! What can stop a commitment, a generation or a proof. No error shows a weight or an activation.

use sworn_program::Program;
use sworn_verifier::{FormatError, Rejection};

/// It has a range, like a tensor, but no node to name it.
pub(crate) const LEAD: &str = "the best logit's lead";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Backend(#[from] sworn_backend::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error("it is damaged: its bytes do not match its checksum; restore it from a backup")]
    DamagedKey,
    #[error(
        "the key's file was written to while it was in use, so this process answers no more; \
         restart it. To replace a key in use, rename the new file into its place"
    )]
    ChangedKey,
    #[error("weight {slot} of {stage} does not have the shape that the program gives it")]
    WeightShape { stage: String, slot: usize },
    /// The verifier would refuse the statement or the layout.
    #[error(transparent)]
    NotAllowed(#[from] Rejection),
    #[error("`{tensor}` in {stage} left its fixed-point range, so there is no answer to prove")]
    OutOfRange { stage: String, tensor: String },
    #[error(
        "this key's commitment is of version 1, whose sampling gives hidden weights away; commit \
         again to sample, or decode greedily"
    )]
    PublicNoise,
    #[error(
        "with hidden weights or a hidden system prompt, a top-p under 1 and its temperature must \
         be multiples of 0.05; the nearest are a temperature of {temperature} \
         and a top-p of {top_p}"
    )]
    OffGrid { temperature: f64, top_p: f64 },
    #[error(
        "with hidden weights or a hidden system prompt, a top-p under 1 cannot go with a schema or \
         with required, named or strict tools, since that would show logits; leave top-p out"
    )]
    ConstrainedTopP,
    #[error("the constraint lets no token of this tokenizer come next")]
    DeadEnd,
    #[error(
        "the earlier proof cannot be continued, since it is of format 1, or its commitment is of \
         version 1 and has a sliding window; prove the text from its start"
    )]
    NoExports,
    #[error("a proof with a hidden prompt cannot be continued; prove the text from its start")]
    HiddenPast,
    #[error("a hidden prompt can be proved only with its text and its salt")]
    NoSalt,
    #[error("the earlier proof was not made with this key's file, or it is damaged")]
    ForeignMemo,
    #[error("the proof needs about {needed} bytes on {device}, and {available} are available")]
    TooLittleMemory { device: String, needed: u64, available: u64 },
    #[error("the sumcheck does not verify; this is faulty hardware, or a bug in Sworn")]
    WrongProduct,
    #[error(transparent)]
    Interrupted(#[from] sworn_backend::Interrupted),
    #[error("the workers and their driver disagree: {0}")]
    Crew(&'static str),
    #[error("the operating system gave no random bytes: {0}")]
    NoRandomness(getrandom::Error),
}

impl Error {
    pub(crate) fn lead_out_of_range(program: &Program) -> Self {
        Self::OutOfRange { stage: program.stage_name(program.stages() - 1), tensor: LEAD.into() }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
