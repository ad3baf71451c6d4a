//! The thread that owns the device. Each turn is one step for all requests, and then perhaps a proof.
//!
//! While requests and asked-for proofs both wait, proofs get a share s of the time: one that took t
//! leaves the answers t · (1 − s) / s before the next begins. Other proofs are made only while the
//! device is idle, and give way to any other work.

mod batch;
mod bell;
#[cfg(test)]
mod fake;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use batch::Batch;
pub use batch::{Customer, Event, Order, Unrecorded};
pub use bell::Bell;
use sworn::Proof;

use crate::engine::Engine;
use crate::store::{Claim, Setback, Store, StoredProof, Wanted, read_proof};
use crate::workshop::{Attempt, Workshop, setback};

/// The device is idle after so long with no request. A shorter gap would only start and stop proofs.
const QUIET: Duration = Duration::from_millis(250);

/// Which proofs are made, and when.
#[derive(Clone, Copy)]
pub struct Policy {
    /// Whether idle time goes to proofs that nobody has asked for.
    pub proves_all: bool,
    /// The percentage of a busy device's time that asked-for proofs get: from 1 to 100.
    pub share: u32,
}

pub struct Scheduler<E: Engine> {
    engine: E,
    workshop: Arc<Workshop>,
    policy: Policy,
    orders: Receiver<Order<E::Request>>,
    batch: Batch,
    checker: Sender<Attempt>,
    /// The time that answers get before the next proof.
    owed: Duration,
    last_step: Option<Instant>,
    /// What the store did not have when it was last asked, with no news since.
    lacking: Option<Wanted>,
}

impl<E: Engine> Scheduler<E> {
    pub fn new(
        engine: E,
        workshop: Arc<Workshop>,
        policy: Policy,
        orders: Receiver<Order<E::Request>>,
        recorder: Sender<Unrecorded>,
        checker: Sender<Attempt>,
    ) -> Self {
        let (batch, owed) = (Batch::new(recorder), Duration::ZERO);
        Self {
            engine,
            workshop,
            policy,
            orders,
            batch,
            checker,
            owed,
            last_step: None,
            lacking: None,
        }
    }

    /// Until the bell is closed.
    pub fn run(mut self) {
        let mut rest = Duration::ZERO;
        while self.workshop.bell.sleep(rest) {
            rest = if self.turn() { Duration::ZERO } else { QUIET };
        }
    }

    /// Whether there was anything to do.
    fn turn(&mut self) -> bool {
        if self.workshop.bell.hear() {
            self.lacking = None;
        }
        let has_answered = self.answer();
        let Some(claim) = self.claim() else { return has_answered };
        self.prove(claim);
        true
    }

    fn answer(&mut self) -> bool {
        let (metrics, start) = (&self.workshop.metrics, self.engine.now());
        for order in self.orders.try_iter().collect::<Vec<_>>() {
            self.batch.admit(&mut self.engine, order);
        }
        self.batch.cancel(&mut self.engine, metrics);
        if self.batch.is_empty() {
            self.owed = Duration::ZERO;
            return false;
        }
        self.batch.step(&mut self.engine, metrics);
        let end = self.engine.now();
        metrics.generate_seconds.inc_by((end - start).as_secs_f64());
        (self.owed, self.last_step) = (self.owed.saturating_sub(end - start), Some(end));
        true
    }

    fn claim(&mut self) -> Option<Claim> {
        let Workshop { bell, store, claimant, .. } = &*self.workshop;
        let is_quiet = self.last_step.is_none_or(|last| self.engine.now() - last >= QUIET);
        let is_idle = self.batch.is_empty() && is_quiet;
        let wanted = if is_idle && self.policy.proves_all { Wanted::Any } else { Wanted::Asked };
        let is_lacking =
            self.lacking.is_some_and(|lacking| [wanted, Wanted::Any].contains(&lacking));
        if is_lacking || !self.owed.is_zero() || !bell.allows_proof() || !store.is_healthy() {
            return None;
        }
        let claim = store.call(|store| store.claim(claimant, wanted)).ok().flatten();
        self.lacking = claim.is_none().then_some(wanted);
        claim
    }

    fn prove(&mut self, claim: Claim) {
        let (start, answered) = (self.engine.now(), Instant::now().checked_sub(claim.age));
        let earlier = claim.earlier.as_ref().and_then(|proof| self.load(proof));
        let unasked = (!claim.is_asked).then_some(claim.id.as_str());
        let (proof, is_interrupted) =
            self.workshop.bell.proving(unasked, || self.engine.prove(&claim, earlier));
        let time = self.engine.now() - start;
        self.workshop.metrics.prove_seconds.inc_by(time.as_secs_f64());
        self.owed = time * (100 - self.policy.share) / self.policy.share;

        let proof = proof.map_err(|cause| match is_interrupted {
            true => Setback::Interrupted,
            false => setback(&claim.id, cause),
        });
        drop(self.checker.send(Attempt { id: claim.id, answered, proof }));
    }

    /// A job whose past is damaged is proved from its start.
    fn load(&self, proof: &StoredProof) -> Option<Proof> {
        let mut bytes = Vec::new();
        let read =
            |store: &dyn Store| read_proof(store, proof, |piece| bytes.extend_from_slice(piece));
        self.workshop.store.call(read).ok()?.then(|| Proof::from_bytes(bytes))
    }
}
