//! Generates many answers together, a step at a time. A request may join or leave at any step.

use sworn_prover::Parties;

use crate::prepared::{Joined, Prepared};
use crate::{Answer, Error, Prover, Request, Result};

/// What a step did for one request.
#[allow(missing_debug_implementations, reason = "only `internal` offers it")]
#[expect(clippy::large_enum_variant, reason = "a step makes only a few")]
pub enum Progress {
    /// So many tokens of its prompt were in its party's cache.
    Found(usize),
    /// The next piece of the completion.
    Text(String),
    /// The request has left the batch.
    Done(Result<Answer>),
}

impl Prover {
    /// Answers many requests together, which is far faster than one by one. Each answer is just what
    /// [`generate`](Self::generate) gives, and each failure is its own request's.
    pub fn generate_all(&mut self, requests: &[Request]) -> Vec<Result<Answer>> {
        let _span = tracing::info_span!("generate").entered();
        let mut answers = Vec::new();
        for (ticket, request) in (0..).zip(requests) {
            let admitted = self.key.admit(request).and_then(|prepared| {
                self.engine.planner().check_provable(&prepared.statement).map_err(Error::prover)?;
                Ok(prepared)
            });
            answers.push(
                admitted
                    .map(|prepared| join(self, ticket, prepared, Parties::default()))
                    .err()
                    .map(Err),
            );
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

/// The request waits until there is memory for it. Its ticket must be no other's.
pub fn join(prover: &mut Prover, ticket: u64, prepared: Prepared, parties: Parties) {
    let mut joined = Joined::new(prover.commitment(), &prepared);
    match prepared.statement.max_new_tokens {
        0 => joined.given = Some(prepared.statement),
        _ => prover.engine.join(ticket, prepared.statement, parties),
    }
    prover.batch.insert(ticket, joined);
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
    // Each takes a pass of its own, so the oldest alone comes between two tokens of the others.
    let given = prover.batch.iter_mut().filter(|(_, joined)| joined.given.is_some());
    let given = given.min_by_key(|(ticket, _)| **ticket).and_then(|(ticket, joined)| {
        Some((*ticket, sworn_prover::Progress::Done(Ok(joined.given.take()?.into()))))
    });
    for (ticket, progress) in prover.engine.step().into_iter().chain(given) {
        let (pieces, answer) = match progress {
            sworn_prover::Progress::Found(tokens) => {
                all.push((ticket, Progress::Found(tokens)));
                continue;
            }
            sworn_prover::Progress::Token(token) => {
                (prover.batch.get_mut(&ticket).expect(JOINED).push(token), None)
            }
            sworn_prover::Progress::Done(whole) => {
                let joined = prover.batch.remove(&ticket).expect(JOINED);
                let whole = whole.and_then(|whole| prover.engine.score(*whole));
                let (pieces, answer) = joined.finish(prover.commitment(), whole);
                (pieces, Some(answer))
            }
        };
        let own = pieces.into_iter().map(Progress::Text).chain(answer.map(Progress::Done));
        all.extend(own.map(|progress| (ticket, progress)));
    }
    all
}
