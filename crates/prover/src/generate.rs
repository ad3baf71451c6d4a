//! Decoding with a cache of earlier rows.

use std::ops::Range;
use std::sync::Arc;

use sworn_backend::{Algebra, Tensor};
use sworn_program::circuit::Lengths;
use sworn_verifier::{Decoding, Statement};

use crate::forward::{Cache, Pass};
use crate::{Error, Prover, Result};

/// A prompt goes through in pieces of this many rows, which bounds the memory that pairs take.
pub(crate) const PROMPT_ROWS: usize = 512;

/// A stand-in for the longest answer that a statement's request can have, to plan memory for.
pub fn longest(statement: &Statement) -> Statement {
    let mut longest = Statement { ignore_eos: true, ..statement.clone() };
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
        statement.check_request(commitment)?;
        let longest = statement.prompt_len + statement.max_new_tokens;
        self.keep_weights(self.stages_kept_in_decoding(longest, self.stages()))?;

        let mut decoder = Decoder::new();
        while statement.stop(commitment).is_none() {
            let logits = decoder.extend(self, &statement.tokens[decoder.past..])?;
            let token = self.choose(statement.decoding, &logits, statement.tokens.len())?;
            statement.tokens.push(token);
            on_token(token);
        }
        Ok(statement)
    }

    /// The logits after each of the pieces, from one run of cached decoding.
    pub fn logits(&mut self, pieces: &[&[u32]]) -> Result<Vec<Vec<i128>>> {
        let mut decoder = Decoder::new();
        pieces.iter().map(|piece| decoder.extend(self, piece)).collect()
    }

    /// The token at a position of the text.
    pub(crate) fn choose(&self, rule: Decoding, logits: &[i128], position: usize) -> Result<u32> {
        let program = self.program();
        rule.choose(program.graph(), logits, position).ok_or_else(|| {
            let stage = program.stage_name(program.stages() - 1);
            Error::OutOfRange { stage, tensor: "the best logit's lead".into() }
        })
    }
}

pub(crate) struct Decoder<B: Algebra> {
    cache: Cache<B>,
    /// The rows so far.
    pub past: usize,
}

impl<B: Algebra> Decoder<B> {
    pub fn new() -> Self {
        Self { cache: Cache::new(), past: 0 }
    }

    /// Adds rows, and returns the logits of the last.
    fn extend(&mut self, prover: &Prover<B>, tokens: &[u32]) -> Result<Vec<i128>> {
        let (early, last) = tokens.split_at((tokens.len() - 1) / PROMPT_ROWS * PROMPT_ROWS);
        for piece in early.chunks(PROMPT_ROWS) {
            self.run(prover, piece, 0..prover.program().stages() - 1, None)?;
        }
        let logits = self.run(prover, last, prover.stages(), None)?;
        Ok(prover.backend.download(&logits)?)
    }

    /// Adds rows to these stages alone. `stream` is the output of the stage before them.
    pub fn run(
        &mut self,
        prover: &Prover<B>,
        tokens: &[u32],
        stages: Range<usize>,
        mut stream: Option<Tensor<B>>,
    ) -> Result<Tensor<B>> {
        let lengths = Lengths { past: self.past, rows: tokens.len(), replies: 1 };
        let mut pass = Pass::new(prover, tokens, lengths, Some(&mut self.cache));
        for stage in stages {
            stream = Some(pass.output(stage, stream.as_ref())?);
        }
        pass.finish()?;
        self.past += tokens.len();
        Ok(stream.expect("there is a stage or an input"))
    }
}
