//! A scheduler over an engine with no model. A test takes each turn itself, on the engine's clock.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use sworn::Proof;
use sworn::internal::Interrupt;
use tempfile::TempDir;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{Policy, QUIET, Scheduler};
use crate::engine::{Engine, Finished, Progress, ProofResult, Proving, Unchecked};
use crate::failure::Failure;
use crate::order::{Customer, Event, Order, Unrecorded};
use crate::queue::Queue;
use crate::store::database::Access;
use crate::store::{Claim, Data, NewJob, Status, Store};
use crate::workshop::{Attempt, Keep, Workshop};

const STEP: Duration = Duration::from_millis(100);
/// Each takes as long as a step.
const MESSAGES: usize = 4;
const DAY: Duration = Duration::from_secs(86_400);

/// A request is the text of its answer, which comes one character a step. A `!` is a value that leaves
/// its range. A job's id says how its proof goes.
pub struct Fake {
    clock: Rc<Cell<Instant>>,
    joined: BTreeMap<u64, &'static str>,
    /// For each step, how many took it. For each proof, its job in brackets.
    work: Rc<RefCell<String>>,
    /// Whether a proof leaves memory for steps.
    pub is_roomy: bool,
    /// It runs in the middle of the next proof.
    pub meanwhile: Option<Box<dyn FnOnce()>>,
    /// The jobs whose proofs have been verified.
    pub checked: Arc<Mutex<Vec<String>>>,
}

impl Engine for Fake {
    type Request = &'static str;
    type Proving = Box<dyn FnMut() -> ProofResult<Unchecked>>;

    fn join(&mut self, ticket: u64, request: &'static str) {
        assert!(self.joined.insert(ticket, request).is_none());
    }

    fn leave(&mut self, ticket: u64) {
        self.joined.remove(&ticket).unwrap();
    }

    fn step(&mut self) -> Vec<(u64, Progress)> {
        self.clock.set(self.now() + STEP);
        self.work.borrow_mut().push_str(&self.joined.len().to_string());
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

    fn begin_proof(&mut self, claim: &Claim, earlier: Option<Proof>) -> ProofResult<Self::Proving> {
        self.meanwhile.take().into_iter().for_each(|event| event());
        let (id, checked) = (claim.id.clone(), Arc::clone(&self.checked));
        let (clock, work) = (Rc::clone(&self.clock), Rc::clone(&self.work));
        let past = earlier.map(|proof| format!("<{}", proof.as_bytes().escape_ascii()));
        Ok(Box::new(move || {
            let (id, checked, note) =
                (id.clone(), checked.clone(), |text: &str| work.borrow_mut().push_str(text));
            note(&format!("[{id}{}", past.as_deref().unwrap_or_default()));
            for _ in 0..MESSAGES {
                Interrupt::check().inspect_err(|_| note(" stops]"))?;
                clock.set(clock.get() + STEP);
            }
            note("]");
            Ok(Box::new(move || {
                checked.lock().unwrap().push(id.clone());
                (id != "false").then(|| Proof::from_bytes(id.into())).ok_or("it is false".into())
            }))
        }))
    }

    fn can_step(&self) -> bool {
        self.is_roomy
    }

    fn end_proof(&mut self, _: Self::Proving) {}

    fn now(&self) -> Instant {
        self.clock.get()
    }
}

impl Proving for Box<dyn FnMut() -> ProofResult<Unchecked>> {
    fn run(&mut self) -> ProofResult<Unchecked> {
        self()
    }
}

/// What the routes do.
#[derive(Clone)]
pub struct Front {
    pub workshop: Arc<Workshop>,
    pub store: Arc<Store>,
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

    pub fn run_sql(&self, statement: &str) {
        self.store.query(Access::Read, statement, &[]).unwrap();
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
        let store = Arc::new(Store::open(&Data::Folder(folder.path().into()), DAY).unwrap());
        let keep = Keep { jobs: DAY, proofs: DAY };
        let workshop = Arc::new(Workshop::open(store.clone(), vec!["m".into()], keep));
        let (orders, inbox) = mpsc::channel();
        let ((recorder, answers), (checker, attempts)) = (mpsc::channel(), mpsc::channel());
        let engine = Fake {
            clock: Rc::new(Instant::now().into()),
            is_roomy: false,
            joined: BTreeMap::new(),
            work: Rc::default(),
            meanwhile: None,
            checked: Arc::default(),
        };
        let scheduler = Scheduler::new(engine, workshop.clone(), policy, inbox, recorder, checker);
        let front = Front { workshop, store, queue: Queue::new(4), orders };
        jobs.iter().for_each(|id| front.add(id, None));
        (Self { scheduler, answers, attempts, _folder: folder }, front)
    }

    pub fn engine(&mut self) -> RefMut<'_, Fake> {
        RefMut::map(self.scheduler.answering.borrow_mut(), |answering| &mut answering.engine)
    }

    /// The device's work in so many turns, while the other threads do nothing.
    pub fn device_alone(&mut self, turns: usize) -> String {
        for _ in 0..turns {
            if !self.scheduler.turn() {
                let engine = self.engine();
                engine.clock.set(engine.now() + QUIET);
            }
        }
        self.engine().work.take()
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
