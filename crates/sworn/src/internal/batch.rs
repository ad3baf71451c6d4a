//! Many answers at once, a step at a time, and proofs between those steps. It is what a server runs.

use sworn_engine::Engine;
use sworn_prover::Planner;
pub use sworn_prover::{Parties, Profile};
use sworn_text::grammar::Grammar;
use sworn_verifier::Layout;
pub use sworn_verifier::Score;

pub use crate::prefix::Prefix;
use crate::prepared::Joined;
pub use crate::prepared::Prepared;
use crate::prover::{Check, explain};
use crate::{Answer, Key, Proof, Prover, Request, Result};

/// What a step did for one request.
#[expect(clippy::large_enum_variant, reason = "a step makes only a few")]
pub enum Progress {
    /// So many tokens of its prompt were in its party's cache.
    Found(usize),
    /// The next piece of the completion.
    Text(String),
    /// The request has left the batch.
    Done(Result<Answer>),
}

/// It needs no device, and fails if one with this profile could not prove the longest answer.
///
/// A request with no limit of its own gets up to `most` tokens, as far as they fit.
pub fn prepare(
    key: &Key,
    profile: &Profile,
    request: &Request,
    prefix: Option<&Prefix>,
    most: Option<usize>,
) -> Result<Prepared> {
    key.admit_decoding(request)?;
    let mut prepared = read(key, request, prefix)?;
    let planner = Planner::new(key.inner.commitment(), profile.clone());
    let statement = &mut prepared.statement;
    let (least, room) =
        (statement.max_new_tokens, key.commitment().context() - statement.prompt_len);
    if let Some(most) = most.filter(|_| request.max_new_tokens.is_none()) {
        statement.max_new_tokens = most.min(room);
    }
    while let Err(error) = planner.check_fits(statement) {
        if statement.max_new_tokens <= least {
            return Err(explain(error, u64::MAX));
        }
        statement.max_new_tokens = least.max(statement.max_new_tokens / 2);
    }
    Ok(prepared)
}

/// The prompt follows just this prefix, whatever an earlier proof has.
fn read(key: &Key, request: &Request, prefix: Option<&Prefix>) -> Result<Prepared> {
    key.read(request, prefix.map(|own| &own.recalled), key.recall_after(request)?.as_ref())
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

/// An answer that was given out, to prove it. The key need not admit its request any more. If the
/// tokens are not the model's, its proof fails the check.
pub fn restore(key: &Key, request: &Request, completion_ids: &[u32]) -> Result<Answer> {
    restore_under(key, request, Circumstances::default(), completion_ids)
}

/// What an answer had beside its request and its tokens.
#[derive(Clone, Copy, Default)]
pub struct Circumstances<'a> {
    pub prefix: Option<&'a Prefix>,
    pub grammar: Option<&'a Grammar>,
    pub scores: &'a [Score],
}

/// Those of an answer, as its proof will state them.
pub fn scores(answer: &Answer) -> &[Score] {
    &answer.statement.scores
}

/// As [`restore`], for any answer.
pub fn restore_under(
    key: &Key,
    request: &Request,
    Circumstances { prefix, grammar, scores }: Circumstances,
    completion_ids: &[u32],
) -> Result<Answer> {
    let Prepared { mut statement, earlier, .. } = read(key, request, prefix)?;
    statement.scores = scores.into();
    statement.constraint = grammar.map(Grammar::compile).transpose()?.or(statement.constraint);
    statement.tokens.extend(completion_ids);
    let mut answer = Answer::new(key.commitment(), statement)?;
    answer.earlier = earlier;
    Ok(answer)
}

/// The device, lent to one proof. The prover that lent it can step meanwhile, unless it says not.
pub struct Loan {
    engine: Box<dyn Engine>,
    key: Key,
    answer: Answer,
    layout: Layout,
}

impl Loan {
    pub fn begin(prover: &mut Prover, answer: Answer) -> Result<Self> {
        let lent = prover.engine.lend(&answer.statement, answer.earlier());
        let (engine, layout) = lent.map_err(|error| explain(error, prover.max_memory))?;
        Ok(Self { engine, key: prover.key.clone(), answer, layout })
    }

    /// What it returns verifies the proof on any thread, and only then gives it.
    pub fn prove(&mut self) -> Result<impl FnOnce() -> Result<Proof> + Send + use<>> {
        let Self { engine, key, answer, layout } = self;
        let _span = tracing::info_span!("prove").entered();
        let proof = engine.prove(&answer.statement, answer.earlier(), layout);
        let proof = Proof::from_bytes(proof.map_err(|error| explain(error, u64::MAX))?);
        let check = Check::new(&mut **engine, key.commitment(), answer)?;
        Ok(move || check.run(&proof).map(|()| proof))
    }

    pub fn end(self, prover: &mut Prover) {
        prover.engine.take_back(self.engine);
    }
}
