//! A proof's bytes.

use std::path::Path;

use sworn_verifier::{Statement, screen};

use crate::files::Source;
use crate::{Commitment, Decoding, ModelId, Result, screened};

/// Bytes that claim to be a proof. Only [`verify`](crate::verify) says whether they are one.
#[derive(Clone, PartialEq, Eq)]
pub struct Proof(Vec<u8>);

debug_by_name!(Proof);

/// What a proof says of itself. None of it has been verified.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are those of `Answer`")]
pub struct Claim {
    pub model_id: ModelId,
    pub prompt_ids: Vec<u32>,
    pub completion_ids: Vec<u32>,
    pub max_new_tokens: usize,
    pub ignore_eos: bool,
    pub decoding: Decoding,
    pub nonce: Option<String>,
}

impl Proof {
    /// A larger file is rejected before it is read.
    pub const MAX_BYTES: u64 = sworn_verifier::Proof::MAX_BYTES;

    /// Reads a proof's file, and stops early if its framing is bad. For a stranger's file, prefer
    /// [`open_for`](Self::open_for).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref(), None)
    }

    /// The same, and it also stops early at a section that cannot be part of a proof for this
    /// commitment. So a file takes little more memory than a true proof of its statement would.
    pub fn open_for(path: impl AsRef<Path>, commitment: &Commitment) -> Result<Self> {
        Self::read(path.as_ref(), Some(commitment.inner()))
    }

    fn read(path: &Path, commitment: Option<&sworn_verifier::Commitment>) -> Result<Self> {
        let screen = |start: &[u8]| screen::text(commitment, None, start);
        screened::proof(Source::open(path)?, sworn_verifier::Proof::KIND, screen).map(Self)
    }

    /// Takes a file's contents.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    /// The file's contents.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Reads the statement without verifying it.
    pub fn claim(&self) -> Result<Claim> {
        Ok(Claim::of(self.framed()?.header.statement))
    }

    pub(crate) fn framed(&self) -> Result<sworn_verifier::Proof<'_>> {
        let framed = sworn_verifier::Proof::from_bytes(&self.0);
        framed.map_err(|cause| screened::unreadable_proof(&self.0, cause))
    }
}

impl Claim {
    pub(crate) fn of(statement: Statement) -> Self {
        Self {
            model_id: ModelId(statement.model_id),
            prompt_ids: statement.prompt().to_vec(),
            completion_ids: statement.completion().to_vec(),
            max_new_tokens: statement.max_new_tokens,
            ignore_eos: statement.ignore_eos,
            decoding: Decoding(statement.decoding),
            nonce: statement.nonce,
        }
    }
}
