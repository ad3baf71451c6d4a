//! Reads files that may be hostile, and writes files that are whole or absent.

#![forbid(unsafe_code)]

#[cfg(feature = "drafts")]
mod draft;
mod read;

use std::io;
use std::path::{Path, PathBuf};

#[cfg(feature = "drafts")]
pub use draft::{Draft, Readers};
pub use read::{FIRST_STEP_BYTES, Source, read, read_start, read_text};

/// `sworn::Error` has the same variants, in words for users.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },
    #[error("{path} passes {limit} bytes")]
    TooLarge { path: PathBuf, kind: &'static str, limit: u64 },
    #[error("{path} is not UTF-8")]
    NotText { path: PathBuf },
    #[error("{0} exists")]
    Exists(PathBuf),
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Read { path: path.into(), cause }
}

pub fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Write { path: path.into(), cause }
}
