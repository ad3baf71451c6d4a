//! The work beside the device: storing answers, verifying and storing proofs, and housekeeping.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use sworn::Cause;
use tokio::sync::Notify;

use crate::bell::Bell;
use crate::engine::Unchecked;
use crate::failure::Failure;
use crate::metrics::Metrics;
use crate::order::{Event, Unrecorded};
use crate::store::{ATTEMPTS, Claimant, NewJob, Setback, Store, Watched};

const TICK: Duration = Duration::from_secs(1);
const LEASE: Duration = Duration::from_secs(15);
/// A lease outlasts a few that are missed.
const ROUND: Duration = Duration::from_secs(3);

/// What the routes, the device's thread and the threads beside it all use.
pub struct Workshop {
    pub store: Watched,
    pub claimant: Claimant,
    pub bell: Bell,
    pub metrics: Metrics,
    /// Wakes those who wait for a proof.
    pub changed: Notify,
    pub keep: Keep,
}

/// The times until an expiry.
#[derive(Clone, Copy)]
pub struct Keep {
    /// From the answer, while it has no proof.
    pub jobs: Duration,
    /// From when the proof is made.
    pub proofs: Duration,
}

/// What the device made of a claim.
pub struct Attempt {
    pub id: String,
    pub answered: Option<Instant>,
    pub proof: Result<Unchecked, Setback>,
}

impl Workshop {
    /// A store with a fault does not stop the start: the proofs that can be read are still served.
    pub fn open(store: Arc<Store>, models: Vec<String>, keep: Keep) -> Self {
        let owner = format!("{:032x}", rand::random::<u128>());
        let workshop = Self {
            store: Watched::new(store),
            claimant: Claimant { owner, models, lease: LEASE },
            bell: Bell::default(),
            metrics: Metrics::new(),
            changed: Notify::new(),
            keep,
        };
        // In this order, a job that has just crashed the server once too often sits this run out.
        let resume = |store: &Store| store.check().and_then(|()| store.resume(&workshop.claimant));
        if let Ok(others @ 1..) = workshop.store.call(resume) {
            tracing::warn!("{others} unproved jobs wait for a key that this server was not given");
        }
        workshop.make_round();
        workshop
    }

    /// Answers that end together are stored in one write.
    pub fn record_all(&self, answers: &Receiver<Unrecorded>) {
        for first in answers {
            self.record([first].into_iter().chain(answers.try_iter()).collect());
        }
    }

    pub fn record(&self, answers: Vec<Unrecorded>) {
        let job = |(customer, finished): &Unrecorded| NewJob {
            id: customer.place.id.clone(),
            model: finished.model_id.clone(),
            answer: finished.job.to_json(),
            earlier: customer.earlier.clone(),
        };
        let jobs: Vec<_> = answers.iter().map(job).collect();
        let is_stored = self.store.call(|store| store.add(&jobs, self.keep.jobs)).is_ok();
        for (customer, finished) in answers {
            customer.end(match is_stored {
                true => Event::Done(finished),
                false => Event::Failed(Failure::no_store()),
            });
        }
        self.bell.news();
        self.changed.notify_waiters();
    }

    /// A full disk loses no proof: this waits until there is room.
    pub fn settle(&self, Attempt { id, answered, proof }: Attempt) {
        let (claimant, pause, start) = (&self.claimant, || self.bell.pause(TICK), Instant::now());
        let proof = proof.and_then(|check| check().map_err(|cause| setback(&id, cause)));
        self.metrics.prove_seconds.inc_by(start.elapsed().as_secs_f64());
        match proof {
            Ok(proof) => {
                self.metrics.count_proof(answered);
                let (bytes, keep) = (proof.as_bytes(), self.keep.proofs);
                self.store.insist(|store| store.finish(claimant, &id, bytes, keep), pause);
            }
            Err(setback) => {
                let release = |store: &Store| store.release(claimant, &id, setback);
                if self.store.insist(release, pause) == Some(true) {
                    self.give_up(&id, "attempts have failed");
                }
            }
        }
        self.bell.settle(&id);
        self.changed.notify_waiters();
    }

    /// Until the bell is closed.
    pub fn keep_house(&self) {
        let mut last_round = Instant::now();
        while self.bell.pause(TICK) {
            if last_round.elapsed() >= ROUND {
                self.make_round();
                last_round = Instant::now();
            }
            self.store.recover();
            // A postponed job comes due with no other sign, and so does another server's.
            self.bell.news();
        }
    }

    /// The store logs its own faults, and the next round tries again.
    fn make_round(&self) {
        for id in self.bell.unsettled() {
            let _ = self.store.call(|store| store.renew(&self.claimant, &id));
        }
        for id in self.store.call(Store::reap).unwrap_or_default() {
            self.give_up(&id, "or more servers have crashed while they proved it");
        }
        let _ = self.store.call(|store| store.sweep());
    }

    fn give_up(&self, id: &str, cause: &str) {
        let id = abridged(id);
        tracing::error!("{id} is set aside until the next start, since {ATTEMPTS} {cause}");
        self.metrics.failed_proofs.inc();
    }
}

/// For a log. A whole id would let its reader fetch the proof, and so the prompt.
pub fn abridged(id: &str) -> String {
    let shown = id.find(['-', '_']).map_or(0, |end| end + 1) + 8;
    id.chars().take(shown).chain(['…']).collect()
}

/// Logs why a proof was not made.
pub fn setback(id: &str, cause: Cause) -> Setback {
    let id = abridged(id);
    if cause.downcast_ref().is_some_and(sworn::internal::is_lack_of_memory) {
        tracing::warn!("the proof of {id} is put off: {cause}");
        return Setback::TooLittleMemory;
    }
    tracing::warn!("an attempt to prove {id} failed: {cause}");
    Setback::Failed
}
