//! Why a command fails.

use std::io;
use std::path::PathBuf;

use sworn::internal::FileKind;

pub const REJECTED: u8 = 1;
pub const FAILED: u8 = 2;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}{option}", option = option_for(.0))]
    Sworn(#[from] sworn::Error),
    #[error(transparent)]
    Server(#[from] sworn_server::Error),
    #[error("{0} must be visible ASCII with no line break, and not empty; a space parts two keys")]
    ApiKey(&'static str),
    #[error("{0}")]
    Serve(&'static str),
    #[error("a client of the benchmark failed: {0}")]
    Client(sworn::Cause),
    #[error("cannot write to standard output: {0}")]
    Output(#[from] io::Error),
    #[error("cannot start the threads ({0}); free some memory, or lower --threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("{path} is a {}, and a {} is needed here", found.name(), wanted.name())]
    WrongFile { path: PathBuf, found: FileKind, wanted: FileKind },
    #[error("{0} is not a Sworn commitment, key or proof")]
    UnknownFile(PathBuf),
    #[error("{0} is the proof of a tensor program, which the library's `operators` reads")]
    TensorProof(PathBuf),
    #[error(
        r#"{path} is not a list of messages such as [{{"role": "user", "content": "Hi"}}]: {cause}"#
    )]
    Messages { path: PathBuf, cause: serde_json::Error },
    #[error("--seed, --top-k and --top-p are for sampling; add a --temperature, such as 1")]
    NoTemperature,
    #[error("sampling needs a --seed: any number, which the requester should choose")]
    NoSeed,
    #[error(
        "{0} is given to --after, and the new proof cannot be verified without it; choose another name for -o"
    )]
    ReplacesEarlier(PathBuf),
    #[error("{0} is a certificate, which is checked only with --requests and --model-id")]
    OfOneProof(PathBuf),
    #[error("--size cannot be used: {0}")]
    Size(sworn_groth16::Error),
    #[error(transparent)]
    Groth16(#[from] sworn_groth16::Error),
    #[error(
        "--prompt-tokens, --new-tokens and --past-tokens have {}, {} and {} values; give as many of \
         each, or one", .0[0], .0[1], .0[2]
    )]
    UnpairedLengths([usize; 3]),
    #[error("{path} has {bytes} bytes, and {rows} × {columns} int32 values have {}", 4 * rows * columns)]
    MatrixLength { path: PathBuf, bytes: u64, rows: usize, columns: usize },
    #[error("a proof with a changed token was accepted; this is a bug in Sworn")]
    ForgeryAccepted,
}

/// The option for the way out that a message ends with.
fn option_for(error: &sworn::Error) -> &'static str {
    match error {
        sworn::Error::Exists(_) | sworn::Error::PrefixExists(_) | sworn::Error::Occupied { .. } => {
            " (--force)"
        }
        sworn::Error::TooLittleMemory { .. } => " (--max-memory)",
        sworn::Error::MissingLink { .. } => " (--after)",
        _ => "",
    }
}
