//! The thread that owns the device. A request that waits goes before any proof that has not begun.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use sworn::{Answer, Cause, Proof, Prover, Request};
use tokio::sync::mpsc::UnboundedSender;

use crate::failure::Failure;
use crate::job::Job;
use crate::queue::Place;
use crate::store::PROOF_BYTES;
use crate::{Error, Shared};

/// Attempts are counted on disk, so a job that kills the process cannot do so for ever.
const ATTEMPTS: u32 = 5;
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
const WRITE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Order {
    pub place: Place,
    pub request: Request,
    pub is_streamed: bool,
    /// The token limit bounds it, so a slow reader never holds up the device.
    pub events: UnboundedSender<Event>,
}

pub enum Event {
    /// The next piece of the reply.
    Text(String),
    /// The job is on disk.
    Done(Box<Answer>),
    Failed(Failure),
}

enum Unproved {
    Fresh(Box<Answer>),
    /// A job's JSON, from an earlier process.
    Stored(String),
}

pub struct Worker {
    prover: Prover,
    shared: Arc<Shared>,
    inbox: Receiver<Order>,
    backlog: VecDeque<(Place, Unproved)>,
}

impl Worker {
    pub fn resume(
        prover: Prover,
        shared: Arc<Shared>,
        inbox: Receiver<Order>,
    ) -> Result<Self, Error> {
        let unusable = |cause| Error::Data { path: shared.settings.data.clone(), cause };
        let stored = shared.store.pending().map_err(|cause| unusable(cause.into()))?.into_iter();
        let backlog = stored.map(|(id, job)| (shared.queue.readmit(id), Unproved::Stored(job)));
        Ok(Self { backlog: backlog.collect(), prover, shared, inbox })
    }

    pub fn run(mut self) -> ! {
        let mut next_sweep = Instant::now();
        loop {
            if Instant::now() >= next_sweep {
                next_sweep = Instant::now() + SWEEP_INTERVAL;
                self.sweep();
            }
            let wait = if self.backlog.is_empty() { SWEEP_INTERVAL } else { Duration::ZERO };
            if let Ok(order) = self.inbox.recv_timeout(wait) {
                self.serve(order);
            } else if let Some((place, unproved)) = self.backlog.pop_front() {
                self.attempt(place, unproved);
            }
        }
    }

    fn serve(&mut self, Order { place, request, is_streamed, events }: Order) {
        if events.is_closed() {
            return;
        }
        let send = |event| drop(events.send(event));
        let answer = self.answer(&request, |text| send(Event::Text(text)));
        // A stream's client has had the id since the first piece, and may still fetch the proof.
        if !is_streamed && events.is_closed() {
            return;
        }
        match answer.and_then(|answer| self.store(&place.id, &answer).map(|()| answer)) {
            Ok(answer) => {
                self.backlog.push_back((place, Unproved::Fresh(Box::new(answer.clone()))));
                send(Event::Done(Box::new(answer)));
            }
            Err(failure) => {
                drop(place);
                send(Event::Failed(failure));
            }
        }
    }

    fn answer(&mut self, request: &Request, on_text: impl Fn(String)) -> Result<Answer, Failure> {
        self.prover.prepare(request).map_err(|error| match error {
            sworn::Error::TooLittleMemory { .. } => {
                tracing::warn!("a request was refused: {error}");
                let message = "this server has too little memory to prove so many tokens; shorten \
                               the prompt, or lower `max_tokens`";
                Failure::new(StatusCode::BAD_REQUEST, "context_length_exceeded", message)
            }
            other => Failure::internal(other),
        })?;
        let start = Instant::now();
        // The last piece may be the end token, so each waits for the next.
        let mut held = None;
        let generated = self.prover.generate(request, |text| {
            held.replace(text.to_owned()).into_iter().for_each(&on_text);
        });
        let answer = generated.map_err(Failure::internal)?;
        self.shared.metrics.count_answer(&answer, start.elapsed());
        Ok(answer)
    }

    fn store(&self, id: &str, answer: &Answer) -> Result<(), Failure> {
        let job = serde_json::to_string(&Job::of(answer)).map_err(Failure::internal)?;
        self.shared.store.add(id, &job).map_err(Failure::internal)
    }

    fn attempt(&mut self, place: Place, unproved: Unproved) {
        let id = &place.id;
        let proof = if self.write(|| self.shared.store.attempt(id)) > ATTEMPTS {
            tracing::error!("{id} has no proof after {ATTEMPTS} attempts, and is given up");
            self.shared.metrics.count_failed_proof();
            None
        } else {
            match self.prove(&unproved) {
                Ok(proof) => Some(proof),
                Err(cause) => {
                    tracing::warn!("an attempt to prove {id} failed: {cause}");
                    return self.backlog.push_back((place, unproved));
                }
            }
        };
        let (bytes, keep) = (proof.as_ref().map(Proof::as_bytes), self.shared.settings.keep_proofs);
        self.write(|| self.shared.store.settle(id, bytes, keep));
    }

    fn prove(&mut self, unproved: &Unproved) -> Result<Proof, Cause> {
        let start = Instant::now();
        let answer = match unproved {
            Unproved::Fresh(answer) => answer,
            Unproved::Stored(job) => {
                &serde_json::from_str::<Job>(job)?.restore(&self.shared.key)?
            }
        };
        let proof = self.prover.prove(answer)?;
        if proof.as_bytes().len() > PROOF_BYTES {
            return Err("the proof is too large to store".into());
        }
        self.shared.metrics.count_proof(start.elapsed());
        Ok(proof)
    }

    /// A full disk loses no job: the work stops, and the queue fills, until there is room.
    fn write<T>(&self, change: impl Fn() -> rusqlite::Result<T>) -> T {
        loop {
            match change() {
                Ok(value) => return value,
                Err(cause) => tracing::error!("cannot store a job, and will try again: {cause}"),
            }
            std::thread::sleep(WRITE_INTERVAL);
            self.sweep();
        }
    }

    fn sweep(&self) {
        if let Err(cause) = self.shared.store.sweep() {
            tracing::error!("cannot delete the expired proofs: {cause}");
        }
    }
}
