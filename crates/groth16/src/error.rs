//! What can go wrong. Where a message says "it", the caller names the file or the witness.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Rejected(String),
    #[error("it is for another circuit: {0}")]
    OtherCircuit(String),
    #[error(
        "it does not satisfy the key's circuit, since its proof fails the key's own check. \
         `snarkjs wtns check` finds the constraint; if there is none, the key is for another \
         circuit or is damaged"
    )]
    Unsatisfied,
    #[cfg(feature = "cuda")]
    #[error(transparent)]
    Device(#[from] sworn_backend::Error),
    #[error("the system gives no random numbers to blind the proof with: {0}")]
    Randomness(getrandom::Error),
    #[error("the benchmark's result is wrong; this is faulty hardware, or a bug in Sworn")]
    WrongResult,
}

impl Error {
    /// What is an error in a key is a rejection in a proof.
    pub(crate) fn into_rejection(self) -> Self {
        Self::Rejected(self.to_string())
    }
}

macro_rules! malformed {
    ($($message:tt)*) => { $crate::Error::Malformed(format!($($message)*)) };
}
pub(crate) use malformed;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::error::malformed!($($message)*));
        }
    };
}
pub(crate) use ensure;
