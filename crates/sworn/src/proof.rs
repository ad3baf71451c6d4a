//! A proof's bytes.

use std::path::Path;

use sworn_verifier::{Header, Statement, screen};

use crate::{
    Answer, Commitment, Decoding, Error, ModelId, Past, ProofId, Result, hidden, screened,
};
use sworn_files::Source;

/// A file's kind, version and first length, and the longest header.
pub(crate) const START_BYTES: u64 = 16 + sworn_verifier::Proof::HEADER_BYTES;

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
    pub stop_strings: Vec<String>,
    pub is_constrained: bool,
    pub past: Option<Past>,
    pub prompt_len: usize,
    pub is_prompt_hidden: bool,
    pub prefix_len: usize,
    pub continuation_ids: Vec<u32>,
}

impl Proof {
    /// A larger file is rejected before it is read.
    pub const MAX_BYTES: u64 = sworn_verifier::Proof::MAX_BYTES;

    /// Reads a proof's file, and stops early if its framing is bad. For a stranger's file, prefer
    /// [`open_for`](Self::open_for).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let screen = |start: &[u8]| screen::text(None, None, start);
        screened::proof(Source::open(path.as_ref())?, sworn_verifier::Proof::KIND, screen).map(Self)
    }

    /// The same, and it also stops early at a section that cannot be part of a proof for this
    /// commitment. So a file takes little more memory than a true proof of its statement would.
    ///
    /// A proof that continues another needs [`open_after`](Self::open_after), and is
    /// [`Error::MissingLink`] here.
    pub fn open_for(path: impl AsRef<Path>, commitment: &Commitment) -> Result<Self> {
        Self::read(Source::open(path.as_ref())?, commitment, &[])
    }

    /// The same for a proof that may continue the one which [`verify`](crate::verify) gave `earlier`
    /// for.
    pub fn open_after(
        path: impl AsRef<Path>,
        commitment: &Commitment,
        earlier: &Answer,
    ) -> Result<Self> {
        Self::read(Source::open(path.as_ref())?, commitment, std::slice::from_ref(earlier))
    }

    pub(crate) fn read(
        mut source: Source,
        commitment: &Commitment,
        known: &[Answer],
    ) -> Result<Self> {
        let earlier = continued(source.start(START_BYTES)?, commitment, known)?;
        let earlier = earlier.and_then(|answer| answer.verified.as_deref());
        let screen = |start: &[u8]| screen::text(Some(commitment.inner()), earlier, start);
        screened::proof(source, sworn_verifier::Proof::KIND, screen).map(Self)
    }

    /// Takes a file's contents.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    /// The file's contents.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The hash by which a later proof names this one.
    pub fn id(&self) -> ProofId {
        ProofId(sworn_verifier::ProofId::of(&self.0))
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

/// The proof that a file continues.
#[derive(Clone, Copy)]
pub(crate) struct Needed {
    pub id: ProofId,
    /// Whether the chain starts with a hidden system prompt.
    has_prefix: bool,
}

impl Needed {
    /// A bad header, or another model's, is left for `verify` to name.
    pub fn by(start: &[u8], commitment: &Commitment) -> Option<Self> {
        Self::of(&peek(start, commitment)?)
    }

    fn of(statement: &Statement) -> Option<Self> {
        Some(Self { id: Past::of(statement)?.proof_id, has_prefix: statement.prefix.is_some() })
    }

    pub fn find(self, known: &[Answer]) -> Option<&Answer> {
        known.iter().find(|answer| answer.proof_id() == Some(self.id))
    }

    pub fn missing(self, known: &[Answer]) -> Error {
        let needs_prefix = self.has_prefix && known.iter().all(|answer| answer.prefix_len() == 0);
        Error::MissingLink { id: self.id, needs_prefix }
    }
}

/// The answer of the proof that a file continues, among the known ones. It fails if they lack it.
pub(crate) fn continued<'a>(
    start: &[u8],
    commitment: &Commitment,
    known: &'a [Answer],
) -> Result<Option<&'a Answer>> {
    let Some(statement) = peek(start, commitment) else { return Ok(None) };
    // No further link would mend another prefix than the one that was named.
    if statement.prefix.is_some() && !statement.is_prefix() {
        let mut named = known.iter().filter(|answer| answer.prefix_len() > 0);
        named.try_for_each(|answer| hidden::check_prefix(&statement, Some(answer)))?;
    }
    Needed::of(&statement).map(|own| own.find(known).ok_or_else(|| own.missing(known))).transpose()
}

/// The statement at a file's start, if it has one of this model.
fn peek(start: &[u8], commitment: &Commitment) -> Option<Statement> {
    let read = Header::<Statement>::read(start, sworn_verifier::Proof::HEADER_BYTES).ok()?;
    Some(read.header.statement).filter(|statement| statement.model_id == commitment.inner().id())
}

impl Claim {
    pub(crate) fn of(statement: Statement) -> Self {
        Self {
            model_id: ModelId(statement.model_id),
            prompt_ids: hidden::known_prompt(&statement).to_vec(),
            prompt_len: hidden::prompt_positions(&statement).len(),
            is_prompt_hidden: statement.hidden_prompt.is_some(),
            prefix_len: statement.prefix_len(),
            continuation_ids: statement
                .prompt()
                .get(statement.asked_len()..)
                .unwrap_or_default()
                .to_vec(),
            completion_ids: statement.completion().to_vec(),
            max_new_tokens: statement.max_new_tokens,
            ignore_eos: statement.ignore_eos,
            decoding: Decoding(statement.decoding),
            is_constrained: statement.constraint.is_some(),
            past: Past::of(&statement),
            nonce: statement.nonce,
            stop_strings: statement.stop_strings,
        }
    }
}
