//! Generates answers and proves them.

use std::collections::HashMap;
use std::sync::Arc;

use sworn_verifier::Verified;

use crate::evaluation::{self, Evaluation};
use crate::internal::batch::{self, Parties, Progress};
use crate::prepared::Joined;
use crate::{Answer, Commitment, Device, Error, Expected, Key, Proof, Request, Result};
use sworn_engine::Engine;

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

    /// Answers many requests together, which is far faster than one by one. Each answer is just what
    /// [`generate`](Self::generate) gives, and each failure is its own request's.
    pub fn generate_all(&mut self, requests: &[Request]) -> Vec<Result<Answer>> {
        let _span = tracing::info_span!("generate").entered();
        let mut answers = Vec::new();
        for (ticket, request) in (0..).zip(requests) {
            let admitted = self.key.admit(request).and_then(|prepared| {
                self.engine.planner().check_provable(&prepared.statement).map_err(Error::prover)?;
                Ok(prepared)
            });
            answers.push(
                admitted
                    .map(|prepared| batch::join(self, ticket, prepared, Parties::default()))
                    .err()
                    .map(Err),
            );
        }
        while !self.batch.is_empty() {
            for (ticket, progress) in batch::step(self) {
                if let Progress::Done(answer) = progress {
                    answers[ticket as usize] = Some(answer);
                    tracing::info!(
                        done = requests.len() - self.batch.len(),
                        total = requests.len()
                    );
                }
            }
        }
        answers.into_iter().flatten().collect()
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

    pub(crate) fn check(&mut self, answer: &Answer, proof: &Proof) -> Result<()> {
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

/// Verifies a proof that was just made, with no device and no need for the chain before it.
pub(crate) struct Check {
    commitment: Commitment,
    past: Option<Arc<Verified>>,
}

impl Check {
    pub fn new(engine: &mut dyn Engine, commitment: &Commitment, answer: &Answer) -> Result<Self> {
        let _span = tracing::info_span!("verify").entered();
        let past = answer.earlier.as_ref().map(|own| match &own.verified {
            Some(verified) => Ok(Arc::clone(verified)),
            None => engine.vouch_for(&own.earlier, &answer.statement).map(Arc::new),
        });
        Ok(Self { commitment: commitment.clone(), past: past.transpose().map_err(Error::prover)? })
    }

    pub fn run(&self, proof: &Proof) -> Result<()> {
        let _span = tracing::info_span!("verify").entered();
        let verdict = sworn_verifier::verify_after(
            self.commitment.inner(),
            proof.as_bytes(),
            self.past.as_deref(),
        );
        verdict.map(drop).map_err(|cause| Error::faulty(Error::invalid(cause)))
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

/// For a proof that was just made.
pub fn check_new(commitment: &Commitment, proof: &Proof) -> Result<()> {
    check_after(commitment, proof, None)
}

/// The same for one that continues a verified answer.
pub fn check_after(commitment: &Commitment, proof: &Proof, after: Option<Answer>) -> Result<()> {
    let _span = tracing::info_span!("verify").entered();
    crate::verify(commitment, proof, &Expected { after, ..Expected::default() })
        .map(drop)
        .map_err(Error::faulty)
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
