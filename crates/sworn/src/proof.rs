//! A proof's bytes.

use std::path::Path;

use crate::{Decoding, Error, ModelId, Rejection, Result, files};

/// The magic and the version.
const START_BYTES: u64 = 12;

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

    /// Reads a proof's file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // The limit is far past a laptop's memory, so another kind of file is not read to it.
        if path.is_file() {
            let start = files::read_start(path, START_BYTES)?;
            sworn_verifier::Proof::KIND.open(&start).map_err(Error::invalid)?;
        }
        match files::read(path, "proof", Self::MAX_BYTES) {
            Err(error @ Error::TooLarge { .. }) => Err(Rejection::Invalid(error.into()).into()),
            read => read.map(Self),
        }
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
        let statement = self.framed()?.statement;
        Ok(Claim {
            model_id: ModelId(statement.model_id),
            prompt_ids: statement.prompt().to_vec(),
            completion_ids: statement.completion().to_vec(),
            max_new_tokens: statement.max_new_tokens,
            ignore_eos: statement.ignore_eos,
            decoding: Decoding(statement.decoding),
            nonce: statement.nonce,
        })
    }

    pub(crate) fn framed(&self) -> Result<sworn_verifier::Proof<'_>> {
        sworn_verifier::Proof::from_bytes(&self.0).map_err(Error::invalid)
    }
}
