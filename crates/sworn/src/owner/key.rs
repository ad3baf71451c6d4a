//! The secret half of a committed model.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::{Commitment, Error, Result};

/// A model's integer weights, the seed that hides them, and its commitment.
pub struct Key {
    pub(super) inner: Arc<sworn_prover::Key>,
    pub(super) commitment: Arc<Commitment>,
}

impl Key {
    /// Maps a key's file, and checks every byte of it against its checksum.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(read_key(path.as_ref())?)
    }

    pub(super) fn new(inner: sworn_prover::Key) -> Result<Self> {
        let commitment = Commitment::from_bytes(inner.commitment_bytes())?;
        Ok(Self { inner: Arc::new(inner), commitment: Arc::new(commitment) })
    }

    /// What was published with this key.
    pub fn commitment(&self) -> &Commitment {
        &self.commitment
    }

    /// The commitment's file.
    pub fn commitment_bytes(&self) -> &[u8] {
        self.inner.commitment_bytes()
    }

    /// Whether the commitment hides nothing.
    pub fn is_public(&self) -> bool {
        self.inner.is_public()
    }
}

pub(super) fn read_key(path: &Path) -> Result<sworn_prover::Key> {
    let _span = tracing::info_span!("read key").entered();
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err(unreadable(io::Error::other("it is not a plain file")));
    }
    sworn_prover::Key::open(&File::open(path).map_err(unreadable)?).map_err(|error| match error {
        sworn_prover::Error::Io(cause) => unreadable(cause),
        cause => Error::Key { path: path.into(), cause: cause.into() },
    })
}
