//! What the scheduler needs of a device, and the provers that give it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use sworn::internal::batch::{self, Loan, Parties, Prepared};
use sworn::internal::{Reader, parts};
use sworn::openai::report::Report;
use sworn::openai::responses::{Session, Writer};
use sworn::{Answer, Cause, Proof, Prover};

use crate::Model;
use crate::failure::{Failure, Result};
use crate::job::{Job, Unstated};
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
    /// It checks this thread's [`Interrupt`](sworn::internal::Interrupt) often.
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
    pub report: Report,
}

/// What a finished answer needs of its request.
struct Notes {
    reader: Reader,
    grammar: Option<Arc<str>>,
    session: Option<(Session, Writer)>,
    unstated: Unstated,
}

impl Notes {
    fn finish(self, model: &Model, answer: &Answer) -> Box<Finished> {
        let report =
            Report::of(model.key.commitment(), answer, &self.reader, &self.unstated.extras);
        let turn = self.session.map(|(session, writer)| session.turn(&writer.output(&report)));
        let job = Job::of(answer, model, &self.unstated, self.grammar.as_deref(), turn.as_ref());
        Box::new(Finished { job, model_id: answer.model_id().to_string(), report })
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
    /// If a later request may refer to this one.
    pub session: Option<(Session, Writer)>,
    pub unstated: Unstated,
}

/// One prover for each model, on one device.
pub struct Provers(Vec<Loaded>);

struct Loaded {
    model: Model,
    prover: Prover,
    tickets: HashMap<u64, Notes>,
}

impl Provers {
    pub fn new(provers: impl IntoIterator<Item = (Model, Prover)>) -> Self {
        let load = |(model, prover)| Loaded { model, prover, tickets: HashMap::new() };
        Self(provers.into_iter().map(load).collect())
    }
}

impl Engine for Provers {
    type Request = Admitted;
    /// With the place of its model.
    type Proving = (usize, Loan);

    fn join(&mut self, ticket: u64, request: Admitted) {
        let Admitted { model, prepared, parties, session, unstated } = request;
        let Loaded { prover, tickets, .. } = &mut self.0[model];
        let (reader, grammar) = (prepared.reader.clone(), prepared.grammar.clone());
        tickets.insert(ticket, Notes { reader, grammar, session, unstated });
        batch::join(prover, ticket, prepared, parties);
    }

    fn leave(&mut self, ticket: u64) {
        for Loaded { prover, tickets, .. } in &mut self.0 {
            if tickets.remove(&ticket).is_some() {
                batch::leave(prover, ticket);
            }
        }
    }

    fn step(&mut self) -> Vec<(u64, Progress)> {
        let mut all = Vec::new();
        for Loaded { model, prover, tickets } in
            self.0.iter_mut().filter(|one| !one.tickets.is_empty())
        {
            for (ticket, progress) in batch::step(prover) {
                let progress = match progress {
                    batch::Progress::Found(tokens) => Progress::Found(tokens),
                    batch::Progress::Text(text) => Progress::Text(text),
                    batch::Progress::Done(answer) => {
                        let notes = tickets.remove(&ticket).expect("it has joined");
                        let finish = |answer| notes.finish(model, &answer);
                        Progress::Done(answer.map(finish).map_err(Failure::internal))
                    }
                };
                all.push((ticket, progress));
            }
        }
        all
    }

    fn begin_proof(&mut self, claim: &Claim, earlier: Option<Proof>) -> ProofResult<Self::Proving> {
        let has_key = |one: &Loaded| one.model.key.commitment().id().to_string() == claim.model;
        let model = self.0.iter().position(has_key).ok_or("this server does not have its key")?;
        let Loaded { model: own, prover, .. } = &mut self.0[model];
        let answer = serde_json::from_str::<Job>(&claim.answer)?.restore(own, earlier)?;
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
