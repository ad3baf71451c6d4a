//! A request on its way through the device.

use std::sync::Arc;

use sworn_text::reply::Reader;
use sworn_verifier::{Provable, Statement};

use crate::recalled::Recalled;
use crate::stream::TextStream;
use crate::{Answer, Commitment, Decoding, Error, Result};

/// A request that a key has admitted, with its prompt as ids.
#[derive(Clone)]
pub struct Prepared {
    pub(crate) statement: Statement,
    pub(crate) earlier: Option<Arc<Recalled>>,
    /// How its reply is read.
    pub reader: Reader,
    /// The JSON that its constraint is compiled from.
    pub grammar: Option<Arc<str>>,
}

debug_by_name!(Prepared);

impl Prepared {
    /// The same request with another seed.
    pub fn drawn_by(&self, decoding: Decoding) -> Self {
        let mut own = self.clone();
        own.statement.decoding = decoding.0;
        own
    }
}

/// What the device does not know of a request.
pub(crate) struct Joined {
    stream: Option<TextStream>,
    earlier: Option<Arc<Recalled>>,
    /// A text with nothing to generate waits here for the next step, which scores it.
    pub given: Option<Statement>,
}

impl Joined {
    pub(crate) fn new(
        commitment: &Commitment,
        Prepared { statement, earlier, .. }: &Prepared,
    ) -> Self {
        let shown = statement.published();
        let start = |tokenizer| TextStream::new(tokenizer, shown.prompt(), &statement.stop_strings);
        let stream = commitment.tokenizer().cloned().map(start);
        Self { stream, earlier: earlier.clone(), given: None }
    }

    /// The pieces that a token settles.
    pub(crate) fn push(&mut self, token: u32) -> Vec<String> {
        self.stream.iter_mut().flat_map(|stream| stream.push(token)).collect()
    }

    /// The last pieces, and the answer.
    pub(crate) fn finish(
        self,
        commitment: &Commitment,
        whole: sworn_prover::Result<Statement>,
    ) -> (Vec<String>, Result<Answer>) {
        let mut answer =
            whole.map_err(Error::prover).and_then(|whole| Answer::new(commitment, whole));
        answer.iter_mut().for_each(|answer| answer.earlier = self.earlier.clone());
        (
            self.stream
                .into_iter()
                .flat_map(|stream| stream.finish(answer.as_ref().ok()))
                .collect(),
            answer,
        )
    }
}
