//! What the scheduler needs of a device, and the provers that give it.

use std::time::Instant;

use serde_json::Value;
use sworn::internal::batch::{self, Loan, Parties, Prepared};
use sworn::internal::{self, parts};
use sworn::{Answer, Cause, Key, Proof, Prover};

use crate::failure::{Failure, Result};
use crate::job::Job;
use crate::store::Claim;

pub trait Engine {
    /// Tokenised and admitted, on another thread.
    type Request;

    type Proving: Proving;

    /// The next step takes this request too.
    fn join(&mut self, ticket: u64, request: Self::Request);

    fn leave(&mut self, ticket: u64);

    /// One pass of the model for all that have joined. A request that is done has left.
    fn step(&mut self) -> Vec<(u64, Progress)>;

    fn begin_proof(&mut self, claim: &Claim, earlier: Option<Proof>) -> ProofResult<Self::Proving>;

    /// False while a proof leaves no memory for steps.
    fn can_step(&self) -> bool;

    fn end_proof(&mut self, proving: Self::Proving);

    /// The clock by which the device's time is shared.
    fn now(&self) -> Instant {
        Instant::now()
    }
}

pub trait Proving {
    /// It checks this thread's [`Interrupt`](internal::Interrupt) often.
    fn run(&mut self) -> ProofResult<Unchecked>;
}

pub enum Progress {
    /// So many tokens of the prompt were cached.
    Found(usize),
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
    pub parties: Parties,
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
    /// With the place of its model.
    type Proving = (usize, Loan);

    fn join(&mut self, ticket: u64, Admitted { model, prepared, parties }: Admitted) {
        let Loaded { prover, tickets, .. } = &mut self.0[model];
        batch::join(prover, ticket, prepared, parties);
        tickets.push(ticket);
    }

    fn leave(&mut self, ticket: u64) {
        for Loaded { prover, tickets, .. } in &mut self.0 {
            tickets.extract_if(.., |own| *own == ticket).for_each(|_| batch::leave(prover, ticket));
        }
    }

    fn step(&mut self) -> Vec<(u64, Progress)> {
        let mut all = Vec::new();
        for Loaded { prover, tickets, .. } in
            self.0.iter_mut().filter(|one| !one.tickets.is_empty())
        {
            for (ticket, progress) in batch::step(prover) {
                let progress = match progress {
                    batch::Progress::Found(tokens) => Progress::Found(tokens),
                    batch::Progress::Text(text) => Progress::Text(text),
                    batch::Progress::Done(answer) => {
                        tickets.retain(|own| *own != ticket);
                        Progress::Done(answer.map(Finished::of).map_err(Failure::internal))
                    }
                };
                all.push((ticket, progress));
            }
        }
        all
    }

    fn begin_proof(&mut self, claim: &Claim, earlier: Option<Proof>) -> ProofResult<Self::Proving> {
        let has_key = |one: &Loaded| one.key.commitment().id().to_string() == claim.model;
        let model = self.0.iter().position(has_key).ok_or("this server does not have its key")?;
        let Loaded { key, prover, .. } = &mut self.0[model];
        let answer = serde_json::from_str::<Job>(&claim.answer)?.restore(key, earlier)?;
        Ok((model, Loan::begin(prover, answer)?))
    }

    fn can_step(&self) -> bool {
        self.0.iter().all(|one| parts::engine(&one.prover).can_step())
    }

    fn end_proof(&mut self, (model, loan): Self::Proving) {
        loan.end(&mut self.0[model].prover);
    }
}

impl Proving for (usize, Loan) {
    fn run(&mut self) -> ProofResult<Unchecked> {
        let checked = self.1.prove()?;
        Ok(Box::new(|| Ok(checked()?)))
    }
}
