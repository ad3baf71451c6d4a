//! Why a server does not start.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sworn(#[from] sworn::Error),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot keep jobs in {path}: {cause}")]
    Data { path: PathBuf, cause: sworn::Cause },
    #[error("another server is using {0}; stop it, or choose another --data")]
    DataInUse(PathBuf),
    #[error("{0} was written by a later release of Sworn; use that one, or another --data")]
    DataOfLaterRelease(String),
    #[error("cannot keep jobs in the database: {0}")]
    Database(String),
    #[error("{0} is not an origin; write it as a browser does, such as https://app.example:8443")]
    Origin(String),
    #[error("cannot start the server's threads: {0}")]
    Threads(sworn::Cause),
}
