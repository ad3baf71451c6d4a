//! The thread that owns the device. Each turn is one step for all requests, and then perhaps a proof.
//!
//! While requests and asked-for proofs both wait, proofs get a share s of the time: a slice of a proof
//! that took t leaves the answers t · (1 − s) / s before the next. Other proofs are made only while
//! the device is idle, and give way to any other work.

mod answering;
mod batch;
#[cfg(test)]
mod fake;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use answering::Answering;
use batch::Batch;
use sworn::Proof;
use sworn::internal::Interrupt;

use crate::engine::{Engine, ProofResult, Proving, Unchecked};
use crate::order::{Order, Unrecorded};
use crate::store::{Claim, Setback, Store, StoredProof, Wanted};
use crate::workshop::{Attempt, Workshop, setback};

/// The device is idle after so long with no request. A shorter gap would only start and stop proofs.
const QUIET: Duration = Duration::from_millis(250);

/// Which proofs are made, and when.
#[derive(Clone, Copy)]
pub struct Policy {
    /// The jobs that an idle device takes. With none, it leaves all proofs to other servers.
    pub proves: Option<Wanted>,
    /// The percentage of a busy device's time that asked-for proofs get: from 1 to 100.
    pub share: u32,
}

pub struct Scheduler<E: Engine> {
    /// A proof calls on it from within.
    answering: Rc<RefCell<Answering<E>>>,
    workshop: Arc<Workshop>,
    proves: Option<Wanted>,
    checker: Sender<Attempt>,
    /// What the store did not have when it was last asked, with no news since.
    lacking: Option<Wanted>,
}

impl<E: Engine + 'static> Scheduler<E> {
    pub fn new(
        engine: E,
        workshop: Arc<Workshop>,
        Policy { proves, share }: Policy,
        orders: Receiver<Order<E::Request>>,
        recorder: Sender<Unrecorded>,
        checker: Sender<Attempt>,
    ) -> Self {
        let answering =
            Answering::new(engine, Batch::new(recorder), Arc::clone(&workshop), orders, share);
        Self { answering: Rc::new(answering.into()), workshop, proves, checker, lacking: None }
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
        let has_answered = self.answering.borrow_mut().step();
        let Some(claim) = self.claim() else { return has_answered };
        self.prove(claim);
        true
    }

    fn claim(&mut self) -> Option<Claim> {
        let Workshop { bell, store, claimant, .. } = &*self.workshop;
        let Answering { engine, batch, owed, last_step, .. } = &*self.answering.borrow();
        let is_idle = batch.is_empty() && last_step.is_none_or(|last| engine.now() - last >= QUIET);
        let wanted =
            self.proves.map(|when_idle| if is_idle { when_idle } else { Wanted::Asked })?;
        let is_lacking =
            self.lacking.is_some_and(|lacking| [wanted, Wanted::Any].contains(&lacking));
        if is_lacking || !owed.is_zero() || !bell.allows_proof() || !store.is_healthy() {
            return None;
        }
        let claim = store.call(|store| store.claim(claimant, wanted)).ok().flatten();
        self.lacking = claim.is_none().then_some(wanted);
        claim
    }

    fn prove(&mut self, claim: Claim) {
        let answered = Instant::now().checked_sub(claim.age);
        let (proof, is_interrupted) = self.workshop.bell.proving(&claim, || self.attempt(&claim));
        self.answering.borrow_mut().end_slice();
        let proof = proof.map_err(|cause| match is_interrupted {
            true => Setback::Interrupted,
            false => setback(&claim.id, cause),
        });
        drop(self.checker.send(Attempt { id: claim.id, answered, proof }));
    }

    fn attempt(&self, claim: &Claim) -> ProofResult<Unchecked> {
        let mut proving = {
            let Answering { engine, slice_start, .. } = &mut *self.answering.borrow_mut();
            *slice_start = engine.now();
            engine.begin_proof(claim, claim.earlier.as_ref().and_then(|proof| self.load(proof)))?
        };
        let answering = Rc::clone(&self.answering);
        let proof =
            Interrupt::interleave(move || answering.borrow_mut().interleave(), || proving.run());
        self.answering.borrow_mut().engine.end_proof(proving);
        proof
    }

    /// A job whose past is damaged is proved from its start.
    fn load(&self, proof: &StoredProof) -> Option<Proof> {
        let mut bytes = Vec::new();
        let read = |store: &Store| store.read_proof(proof, |piece| bytes.extend_from_slice(piece));
        self.workshop.store.call(read).ok()?.then(|| Proof::from_bytes(bytes))
    }
}
