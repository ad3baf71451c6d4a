//! The secret half of a committed model.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::prepared::Prepared;
use crate::{Commitment, Error, Request, Result};

/// A model's integer weights, the seed that hides them, and its commitment. Clones share them.
#[derive(Clone)]
pub struct Key {
    pub(crate) inner: Arc<sworn_prover::Key>,
    commitment: Commitment,
}

debug_by_name!(Key);

impl Key {
    /// Maps a key's file, and checks every byte of it against its checksum.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(read_key(path.as_ref())?)
    }

    pub(crate) fn new(inner: sworn_prover::Key) -> Result<Self> {
        let commitment = Commitment::from_bytes(inner.commitment_bytes())?;
        commitment.lend_spelling(inner.commitment());
        Ok(Self { inner: Arc::new(inner), commitment })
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

    /// Fails if a prover with this key would refuse the request: where [`Request::check`] does, for
    /// an earlier proof that is not this key's, and with [`Error::Sampling`] if the answer would show
    /// too much of hidden weights.
    pub fn check(&self, request: &Request) -> Result<()> {
        self.admit(request).map(drop)
    }

    pub(crate) fn admit(&self, request: &Request) -> Result<Prepared> {
        self.inner.admit(request.decoding.0).map_err(|cause| Error::Sampling(cause.to_string()))?;
        self.read(request)
    }

    /// Whether or not the key would sample so.
    pub(crate) fn read(&self, request: &Request) -> Result<Prepared> {
        let (mut statement, reader, grammar) = request.read(&self.commitment)?;
        let recalled = request.after.as_ref().map(|proof| self.inner.recall(proof.as_bytes()));
        let earlier = recalled.transpose().map_err(|cause| Error::After(cause.into()))?;
        statement.past = earlier.as_ref().and_then(|earlier| earlier.past_of(statement.prompt()));
        let earlier = earlier.filter(|_| statement.past.is_some()).map(Arc::new);
        Ok(Prepared { statement, earlier, reader, grammar })
    }
}

pub(crate) fn read_key(path: &Path) -> Result<sworn_prover::Key> {
    let _span = tracing::info_span!("read key").entered();
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(unreadable(io::Error::other("it is not a plain file")));
    }
    super::key_index::check(path)?;
    let key = sworn_prover::Key::open(&File::open(path).map_err(unreadable)?);
    let key = key.map_err(|error| match error {
        sworn_prover::Error::Io(cause) => unreadable(cause),
        cause => Error::Key { path: path.into(), cause: cause.into() },
    })?;
    #[cfg(unix)]
    if !key.is_public() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o066 != 0 {
        tracing::warn!(
            "other users have access to the key {}; run chmod 600 on it",
            path.display()
        );
    }
    Ok(key)
}
