//! A hidden system prompt on its owner's side.

use std::sync::Arc;

use sworn_verifier::{Statement, Version};

use crate::recalled::Recalled;
use crate::wording::Wording;
use crate::{Answer, Error, Expected, Guidance, Key, Proof, ProofId, Prover, Result};

/// A prefix that has been verified and opened once, for many requests.
#[derive(Clone)]
pub struct Prefix {
    pub(crate) recalled: Arc<Recalled>,
    /// That of its file.
    pub id: ProofId,
}

debug_by_name!(Prefix);

impl Prefix {
    /// The proof must be a prefix that this key made.
    pub fn new(key: &Key, proof: &Proof) -> Result<Self> {
        let earlier = key.recall(proof)?;
        if !proof.framed()?.header.statement.is_prefix() {
            return Err(Error::Prefix(
                "it is the proof of an answer; make one with `sworn prefix`".into(),
            ));
        }
        let answer = crate::verify(key.commitment(), proof, &Expected::default());
        let verified = answer.map_err(|cause| Error::After(cause.into()))?.verified;
        Ok(Self { recalled: Arc::new(Recalled { earlier, verified }), id: proof.id() })
    }
}

impl Key {
    /// The statement that hides a system prompt, under a fresh salt that nobody keeps.
    fn prefix_statement(&self, system: &str) -> Result<Statement> {
        let (commitment, guidance) = (self.commitment(), &Guidance::default());
        let refuse = |problem: String| Err(Error::Prefix(problem));
        let program = commitment.inner().program();
        if program.version() == Version::One || !program.can_continue() {
            return refuse(
                "this commitment is of version 1, or cannot continue a text; commit again".into(),
            );
        }
        if system.is_empty() {
            return refuse("it is empty".into());
        }
        let ids = Wording { commitment, guidance, has_prefix: true }.prefix(system)?;
        let (vocabulary, most) = (commitment.vocabulary(), commitment.context() - 2);
        if let Some(&id) = ids.iter().find(|id| **id as usize >= vocabulary) {
            return Err(Error::UnknownToken { id, vocabulary });
        }
        if !(1..=most).contains(&ids.len()) {
            let tokens = ids.len();
            return refuse(format!(
                "it has {tokens} tokens, and this model's context takes 1 to {most}"
            ));
        }
        self.inner.prefix(&ids).map_err(Error::prover)
    }

    /// Fails if [`Prover::prefix`] would refuse this system prompt.
    pub fn check_prefix(&self, system: &str) -> Result<()> {
        self.prefix_statement(system).map(drop)
    }
}

impl Prover {
    /// Proves the start of a chat with this system message, and hides its text. Publish the proof
    /// beside the commitment. Requests take it as [`Request::after`](crate::Request::after).
    ///
    /// For a model with no chat template, the text goes before each prompt as it is.
    pub fn prefix(&mut self, system: &str) -> Result<Proof> {
        self.prove(&Answer::new(self.commitment(), self.key.prefix_statement(system)?)?)
    }
}
