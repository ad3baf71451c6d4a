//! Generates a completion, token by token.

use std::sync::Arc;

use sworn_backend::Algebra;
use sworn_program::{Chance, Occasion, Rule};
use sworn_verifier::{Rejection, Statement};

use crate::decoder::Decoder;
use crate::{Error, Prover, Result};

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
        statement: Statement,
        on_token: impl FnMut(u32),
    ) -> Result<Statement> {
        self.key.admit(statement.decoding)?;
        self.generate_again(statement, on_token)
    }

    /// The same for a request whose answer has been given out, which the key need not admit.
    pub fn generate_again(
        &mut self,
        mut statement: Statement,
        mut on_token: impl FnMut(u32),
    ) -> Result<Statement> {
        let _span = tracing::info_span!("generate").entered();
        let key = Arc::clone(&self.key);
        let commitment = key.commitment();
        statement.check_request(commitment)?;
        // A device with more memory could prove the answer, but no verifier would accept this.
        // A short answer has the fewest bytes to pay for a long past with.
        let shortest = longest(&Statement { max_new_tokens: 1, ..statement.clone() });
        for answer in [longest(&statement), shortest] {
            if let Err(refusal @ Error::NotAllowed(Rejection::TooMuchWork)) = self.layout(&answer) {
                return Err(refusal);
            }
        }

        // Time shows what was cached, so only the past, which the requester has named, is reused.
        let mut decoder = self.take_decoder(&statement.tokens[..statement.past_len()]);
        let most = statement.prompt_len + statement.max_new_tokens;
        self.keep_weights(self.stages_kept_in_decoding(most, self.stages()))?;
        while statement.stop(commitment).is_none() {
            let logits = decoder.extend(self, &statement.tokens[decoder.tokens.len()..])?;
            let token = self.choose(statement.rule(), &statement.tokens, &logits)?;
            statement.tokens.push(token);
            on_token(token);
        }
        self.recent = statement.past.map(|_| decoder);
        Ok(statement)
    }

    /// The logits after each of the pieces, from one run of cached decoding.
    pub fn logits(&mut self, pieces: &[&[u32]]) -> Result<Vec<Vec<i128>>> {
        let mut decoder = Decoder::new();
        pieces.iter().map(|piece| decoder.extend(self, piece)).collect()
    }

    /// The token that follows a text with these logits.
    pub(crate) fn choose(&self, rule: Rule, text: &[u32], logits: &[i128]) -> Result<u32> {
        let (commitment, program) = (self.key.commitment(), self.program());
        let mut allowed = None;
        if let Some(constraint) = rule.constraint {
            let lexicon = commitment.lexicon()?;
            let states = constraint.walk(lexicon, &text[rule.prompt_len..]);
            let ids = states.map(|states| constraint.allowed(lexicon, states[states.len() - 1]));
            allowed = Some(ids.filter(|ids| ids.contains(&true)).ok_or(Error::DeadEnd)?);
        }
        let chance = Chance::after(&commitment.id().0, program.graph(), rule, text, 1).pop();
        let uniform = chance.map_or(0, |chance| chance.uniform(&self.key.secret()));
        let occasion = Occasion { position: text.len(), uniform, allowed: allowed.as_deref() };
        rule.decoding.choose(program, logits, occasion).ok_or_else(|| {
            let stage = program.stage_name(program.stages() - 1);
            Error::OutOfRange { stage, tensor: "the best logit's lead".into() }
        })
    }
}
