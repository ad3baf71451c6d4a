//! What a driver and its workers say to each other. Both are one version, so it is no format.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sworn_math::Encoding;
use sworn_verifier::{Header, Statement};

use crate::{Error, Result};

/// Rows of the residual stream, one after another.
pub(super) type Stream = ByteBuf;

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// The reply is the bytes of memory that the worker may use.
    Memory,
    /// The reply is each worker's share, for an answer up to that long.
    Divide { longest: Statement, workers: usize },
    /// Takes a share, and forgets the last text.
    Load { longest: Statement, stages: Range<usize> },
    /// Adds rows to the text. The reply is a [`Decoded`].
    Decode { tokens: Vec<u32>, input: Stream, choose: bool },
    /// The reply is a layout in which no segment spans two shares, and the header's memo.
    Layout { statement: Statement, shares: Vec<Range<usize>> },
    /// The reply is a [`Boundaries`] with the share's own elements, and the blinders of its output.
    Commit { header: Header<Statement>, input: Stream },
    /// With all elements, and the blinders of the share's input. The reply is its segments.
    Prove(Boundaries),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Decoded {
    /// Empty from the share with the head.
    pub output: Stream,
    /// From that share, if it was to choose.
    pub token: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Boundaries {
    pub elements: Vec<Encoding>,
    pub blinders: Vec<[u8; 32]>,
}

pub(super) fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(message).expect("these types always serialise")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| Error::Crew("a message cannot be read"))
}

pub(super) fn require(holds: bool, problem: &'static str) -> Result<()> {
    holds.then_some(()).ok_or(Error::Crew(problem))
}
