//! The channel that reads a proof's bytes.

use sworn_math::{Encoding, Scalar, field};

use super::{Channel, Clear, Elements, Secrets, Sum, Transcript};
use crate::format::Cursor;
use crate::{FormatError, Rejection};

pub(crate) struct ProofReader<'a> {
    transcript: Transcript,
    messages: Cursor<'a>,
}

impl<'a> ProofReader<'a> {
    pub fn new(transcript: Transcript, messages: &'a [u8]) -> Self {
        Self { transcript, messages: Cursor(messages) }
    }

    pub fn finish(self) -> Result<Transcript, FormatError> {
        self.messages.finish().map(|()| self.transcript)
    }

    /// The only access to the bytes, so no message can bypass the hash.
    fn read(&mut self, count: usize) -> Result<&'a [[u8; 32]], FormatError> {
        let words = self.messages.words(count)?;
        self.transcript.absorb(words.as_flattened());
        Ok(words)
    }

    fn scalars(&mut self, count: usize) -> Result<Vec<Scalar>, FormatError> {
        let scalars: Option<_> = self.read(count)?.iter().map(field::from_bytes).collect();
        scalars.ok_or(FormatError::Malformed { part: "field element" })
    }
}

impl Channel for ProofReader<'_> {
    type Error = Rejection;

    fn elements(&mut self, _: Elements, count: usize) -> Result<Vec<Encoding>, Rejection> {
        Ok(self.read(count)?.to_vec())
    }

    fn masked(&mut self, _: Secrets, count: usize) -> Result<Vec<Scalar>, Rejection> {
        Ok(self.scalars(count)?)
    }

    fn clear(&mut self, _: Clear, count: usize) -> Result<Vec<Scalar>, Rejection> {
        Ok(self.scalars(count)?)
    }

    fn begin(&mut self, _: Sum) -> Result<(), Rejection> {
        Ok(())
    }

    fn challenge(&mut self) -> Scalar {
        self.transcript.challenge()
    }
}
