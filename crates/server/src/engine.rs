//! What the scheduler needs of a device, and the provers that give it.

use std::time::Instant;

use axum::http::StatusCode;
use serde_json::Value;
use sworn::internal::{self, Prepared};
use sworn::{Answer, Cause, Key, Proof, Prover};

use crate::failure::{Failure, Result};
use crate::job::Job;
use crate::store::Claim;

pub trait Engine {
    /// Tokenised and admitted, on another thread.
    type Request;

    /// The next step takes this request too, unless its answer could not be proved here.
    fn join(&mut self, ticket: u64, request: Self::Request) -> Result<()>;

    fn leave(&mut self, ticket: u64);

    /// One pass of the model for all that have joined. A request that is done has left.
    fn step(&mut self) -> Vec<(u64, Progress)>;

    /// It fails soon after this thread's [`Interrupt`](internal::Interrupt) is raised.
    fn prove(&mut self, claim: &Claim, earlier: Option<Proof>) -> ProofResult<Unchecked>;

    /// The clock by which the device's time is shared.
    fn now(&self) -> Instant {
        Instant::now()
    }
}

pub enum Progress {
    Text(String),
    Done(Result<Box<Finished>>),
}

/// An answer, as it is stored and as it is sent.
#[derive(Default)]
pub struct Finished {
    pub job: Job,
    pub model_id: String,
    pub reply: String,
    pub finish_reason: &'static str,
    pub usage: Value,
    pub statement: Value,
}

impl Finished {
    fn of(answer: Answer) -> Box<Self> {
        Box::new(Self {
            job: Job::of(&answer),
            model_id: answer.model_id().to_string(),
            reply: answer.reply().unwrap_or_default().into(),
            finish_reason: internal::finish_reason(&answer),
            usage: internal::usage(&answer),
            statement: internal::statement(&answer),
        })
    }
}

pub type ProofResult<T> = std::result::Result<T, Cause>;

/// Verifies a new proof on any thread, and only then gives it.
pub type Unchecked = Box<dyn FnOnce() -> ProofResult<Proof> + Send>;

/// A request for the model at this place among the server's.
pub struct Admitted {
    pub model: usize,
    pub prepared: Prepared,
}

/// One prover for each model, on one device.
pub struct Provers(Vec<Loaded>);

struct Loaded {
    key: Key,
    prover: Prover,
    tickets: Vec<u64>,
}

impl Provers {
    pub fn new(provers: impl IntoIterator<Item = (Key, Prover)>) -> Self {
        let load = |(key, prover)| Loaded { key, prover, tickets: vec![] };
        Self(provers.into_iter().map(load).collect())
    }
}

impl Engine for Provers {
    type Request = Admitted;

    fn join(&mut self, ticket: u64, Admitted { model, prepared }: Admitted) -> Result<()> {
        let Loaded { prover, tickets, .. } = &mut self.0[model];
        internal::check_fits(prover, &prepared).map_err(|error| match error {
            sworn::Error::TooLittleMemory { .. } => {
                tracing::warn!("a request was refused: {error}");
                let message = "this server has too little memory to prove so many tokens; shorten \
                               the prompt, or lower `max_tokens`";
                Failure::new(StatusCode::BAD_REQUEST, "context_length_exceeded", message)
            }
            other => Failure::internal(other),
        })?;
        internal::join(prover, ticket, prepared);
        tickets.push(ticket);
        Ok(())
    }

    fn leave(&mut self, ticket: u64) {
        for Loaded { prover, tickets, .. } in &mut self.0 {
            tickets
                .extract_if(.., |own| *own == ticket)
                .for_each(|_| internal::leave(prover, ticket));
        }
    }

    fn step(&mut self) -> Vec<(u64, Progress)> {
        let mut all = Vec::new();
        for Loaded { prover, tickets, .. } in
            self.0.iter_mut().filter(|one| !one.tickets.is_empty())
        {
            all.extend(internal::step(prover).into_iter().map(
                |(ticket, progress)| match progress {
                    internal::Progress::Text(text) => (ticket, Progress::Text(text)),
                    internal::Progress::Done(answer) => {
                        tickets.retain(|own| *own != ticket);
                        (
                            ticket,
                            Progress::Done(answer.map(Finished::of).map_err(Failure::internal)),
                        )
                    }
                },
            ));
        }
        all
    }

    fn prove(&mut self, claim: &Claim, earlier: Option<Proof>) -> ProofResult<Unchecked> {
        let has_key = |one: &&mut Loaded| one.key.commitment().id().to_string() == claim.model;
        let Loaded { key, prover, .. } =
            self.0.iter_mut().find(has_key).ok_or("this server does not have its key")?;
        let answer = serde_json::from_str::<Job>(&claim.answer)?.restore(key, earlier)?;
        let proof = prover.prove_unchecked(&answer)?;
        if answer.past().is_some() {
            // Only the prover can stand in for the chain before this proof.
            internal::check_own(prover, &answer, &proof)?;
            return Ok(Box::new(|| Ok(proof)));
        }
        let commitment = key.commitment().clone();
        Ok(Box::new(move || Ok(internal::check_new(&commitment, &proof).map(|()| proof)?)))
    }
}
