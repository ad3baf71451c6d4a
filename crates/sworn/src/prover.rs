//! Generates answers and proves them.

use std::collections::HashMap;
use std::sync::Arc;

use sworn_engine::Engine;

use crate::evaluation::{self, Evaluation};
use crate::prepared::Joined;
use crate::self_check::Check;
use crate::{Answer, Commitment, Device, Error, Key, Proof, Request, Result};

/// What a process holds beside the weights and the proof: code, tokenizer, tables and generators.
pub(crate) const OVERHEAD_BYTES: u64 = 160 << 20;

/// A key's weights on a device.
pub struct Prover {
    pub(crate) key: Key,
    pub(crate) engine: Box<dyn Engine>,
    pub(crate) max_memory: u64,
    pub(crate) batch: HashMap<u64, Joined>,
}

debug_by_name!(Prover);

impl Prover {
    /// The weights go to the device on first use, or block by block if they do not fit.
    pub fn new(key: Key, device: Device) -> Result<Self> {
        let engine = device.0.load(Arc::clone(&key.inner)).map_err(Error::prover)?;
        Ok(Self { key, engine, max_memory: u64::MAX, batch: HashMap::new() })
    }

    /// Keeps proofs within so many bytes of the device's memory, the weights included. They always
    /// stay within what is free, and within any earlier limit. Less memory makes a proof larger and
    /// slower.
    pub fn with_max_memory(mut self, bytes: u64) -> Self {
        self.max_memory = self.max_memory.min(bytes);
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
        let longest = sworn_prover::longest(&self.key.admit(request)?.statement);
        self.engine.prepare(&longest).map_err(|error| explain(error, self.max_memory))
    }

    /// Answers a request. `on_text` gets the completion in pieces, as it is decoded, and nothing
    /// from a stop string on. A request with a [`score`](Request::score) gets that in its place.
    pub fn generate(&mut self, request: &Request, mut on_text: impl FnMut(&str)) -> Result<Answer> {
        let prepared = self.key.admit(request)?;
        let mut joined = Joined::new(self.commitment(), &prepared);
        let (mut done, total) = (0_usize, prepared.statement.max_new_tokens);
        let whole = self.engine.generate(prepared.statement, &mut |token| {
            done += 1;
            tracing::info!(done, total);
            joined.push(token).iter().for_each(|text| on_text(text));
        });
        let (rest, answer) = joined.finish(self.commitment(), whole);
        rest.iter().for_each(|text| on_text(text));
        answer
    }

    /// Proves an answer that [`generate`](Self::generate) gave, and verifies the proof.
    pub fn prove(&mut self, answer: &Answer) -> Result<Proof> {
        let proof = self.prove_unchecked(answer)?;
        self.check(answer, &proof).map(|()| proof)
    }

    /// What [`prove`](Self::prove) gives for each answer. A GPU works on several short proofs at
    /// once, which is faster than one by one.
    pub fn prove_all(&mut self, answers: &[Answer]) -> Vec<Result<Proof>> {
        let proofs = prove_all_unchecked(self, answers).into_iter().zip(answers);
        proofs
            .map(|(proof, answer)| proof.and_then(|own| self.check(answer, &own).map(|()| own)))
            .collect()
    }

    fn check(&mut self, answer: &Answer, proof: &Proof) -> Result<()> {
        Check::new(&mut *self.engine, self.key.commitment(), answer)?.run(proof)
    }

    /// The same with no check. After a fault of the hardware, a proof that does not verify can show
    /// weights, so [`verify`](crate::verify) it before you hand it on.
    pub fn prove_unchecked(&mut self, answer: &Answer) -> Result<Proof> {
        let _span = tracing::info_span!("prove").entered();
        let earlier = answer.earlier();
        let layout = self.engine.make_room(&answer.statement, earlier);
        let layout = layout.map_err(|error| explain(error, self.max_memory))?;
        self.engine
            .prove(&answer.statement, earlier, &layout)
            .map(Proof::from_bytes)
            .map_err(Error::prover)
    }

    /// Scores a text of up to 4 MiB, with no special token added. It is cut into windows that do
    /// not overlap, of 512 tokens by default, and each token but a window's first is scored.
    pub fn evaluate(&mut self, text: &str, window: Option<usize>) -> Result<Evaluation> {
        let (ids, window) = evaluation::tokenize(self.commitment(), text, window)?;
        let scores = self.engine.measure(&ids.chunks(window).collect::<Vec<_>>());
        Ok(Evaluation::new(self.commitment(), window, scores.map_err(Error::prover)?))
    }
}

/// [`Prover::prove_all`] with no check.
pub fn prove_all_unchecked(prover: &mut Prover, answers: &[Answer]) -> Vec<Result<Proof>> {
    let _span = tracing::info_span!("prove").entered();
    let texts = answers.iter().map(|answer| (&answer.statement, answer.earlier()));
    let proofs = prover.engine.prove_all(&Vec::from_iter(texts)).into_iter();
    proofs
        .map(|proof| {
            proof.map(Proof::from_bytes).map_err(|error| explain(error, prover.max_memory))
        })
        .collect()
}

/// The check that [`Prover::prove_unchecked`] leaves out.
pub fn check_own(prover: &mut Prover, answer: &Answer, proof: &Proof) -> Result<()> {
    prover.check(answer, proof)
}

/// The planner's amounts leave out what a process holds besides.
pub fn explain(error: sworn_prover::Error, max_memory: u64) -> Error {
    match error {
        sworn_prover::Error::TooLittleMemory { device, needed, available } => {
            let available = max_memory.min(available + OVERHEAD_BYTES);
            Error::TooLittleMemory { device, needed: needed + OVERHEAD_BYTES, available }
        }
        other => Error::prover(other),
    }
}
