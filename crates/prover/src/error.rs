//! What can stop a commitment, a generation or a proof. No error shows a weight or an activation.

use sworn_verifier::{FormatError, Rejection};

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
    #[error("the proof needs about {needed} bytes on {device}, and {available} are available")]
    TooLittleMemory { device: String, needed: u64, available: u64 },
    #[error("the sumcheck does not verify; this is faulty hardware, or a bug in Sworn")]
    WrongProduct,
    #[error("the work was interrupted")]
    Interrupted,
    #[error("the workers and their driver disagree: {0}")]
    Crew(&'static str),
    #[error("the operating system gave no random bytes: {0}")]
    NoRandomness(getrandom::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
