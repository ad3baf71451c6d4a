//! Runs the program on a growing text, with a cache of what later tokens read.

use std::ops::Range;

use sworn_backend::{Algebra, Tensor};
use sworn_program::circuit::Lengths;
use sworn_verifier::{ProofId, Statement};

use crate::forward::{Cache, PROMPT_ROWS, Pass};
use crate::imports::IMPORTED_ROWS;
use crate::{Prover, Result};

pub(crate) struct Decoder<B: Algebra> {
    pub cache: Cache<B>,
    /// Those that the cache covers.
    pub tokens: Vec<u32>,
}

impl<B: Algebra> Decoder<B> {
    pub fn new() -> Self {
        Self { cache: Cache::new(), tokens: vec![] }
    }

    /// With the tokens that it has in common with the start of `text`. It shares their memory. It has
    /// none if it could not go on from there, or from the position `floor` if that is sooner.
    pub fn within(&self, text: &[u32], floor: usize) -> Self {
        let len = self.tokens.iter().zip(text).take_while(|(own, other)| own == other).count();
        let len = if self.cache.reaches_back_to(len.min(floor)) { len } else { 0 };
        Self { cache: self.cache.before(len), tokens: text[..len].to_vec() }
    }

    /// Adds those of a text's tokens that it lacks. Their logits are not wanted.
    pub fn catch_up(&mut self, prover: &Prover<B>, text: &[u32]) -> Result<()> {
        self.remember(prover, text.get(self.tokens.len()..).unwrap_or_default())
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

/// What is left of the last text that continued another, which the next is likely to.
pub(crate) struct Recent<B: Algebra> {
    pub decoder: Option<Decoder<B>>,
    /// The proofs that this text continues or is.
    proofs: Vec<ProofId>,
}

impl<B: Algebra> Default for Recent<B> {
    fn default() -> Self {
        Self { decoder: None, proofs: vec![] }
    }
}

impl<B: Algebra> Prover<B> {
    /// Time shows what was cached. So a statement that names no proof of the last text, and might be
    /// a stranger's guess at it, finds only the prefix.
    pub(crate) fn restrict_recent(&mut self, statement: &Statement) {
        if !statement.past.is_some_and(|past| self.recent.proofs.contains(&past.proof)) {
            let prefix = statement.tokens.get(..statement.prefix_len()).unwrap_or_default();
            self.recent.decoder =
                self.recent.decoder.take().map(|recent| recent.within(prefix, usize::MAX));
            self.note_recent(statement, None);
        }
    }

    /// Says that the cache is of this text, and gives its proof if it has one.
    pub(crate) fn note_recent(&mut self, text: &Statement, proof: Option<ProofId>) {
        self.recent.proofs = text.past.map(|past| past.proof).into_iter().chain(proof).collect();
    }

    /// What the last work on a continued text left for the start of this one. The rest is freed.
    pub(crate) fn take_decoder(&mut self, text: &[u32], floor: usize) -> Decoder<B> {
        self.recent.decoder.take().map_or_else(Decoder::new, |recent| recent.within(text, floor))
    }

    /// A decoder that has a text's past, with room for so many tokens in all.
    pub(crate) fn resume(&mut self, past: &[u32], most: usize) -> Result<Decoder<B>> {
        let mut decoder = self.take_decoder(past, usize::MAX);
        self.keep_weights_to_decode(most)?;
        if !past.is_empty() && !self.program().short_horizons().is_empty() {
            // The proof will import the past's last passages, which later rows would push out.
            decoder.cache.keeps_from = past.len().saturating_sub(IMPORTED_ROWS);
            decoder.catch_up(self, past)?;
            self.recent.decoder = Some(decoder.within(past, usize::MAX));
        }
        decoder.cache.keeps_from = usize::MAX;
        Ok(decoder)
    }

    /// Keeps a decoder from [`resume`](Self::resume) for the text's proof, unless that kept its past.
    pub(crate) fn suspend(&mut self, decoder: Decoder<B>, text: &Statement) {
        self.recent.decoder = self.recent.decoder.take().or(text.past.map(|_| decoder));
        self.note_recent(text, None);
    }
}
