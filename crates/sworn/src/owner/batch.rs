//! Many answers at once, a step at a time.

use std::collections::HashMap;
use std::sync::Arc;

use sworn_prover::Earlier;
use sworn_verifier::Statement;

use super::prover::explain;
use crate::stream::TextStream;
use crate::{Answer, Error, Key, Prover, Request, Result};

/// A request that a key has admitted, with its prompt as ids.
#[derive(Clone)]
pub struct Prepared {
    pub(super) statement: Statement,
    pub(super) earlier: Option<Arc<Earlier>>,
}

debug_by_name!(Prepared);

/// What a step did for one request.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a step makes only a few")]
pub enum Progress {
    /// The next piece of the completion.
    Text(String),
    /// The request has left the batch.
    Done(Result<Answer>),
}

/// What the device's part of a batch does not know of a request.
pub(super) struct Joined {
    stream: Option<TextStream>,
    earlier: Option<Arc<Earlier>>,
}

pub(super) type Batch = HashMap<u64, Joined>;

impl Prepared {
    /// As the model gets it.
    pub fn prompt_ids(&self) -> &[u32] {
        self.statement.prompt()
    }

    /// The request's limit, or the default.
    pub fn max_new_tokens(&self) -> usize {
        self.statement.max_new_tokens
    }
}

impl Joined {
    pub(super) fn new(prover: &Prover, Prepared { statement, earlier }: &Prepared) -> Self {
        let start =
            |tokenizer| TextStream::new(tokenizer, statement.prompt(), &statement.stop_strings);
        Self {
            stream: prover.commitment().tokenizer().cloned().map(start),
            earlier: earlier.clone(),
        }
    }

    /// The pieces that a token settles.
    pub(super) fn push(&mut self, token: u32) -> Vec<String> {
        self.stream.iter_mut().flat_map(|stream| stream.push(token)).collect()
    }

    /// The last pieces, and the answer.
    pub(super) fn finish(
        self,
        prover: &Prover,
        whole: sworn_prover::Result<Statement>,
    ) -> (Vec<String>, Result<Answer>) {
        let mut answer =
            whole.map_err(Error::prover).and_then(|whole| Answer::new(prover.commitment(), whole));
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

/// It needs no device.
pub fn prepare(key: &Key, request: &Request) -> Result<Prepared> {
    key.admit(request)
}

/// Fails if the longest answer could not be proved, even with the device to itself.
pub fn check_fits(prover: &mut Prover, prepared: &Prepared) -> Result<()> {
    prover.engine.check_fits(&prepared.statement).map_err(|error| explain(error, prover.max_memory))
}

/// The request waits until there is memory for it. Its ticket must be no other's.
pub fn join(prover: &mut Prover, ticket: u64, prepared: Prepared) {
    let joined = Joined::new(prover, &prepared);
    prover.batch.insert(ticket, joined);
    prover.engine.join(ticket, prepared.statement);
}

/// No more progress comes for this ticket.
pub fn leave(prover: &mut Prover, ticket: u64) {
    prover.batch.remove(&ticket);
    prover.engine.leave(ticket);
}

/// One pass of the model for the requests that have joined. A proof may come between two.
pub fn step(prover: &mut Prover) -> Vec<(u64, Progress)> {
    const JOINED: &str = "progress comes only for a ticket that has joined";
    let mut all = Vec::new();
    for (ticket, progress) in prover.engine.step() {
        let (pieces, answer) = match progress {
            sworn_prover::Progress::Token(token) => {
                (prover.batch.get_mut(&ticket).expect(JOINED).push(token), None)
            }
            sworn_prover::Progress::Done(whole) => {
                let joined = prover.batch.remove(&ticket).expect(JOINED);
                let (pieces, answer) = joined.finish(prover, whole.map(|whole| *whole));
                (pieces, Some(answer))
            }
        };
        let own = pieces.into_iter().map(Progress::Text).chain(answer.map(Progress::Done));
        all.extend(own.map(|progress| (ticket, progress)));
    }
    all
}

/// An answer that was given out, to prove it. The key need not admit its request any more. If the
/// tokens are not the model's, its proof fails the check.
pub fn restore(key: &Key, request: &Request, completion_ids: &[u32]) -> Result<Answer> {
    let Prepared { mut statement, earlier } = key.read(request)?;
    statement.tokens.extend(completion_ids);
    let mut answer = Answer::new(key.commitment(), statement)?;
    answer.earlier = earlier;
    Ok(answer)
}

impl Prover {
    /// Answers many requests together, which is far faster than one by one. Each answer is just what
    /// [`generate`](Self::generate) gives, and each failure is its own request's.
    pub fn generate_all(&mut self, requests: &[Request]) -> Vec<Result<Answer>> {
        let _span = tracing::info_span!("generate").entered();
        let mut answers = Vec::new();
        for (ticket, request) in (0..).zip(requests) {
            let admitted = self.key.admit(request).and_then(|prepared| {
                self.engine.check_provable(&prepared.statement).map_err(Error::prover)?;
                Ok(prepared)
            });
            answers.push(admitted.map(|prepared| join(self, ticket, prepared)).err().map(Err));
        }
        while !self.batch.is_empty() {
            for (ticket, progress) in step(self) {
                if let Progress::Done(answer) = progress {
                    answers[ticket as usize] = Some(answer);
                    tracing::info!(
                        done = requests.len() - self.batch.len(),
                        total = requests.len()
                    );
                }
            }
        }
        answers.into_iter().flatten().collect()
    }
}
