//! Runs the program on a growing text, with a cache of what later tokens read.

use std::ops::Range;

use sworn_backend::{Algebra, Tensor};
use sworn_program::circuit::Lengths;

use crate::forward::{Cache, Pass};
use crate::{Prover, Result};

/// A prompt goes through in runs of this many tokens, which bounds the memory that pairs take.
pub(crate) const PROMPT_ROWS: usize = 512;

pub(crate) struct Decoder<B: Algebra> {
    pub cache: Cache<B>,
    /// Those that the cache covers.
    pub tokens: Vec<u32>,
}

impl<B: Algebra> Decoder<B> {
    pub fn new() -> Self {
        Self { cache: Cache::new(), tokens: vec![] }
    }

    /// With the tokens that it has in common with the start of `text`. It shares their memory.
    pub fn within(&self, text: &[u32]) -> Self {
        let len = self.tokens.iter().zip(text).take_while(|(own, other)| own == other).count();
        let mut cache = if len == 0 { Cache::new() } else { self.cache.clone() };
        cache.values_mut().for_each(|rows| rows.shape.dims[0].len = len);
        Self { cache, tokens: text[..len].to_vec() }
    }

    /// Adds tokens, and returns the logits of the last.
    pub fn extend(&mut self, prover: &Prover<B>, tokens: &[u32]) -> Result<Vec<i128>> {
        let (early, last) = tokens.split_at((tokens.len() - 1) / PROMPT_ROWS * PROMPT_ROWS);
        self.remember(prover, early)?;
        let logits = self.run(prover, last, prover.stages(), None)?;
        Ok(prover.backend.download(&logits)?)
    }

    /// Adds tokens whose logits are not wanted.
    pub fn remember(&mut self, prover: &Prover<B>, tokens: &[u32]) -> Result<()> {
        let blocks = 0..prover.program().stages() - 1;
        tokens
            .chunks(PROMPT_ROWS)
            .try_for_each(|run| self.run(prover, run, blocks.clone(), None).map(drop))
    }

    /// Adds tokens to these stages alone. `stream` is the output of the stage before them.
    pub fn run(
        &mut self,
        prover: &Prover<B>,
        tokens: &[u32],
        stages: Range<usize>,
        mut stream: Option<Tensor<B>>,
    ) -> Result<Tensor<B>> {
        let lengths = Lengths { past: self.tokens.len(), rows: tokens.len(), replies: 1 };
        self.tokens.extend(tokens);
        let mut pass = Pass::new(prover, &self.tokens, lengths, Some(&mut self.cache));
        for stage in stages {
            stream = Some(pass.output(stage, stream.as_ref())?);
        }
        pass.finish()?;
        Ok(stream.expect("there is a stage or an input"))
    }
}

impl<B: Algebra> Prover<B> {
    /// What the last work on a continued text left for the start of this one. The rest is freed.
    pub(crate) fn take_decoder(&mut self, text: &[u32]) -> Decoder<B> {
        self.recent.take().map_or_else(Decoder::new, |recent| recent.within(text))
    }
}
