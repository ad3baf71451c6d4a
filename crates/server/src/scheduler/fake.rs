//! A scheduler over an engine with no model. A test takes each turn itself, on the engine's clock.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use sworn::Proof;
use sworn::internal::Interrupt;
use tempfile::TempDir;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{Customer, Event, Order, Policy, QUIET, Scheduler, Unrecorded};
use crate::engine::{Engine, Finished, Progress, ProofResult, Unchecked};
use crate::failure::{Failure, Result};
use crate::queue::Queue;
use crate::store::{Claim, NewJob, Sqlite, Status, Store};
use crate::workshop::{Attempt, Keep, Workshop};

const STEP: Duration = Duration::from_millis(100);
/// Four steps.
const PROOF: Duration = Duration::from_millis(400);
const DAY: Duration = Duration::from_secs(86_400);

/// A request is the text of its answer, which comes one character a step. An empty one is refused,
/// and `!` is a value that leaves its range. A job's id says how its proof goes.
pub struct Fake {
    clock: Instant,
    joined: BTreeMap<u64, &'static str>,
    /// For each step, how many took it. For each proof, its job in brackets.
    pub work: String,
    /// It runs in the middle of the next proof.
    pub meanwhile: Option<Box<dyn FnOnce()>>,
    /// The jobs whose proofs have been verified.
    pub checked: Arc<Mutex<Vec<String>>>,
}

impl Engine for Fake {
    type Request = &'static str;

    fn join(&mut self, ticket: u64, request: &'static str) -> Result<()> {
        if request.is_empty() {
            return Err(Failure::invalid("prompt", "does not fit"));
        }
        assert!(self.joined.insert(ticket, request).is_none());
        Ok(())
    }

    fn leave(&mut self, ticket: u64) {
        self.joined.remove(&ticket).unwrap();
    }

    fn step(&mut self) -> Vec<(u64, Progress)> {
        self.clock += STEP;
        self.work += &self.joined.len().to_string();
        let mut all = Vec::new();
        for (ticket, text) in std::mem::take(&mut self.joined) {
            let (piece, rest) = text.split_at(1);
            all.push((ticket, Progress::Text(piece.into())));
            if piece == "!" {
                all.push((ticket, Progress::Done(Err(Failure::internal("out of range")))));
            } else if rest.is_empty() {
                let finished = Finished { model_id: "m".into(), ..Finished::default() };
                all.push((ticket, Progress::Done(Ok(Box::new(finished)))));
            } else {
                self.joined.insert(ticket, rest);
            }
        }
        all
    }

    fn prove(&mut self, claim: &Claim, earlier: Option<Proof>) -> ProofResult<Unchecked> {
        self.meanwhile.take().into_iter().for_each(|event| event());
        let (id, checked) = (claim.id.clone(), Arc::clone(&self.checked));
        Interrupt::check().inspect_err(|_| self.work += &format!("[{id} stops]"))?;
        self.clock += PROOF;
        let past = earlier.map(|proof| format!("<{}", proof.as_bytes().escape_ascii()));
        self.work += &format!("[{id}{}]", past.unwrap_or_default());
        Ok(Box::new(move || {
            checked.lock().unwrap().push(id.clone());
            (id != "false").then(|| Proof::from_bytes(id.into())).ok_or("it is false".into())
        }))
    }

    fn now(&self) -> Instant {
        self.clock
    }
}

/// What the routes do.
#[derive(Clone)]
pub struct Front {
    pub workshop: Arc<Workshop>,
    pub store: Arc<Sqlite>,
    pub queue: Arc<Queue>,
    orders: Sender<Order<&'static str>>,
}

pub struct Client {
    pub id: String,
    events: UnboundedReceiver<Event>,
}

impl Client {
    /// The pieces since the last call, and then `.` for a good end or `?` for a failure.
    pub fn heard(&mut self) -> String {
        let show = |event| match event {
            Event::Text(text) => text,
            Event::Done(_) => ".".into(),
            Event::Failed(_) => "?".into(),
        };
        std::iter::from_fn(|| self.events.try_recv().ok()).map(show).collect()
    }
}

impl Front {
    pub fn order(&self, request: &'static str) -> Client {
        let (place, (sender, events)) = (self.queue.admit("a", ()).unwrap(), unbounded_channel());
        let (id, arrived) = (place.id.clone(), Instant::now());
        let customer =
            Customer { place, earlier: None, is_streamed: true, arrived, events: sender };
        self.orders.send(Order { request, customer }).unwrap();
        self.workshop.bell.order();
        Client { id, events }
    }

    pub fn add(&self, id: &str, earlier: Option<&str>) {
        let (id, earlier) = (id.into(), earlier.map(Into::into));
        let job = NewJob { id, model: "m".into(), answer: String::new(), earlier };
        self.store.add(&[job], DAY).unwrap();
        self.workshop.bell.news();
    }

    pub fn ask(&self, id: &str) {
        self.store.ask(id).unwrap();
        self.workshop.bell.ask(id);
    }

    pub fn status(&self, id: &str) -> Option<Status> {
        self.store.status(id).unwrap()
    }
}

pub struct Rig {
    scheduler: Scheduler<Fake>,
    answers: Receiver<Unrecorded>,
    attempts: Receiver<Attempt>,
    _folder: TempDir,
}

impl Rig {
    /// With these jobs stored. The queue has four places.
    pub fn new(policy: Policy, jobs: &[&str]) -> (Self, Front) {
        let folder = TempDir::new().unwrap();
        let store = Arc::new(Sqlite::open(folder.path(), DAY).unwrap());
        let keep = Keep { jobs: DAY, proofs: DAY };
        let workshop = Arc::new(Workshop::open(store.clone(), vec!["m".into()], keep));
        let (orders, inbox) = mpsc::channel();
        let ((recorder, answers), (checker, attempts)) = (mpsc::channel(), mpsc::channel());
        let engine = Fake {
            clock: Instant::now(),
            joined: BTreeMap::new(),
            work: String::new(),
            meanwhile: None,
            checked: Arc::default(),
        };
        let scheduler = Scheduler::new(engine, workshop.clone(), policy, inbox, recorder, checker);
        let front = Front { workshop, store, queue: Queue::new(4), orders };
        jobs.iter().for_each(|id| front.add(id, None));
        (Self { scheduler, answers, attempts, _folder: folder }, front)
    }

    pub fn engine(&mut self) -> &mut Fake {
        &mut self.scheduler.engine
    }

    /// The device's work in so many turns, while the other threads do nothing.
    pub fn device_alone(&mut self, turns: usize) -> String {
        for _ in 0..turns {
            if !self.scheduler.turn() {
                self.engine().clock += QUIET;
            }
        }
        std::mem::take(&mut self.engine().work)
    }

    /// The other threads catch up.
    pub fn others(&mut self) {
        let workshop = &self.scheduler.workshop;
        self.answers.try_iter().for_each(|answer| workshop.record(vec![answer]));
        self.attempts.try_iter().for_each(|attempt| workshop.settle(attempt));
    }

    /// The device's work in so many turns, while the other threads keep up.
    pub fn run(&mut self, turns: usize) -> String {
        let turn = |_| {
            let work = self.device_alone(1);
            self.others();
            work
        };
        (0..turns).map(turn).collect()
    }
}
