//! Generates answers and proves them.

use std::ops::ControlFlow;
use std::sync::Arc;

use sworn_verifier::{Provable, Statement};

use super::engine::Engine;
use super::evaluation::{self, Evaluation};
use super::stream::TextStream;
use crate::{Answer, Commitment, Device, Error, Key, Proof, Request, Result};

/// What a process holds beside the weights and the proof: code, tokenizer, tables and generators.
const OVERHEAD_BYTES: u64 = 160 << 20;

/// A key's weights on a device.
pub struct Prover {
    key: Key,
    pub(super) engine: Box<dyn Engine>,
    pub(super) max_memory: u64,
}

impl Prover {
    /// The weights go to the device on first use, or block by block if they do not fit.
    pub fn new(key: Key, device: Device) -> Result<Self> {
        let engine = device.0.load(Arc::clone(&key.inner)).map_err(Error::prover)?;
        Ok(Self { key, engine, max_memory: u64::MAX })
    }

    /// Keeps proofs within so many bytes of the device's memory, the weights included. They always
    /// stay within what is free. Less memory makes a proof larger and slower.
    pub fn with_max_memory(mut self, bytes: Option<u64>) -> Self {
        self.max_memory = self.max_memory.min(bytes.unwrap_or(u64::MAX));
        self.engine.limit_memory(self.max_memory.saturating_sub(OVERHEAD_BYTES));
        self
    }

    /// What the proofs verify against.
    pub fn commitment(&self) -> &Commitment {
        self.key.commitment()
    }

    /// Fails at once if the longest answer to this request could not be proved in the memory at
    /// hand, and does the set-up that the first proof would otherwise do.
    pub fn prepare(&mut self, request: &Request) -> Result<()> {
        let longest = sworn_prover::longest(&request.statement(self.commitment())?);
        self.engine.prepare(&longest).map_err(|error| explain(error, self.max_memory))
    }

    /// Answers a request. `on_text` gets the completion in pieces, as it is decoded.
    pub fn generate(&mut self, request: &Request, mut on_text: impl FnMut(&str)) -> Result<Answer> {
        let commitment = self.key.commitment();
        let Statement { tokens: prompt, max_new_tokens, ignore_eos, decoding, nonce, .. } =
            request.statement(commitment)?;
        let mut stream = commitment.tokenizer().map(|known| TextStream::new(known, &prompt));
        let request = sworn_prover::Request { prompt, max_new_tokens, ignore_eos, decoding, nonce };
        let mut done = 0_usize;
        let statement = self.engine.generate(request, &mut |token| {
            done += 1;
            tracing::info!(done, total = max_new_tokens);
            stream.as_mut().and_then(|stream| stream.push(token)).inspect(|text| on_text(text));
            ControlFlow::Continue(())
        });
        stream.and_then(TextStream::finish).inspect(|text| on_text(text));
        Answer::new(commitment, statement.map_err(Error::prover)?)
    }

    /// Proves an answer that [`generate`](Self::generate) gave. To rule out faulty hardware,
    /// [`verify`](crate::verify) the proof before you hand it on.
    pub fn prove(&mut self, answer: &Answer) -> Result<Proof> {
        let _span = tracing::info_span!("prove").entered();
        let layout = self.engine.layout(&answer.statement);
        let layout = layout.map_err(|error| explain(error, self.max_memory))?;
        self.engine.prove(&answer.statement, &layout).map(Proof::from_bytes).map_err(Error::prover)
    }

    /// Scores a text of up to 4 MiB, with no special token added. It is cut into windows that do
    /// not overlap, of 512 tokens by default, and each token but a window's first is scored.
    pub fn evaluate(&mut self, text: &str, window: Option<usize>) -> Result<Evaluation> {
        let (ids, window) = evaluation::tokenize(self.commitment(), text, window)?;
        let scores = self.engine.score(&ids.chunks(window).collect::<Vec<_>>());
        Ok(Evaluation::new(self.commitment(), window, scores.map_err(Error::prover)?))
    }

    /// How many lookup keys one of this model's proofs has, which is what its cost follows.
    pub fn lookup_keys(&self, proof: &Proof) -> Result<u64> {
        let sworn_verifier::Proof { statement, layout, .. } = proof.framed()?;
        let commitment = self.commitment().inner();
        let checked = statement.check(commitment).and(layout.check(commitment.program()));
        checked.map(|()| self.engine.keys(&statement, &layout)).map_err(Error::invalid)
    }

    /// The most bytes that were in use at once, on a device with memory of its own.
    pub fn peak_device_bytes(&self) -> Option<u64> {
        self.engine.peak_bytes()
    }
}

pub(super) fn explain(error: sworn_prover::Error, max_memory: u64) -> Error {
    match error {
        sworn_prover::Error::TooLittleMemory { device, needed, available } => {
            let available = max_memory.min(available + OVERHEAD_BYTES);
            Error::TooLittleMemory { device, needed: needed + OVERHEAD_BYTES, available }
        }
        other => Error::prover(other),
    }
}
