//! The secret half of a committed model.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use sworn_prover::Earlier;
use sworn_verifier::Rule;

use crate::prepared::Prepared;
use crate::recalled::Recalled;
use crate::{Commitment, Error, Proof, Request, Result};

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
    /// too much of hidden weights or of a hidden system prompt.
    pub fn check(&self, request: &Request) -> Result<()> {
        self.admit(request).map(drop)
    }

    pub(crate) fn admit(&self, request: &Request) -> Result<Prepared> {
        self.admit_with(request, || {
            let earlier = self.recall_after(request)?;
            self.read(request, earlier.as_ref(), earlier.as_ref())
        })
    }

    /// The decoding rule is judged first, since its refusal says more than the reader's would.
    pub(crate) fn admit_with(
        &self,
        request: &Request,
        read: impl FnOnce() -> Result<Prepared>,
    ) -> Result<Prepared> {
        let admit =
            |rule: Rule| self.inner.admit(rule).map_err(|it| Error::Sampling(it.to_string()));
        admit(Rule::of(request.decoding.0))?;
        let prepared = read()?;
        admit(prepared.statement.rule()).map(|()| prepared)
    }

    pub(crate) fn recall(&self, proof: &Proof) -> Result<Earlier> {
        self.inner.recall(proof.as_bytes()).map_err(|cause| Error::After(cause.into()))
    }

    pub(crate) fn recall_after(&self, request: &Request) -> Result<Option<Arc<Recalled>>> {
        let recall =
            |proof| Ok(Arc::new(Recalled { earlier: self.recall(proof)?, verified: None }));
        request.after.as_ref().map(recall).transpose()
    }

    /// Whether or not the key would sample so. The prompt follows the prefix of `start`, and continues
    /// whichever of the two proofs has that prefix and more of its tokens.
    pub(crate) fn read(
        &self,
        request: &Request,
        start: Option<&Arc<Recalled>>,
        after: Option<&Arc<Recalled>>,
    ) -> Result<Prepared> {
        let prefix = start.and_then(|start| start.earlier.prefix());
        let (mut statement, reader, grammar) = request.read(&self.commitment, prefix)?;
        // The new proof has the rows of hidden tokens, and the row before each token with a score.
        let reusable = match &statement.hidden_prompt {
            Some(span) => span.start + 1,
            None => statement.scored_from.unwrap_or(statement.prompt_len),
        };
        let alike = after.into_iter().chain(start).filter(|own| own.earlier.prefix() == prefix);
        let pasts = alike
            .filter_map(|own| Some((own.earlier.past_of(&statement.tokens[..reusable])?, own)));
        let (past, earlier) = pasts.max_by_key(|(past, _)| past.tokens).unzip();
        statement.past = past;
        if statement.past_len() < statement.prefix_len() {
            return Err(Error::After("its chain is too long; continue its prefix".into()));
        }
        Ok(Prepared { statement, earlier: earlier.cloned(), reader, grammar })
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
    // That of a public commitment opens its prefixes.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o066 != 0 {
        tracing::warn!(
            "other users have access to the key {}; run chmod 600 on it",
            path.display()
        );
    }
    Ok(key)
}
