//! Many answers at once, a step at a time, and proofs between those steps. It is what a server runs.

use sworn_engine::Engine;
use sworn_prover::Planner;
pub use sworn_prover::{Parties, Profile};
use sworn_text::grammar::Grammar;
use sworn_verifier::Layout;
pub use sworn_verifier::Score;

pub use crate::batch::{Progress, join, leave, step};
pub use crate::prefix::Prefix;
pub use crate::prepared::Prepared;
use crate::prover::explain;
use crate::self_check::Check;
use crate::{Answer, Key, Proof, Prover, Request, Result};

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
    let mut prepared = key.admit_with(request, || read(key, request, prefix))?;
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

/// An answer that was given out, to prove it. The key need not admit its request any more. If the
/// tokens are not the model's, its proof fails the check.
pub fn restore(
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
