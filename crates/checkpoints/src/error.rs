//! Why a checkpoint does not open.

use std::path::PathBuf;

pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// `sworn::Error` has the same variants, in words for users.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] sworn_files::Error),
    #[error(transparent)]
    Text(#[from] sworn_text::Error),
    #[error("`{0}` is not a folder, and not a Hugging Face id")]
    NoSuchModel(String),
    #[error("{0} has no revisions")]
    RevisionOfFolder(PathBuf),
    #[error("cannot get {model}: {cause}")]
    Download { model: String, cause: Cause },
    #[error("{path} is malformed: {cause}")]
    ModelFile { path: PathBuf, cause: Cause },
    #[error(transparent)]
    Model(Cause),
}

pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn refused(cause: sworn_models::Error) -> Error {
    Error::Model(cause.into())
}

#[cfg(feature = "hub")]
pub(crate) fn unwritable(path: &std::path::Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| sworn_files::unwritable(path)(cause).into()
}
