//! Generates a completion, token by token.

use std::sync::Arc;

use sworn_backend::Algebra;
use sworn_program::{Chance, Decoding, Mask, Occasion, Rule, Version};
use sworn_verifier::Statement;

use crate::batch::Batch;
use crate::decoder::Decoder;
use crate::{Error, Key, Parties, Progress, Prover, Result};

/// A stand-in for the longest answer that a statement's request can have, to plan for.
pub fn longest(statement: &Statement) -> Statement {
    let mut longest = statement.clone();
    longest.tokens.resize(longest.prompt_len + longest.max_new_tokens, 0);
    longest
}

impl<B: Algebra> Prover<B> {
    /// Continues the statement's text until it must stop, and tells `on_token` of each new token.
    /// Then it gives the text the scores that it asks for.
    pub fn generate(&mut self, request: Statement, on_token: impl FnMut(u32)) -> Result<Statement> {
        let text = self.write(request, on_token)?;
        self.score(text)
    }

    fn write(
        &mut self,
        mut statement: Statement,
        mut on_token: impl FnMut(u32),
    ) -> Result<Statement> {
        let _span = tracing::info_span!("generate").entered();
        let key = Arc::clone(&self.key);
        let commitment = key.commitment();
        key.admit(statement.decoding)?;
        self.planner().check_provable(&statement)?;
        if statement.max_new_tokens == 0 {
            return Ok(statement);
        }
        // A batch's steps are a GPU's fastest. But a proof with a past reuses a decoder's cache, and
        // version 1 has operands too wide for a batch's kernels.
        if B::HAS_OWN_MEMORY && statement.past.is_none() && self.program().version() != Version::One
        {
            return self.generate_in_batch(statement, on_token);
        }

        // Time shows what was cached, so only the past, which the requester has named, is reused.
        let most = statement.prompt_len + statement.max_new_tokens;
        let mut decoder = self.resume(&statement.tokens[..statement.past_len()], most)?;
        while statement.stop(commitment).is_none() {
            let logits = decoder.extend(self, &statement.tokens[decoder.tokens.len()..])?;
            let token = key.choose(statement.rule(), &statement.tokens, &logits)?;
            statement.tokens.push(token);
            on_token(token);
        }
        self.suspend(decoder, &statement);
        Ok(statement)
    }

    fn generate_in_batch(
        &mut self,
        request: Statement,
        mut on_token: impl FnMut(u32),
    ) -> Result<Statement> {
        if request.stop(self.key.commitment()).is_some() {
            return Ok(request);
        }
        let mut batch = Batch::default();
        batch.join(0, request, Parties::default());
        loop {
            for (_, progress) in batch.step(self) {
                match progress {
                    Progress::Found(_) => {}
                    Progress::Token(token) => on_token(token),
                    Progress::Done(whole) => {
                        self.set_stores_aside();
                        return whole.map(|whole| *whole);
                    }
                }
            }
        }
    }

    /// The logits after each of the pieces, from one run of cached decoding.
    pub fn logits(&mut self, pieces: &[&[u32]]) -> Result<Vec<Vec<i128>>> {
        let mut decoder = Decoder::new();
        pieces.iter().map(|piece| decoder.extend(self, piece)).collect()
    }
}

/// What picks the token after a text, beside the rule and the logits.
pub(crate) struct Circumstances {
    position: usize,
    uniform: u32,
    allowed: Option<Mask>,
}

impl Circumstances {
    pub fn occasion(&self) -> Occasion<'_> {
        Occasion {
            position: self.position,
            uniform: self.uniform,
            allowed: self.allowed.as_deref(),
        }
    }
}

impl Key {
    /// The token that follows a text with these logits.
    pub(crate) fn choose(&self, rule: Rule, text: &[u32], logits: &[i128]) -> Result<u32> {
        self.choose_in(&self.circumstances(rule, text)?, rule.decoding, logits)
    }

    pub(crate) fn circumstances(&self, rule: Rule, text: &[u32]) -> Result<Circumstances> {
        let (commitment, program) = (self.commitment(), self.commitment().program());
        let mut allowed = None;
        if let Some(constraint) = rule.constraint {
            let lexicon = commitment.lexicon()?;
            let state = constraint.state_after(lexicon, &text[rule.prompt_len..]);
            let ids = state.map(|state| constraint.allowed(lexicon, state));
            let has_any = |ids: &Mask| ids.iter().any(|word| *word != 0);
            allowed = Some(ids.filter(has_any).ok_or(Error::DeadEnd)?);
        }
        let chance = Chance::after(&commitment.id().0, program.graph(), rule, text, 1).pop();
        let uniform = chance.map_or(0, |chance| chance.uniform(&self.secret()));
        Ok(Circumstances { position: text.len(), uniform, allowed })
    }

    pub(crate) fn choose_in(
        &self,
        circumstances: &Circumstances,
        decoding: Decoding,
        logits: &[i128],
    ) -> Result<u32> {
        let program = self.commitment().program();
        decoding.choose(program, logits, circumstances.occasion()).ok_or_else(|| {
            let stage = program.stage_name(program.stages() - 1);
            Error::OutOfRange { stage, tensor: "the best logit's lead".into() }
        })
    }
}
