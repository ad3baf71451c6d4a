//! Generates a completion, token by token.

use std::sync::Arc;

use sworn_backend::Algebra;
use sworn_program::{Chance, Occasion, Rule};
use sworn_verifier::Statement;

use crate::decoder::Decoder;
use crate::{Error, Key, Prover, Result};

/// A stand-in for the longest answer that a statement's request can have, to plan for.
pub fn longest(statement: &Statement) -> Statement {
    let mut longest = statement.clone();
    longest.tokens.resize(longest.prompt_len + longest.max_new_tokens, 0);
    longest
}

impl<B: Algebra> Prover<B> {
    /// Continues the statement's text until it must stop, and tells `on_token` of each new token.
    pub fn generate(
        &mut self,
        mut statement: Statement,
        mut on_token: impl FnMut(u32),
    ) -> Result<Statement> {
        let _span = tracing::info_span!("generate").entered();
        let key = Arc::clone(&self.key);
        let commitment = key.commitment();
        key.admit(statement.decoding)?;
        self.check_provable(&statement)?;

        // Time shows what was cached, so only the past, which the requester has named, is reused.
        let mut decoder = self.take_decoder(&statement.tokens[..statement.past_len()]);
        let most = statement.prompt_len + statement.max_new_tokens;
        self.keep_weights(self.stages_kept_in_decoding(most, self.stages()))?;
        while statement.stop(commitment).is_none() {
            let logits = decoder.extend(self, &statement.tokens[decoder.tokens.len()..])?;
            let token = key.choose(statement.rule(), &statement.tokens, &logits)?;
            statement.tokens.push(token);
            on_token(token);
        }
        self.recent = statement.past.map(|_| decoder);
        Ok(statement)
    }

    /// Fails if no verifier would accept the proof of some answer to this request. A device with
    /// more memory may be needed to make it.
    pub fn check_provable(&mut self, request: &Statement) -> Result<()> {
        match self.check_fits(request) {
            Err(Error::TooLittleMemory { .. }) => Ok(()),
            outcome => outcome,
        }
    }

    /// Fails too if this device could not make it, with no batch beside it.
    pub fn check_fits(&mut self, request: &Statement) -> Result<()> {
        request.check_request(self.key.commitment())?;
        // A short answer has the fewest bytes to pay for a long past with.
        let shortest = request.past.map(|_| Statement { max_new_tokens: 1, ..request.clone() });
        let set_aside = std::mem::take(&mut self.set_aside);
        let outcome = shortest
            .iter()
            .chain([request])
            .try_for_each(|own| self.layout(&longest(own)).map(drop));
        self.set_aside = set_aside;
        outcome
    }

    /// The logits after each of the pieces, from one run of cached decoding.
    pub fn logits(&mut self, pieces: &[&[u32]]) -> Result<Vec<Vec<i128>>> {
        let mut decoder = Decoder::new();
        pieces.iter().map(|piece| decoder.extend(self, piece)).collect()
    }
}

impl Key {
    /// The token that follows a text with these logits.
    pub(crate) fn choose(&self, rule: Rule, text: &[u32], logits: &[i128]) -> Result<u32> {
        let (commitment, program) = (self.commitment(), self.commitment().program());
        let mut allowed = None;
        if let Some(constraint) = rule.constraint {
            let lexicon = commitment.lexicon()?;
            let states = constraint.walk(lexicon, &text[rule.prompt_len..]);
            let ids = states.map(|states| constraint.allowed(lexicon, states[states.len() - 1]));
            allowed = Some(ids.filter(|ids| ids.contains(&true)).ok_or(Error::DeadEnd)?);
        }
        let chance = Chance::after(&commitment.id().0, program.graph(), rule, text, 1).pop();
        let uniform = chance.map_or(0, |chance| chance.uniform(&self.secret()));
        let occasion = Occasion { position: text.len(), uniform, allowed: allowed.as_deref() };
        rule.decoding.choose(program, logits, occasion).ok_or_else(|| {
            let stage = program.stage_name(program.stages() - 1);
            Error::OutOfRange { stage, tensor: "the best logit's lead".into() }
        })
    }
}
