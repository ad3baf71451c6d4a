//! The proof: a header, then for each passage its shared rows and each segment's messages.

use std::borrow::Cow;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sworn_program::Version;

use super::bytes::{Cursor, Kind, encode, push_section};
use super::version1;
use crate::{Commitment, FormatError, Instance, Layout, Rejection, Statement};

const SEGMENT_BYTES: u64 = 2 << 30;

/// The BLAKE3 hash of a proof's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProofId(pub [u8; 32]);

impl ProofId {
    pub fn of(file: &[u8]) -> Self {
        Self(blake3::hash(file).into())
    }
}

impl fmt::Display for ProofId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&blake3::Hash::from_bytes(self.0).to_hex())
    }
}

/// A statement about a committed program.
pub trait Provable: Clone + PartialEq + Serialize + DeserializeOwned {
    const KIND: Kind;

    /// As format 1 encodes it.
    type Version1: Into<Self> + Serialize + DeserializeOwned;

    /// The part of it that the verifier checks in the clear.
    fn check(&self, commitment: &Commitment) -> Result<(), Rejection>;

    /// The part of that which a proof's size and cost rest on.
    fn check_sizes(&self, commitment: &Commitment) -> Result<(), Rejection> {
        self.check(commitment)
    }

    /// Only for a statement whose sizes have been checked.
    fn instance(&self) -> Instance<'_>;

    /// As a proof's file has it: with nothing of what it hides.
    fn published(&self) -> Cow<'_, Self> {
        Cow::Borrowed(self)
    }
}

/// What a proof's file starts with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Header<S> {
    pub statement: S,
    pub layout: Layout,
    /// The prover's sealed note to itself, with which it can continue the text. It is only hashed.
    pub memo: Vec<u8>,
}

/// A header as a file has it.
pub struct Start<'a, S> {
    pub header: Header<S>,
    pub version: Version,
    /// The file up to the header's end, which is the transcript's first message.
    pub bytes: &'a [u8],
    pub rest: Cursor<'a>,
}

impl<S: Provable> Header<S> {
    /// The file up to the header's end.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = S::KIND.start();
        push_section(&mut file, &encode(self));
        file
    }

    /// `limit` is the most bytes that it may have.
    pub fn read(file: &[u8], limit: u64) -> Result<Start<'_, S>, FormatError> {
        let (version, mut rest) = S::KIND.open(file)?;
        let header = match version {
            Version::One => {
                let (statement, layout): (S::Version1, version1::Layout) =
                    rest.value("header", limit)?;
                Self { statement: statement.into(), layout: layout.into(), memo: vec![] }
            }
            Version::Two => rest.value("header", limit)?,
        };
        Ok(Start { header, version, bytes: &file[..file.len() - rest.0.len()], rest })
    }
}

/// One passage's messages.
#[derive(Clone)]
pub struct Sections<'a> {
    /// The rows that its segments share.
    pub shared: &'a [u8],
    pub segments: Vec<&'a [u8]>,
}

/// A proof that is framed but not verified.
pub struct ProofOf<'a, S> {
    pub header: Header<S>,
    pub passages: Vec<Sections<'a>>,
}

/// The proof of a text.
pub type Proof<'a> = ProofOf<'a, Statement>;

impl<'a> Proof<'a> {
    pub const HEADER_BYTES: u64 = 4 << 20;

    pub fn from_bytes(file: &'a [u8]) -> Result<Self, FormatError> {
        Self::with_header_limit(file, Self::HEADER_BYTES)
    }
}

impl<'a, S: Provable> ProofOf<'a, S> {
    pub const KIND: Kind = S::KIND;
    /// For whoever reads the file. A 405B model's proof of 128k tokens has about 100 GB.
    pub const MAX_BYTES: u64 = 128 << 30;

    /// In the newest format.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = self.header.to_bytes();
        for Sections { shared, segments } in &self.passages {
            [shared]
                .into_iter()
                .chain(segments)
                .for_each(|section| push_section(&mut file, section));
        }
        file
    }

    pub fn with_header_limit(file: &'a [u8], header_bytes: u64) -> Result<Self, FormatError> {
        let Start { header, mut rest, .. } = Header::<S>::read(file, header_bytes)?;
        let mut section = || rest.section("segment", SEGMENT_BYTES);
        let mut passages = Vec::new();
        for _ in 0..=header.layout.cuts.len() {
            let shared = section()?;
            let segments = header.layout.segments.iter().map(|_| section());
            passages.push(Sections { shared, segments: segments.collect::<Result<_, _>>()? });
        }
        rest.finish()?;
        Ok(Self { header, passages })
    }
}
