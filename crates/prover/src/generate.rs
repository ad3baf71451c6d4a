//! Generates a completion, token by token.

use std::sync::Arc;

use sworn_backend::Algebra;
use sworn_program::Version;
use sworn_verifier::Statement;

use crate::batch::Batch;
use crate::decoder::Decoder;
use crate::{Parties, Progress, Prover, Result};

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
        key.admit(statement.rule())?;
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
        self.restrict_recent(&statement);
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
