//! How other threads wake the device's thread, and stop a proof that should give way.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sworn::internal::Interrupt;

use crate::store::Claim;

/// One proof may be verified while the next is made. More would only pile up in memory.
const MOST_UNSETTLED: usize = 2;

#[derive(Default)]
pub struct Bell {
    state: Mutex<State>,
    rung: Condvar,
}

#[derive(Default)]
struct State {
    has_orders: bool,
    /// The store may have a job that it had not when it was last asked.
    has_news: bool,
    is_draining: bool,
    is_closed: bool,
    /// Claims that the device has begun, and whose ends are not yet stored.
    unsettled: Vec<String>,
    /// The job whose proof the device is making, if nobody has asked for it.
    unasked: Option<String>,
    /// That of the latest proof.
    interrupt: Interrupt,
}

impl Bell {
    /// A request has been sent to the scheduler.
    pub fn order(&self) {
        self.ring(|state| {
            state.has_orders = true;
            state.unasked.iter().for_each(|_| state.interrupt.raise());
        });
    }

    /// This job's proof has been asked for, for the first time.
    pub fn ask(&self, id: &str) {
        self.ring(|state| {
            state.has_news = true;
            state.unasked.take_if(|unasked| unasked == id);
            state.unasked.iter().for_each(|_| state.interrupt.raise());
        });
    }

    pub fn news(&self) {
        self.ring(|state| state.has_news = true);
    }

    /// The end of a claim has been stored.
    pub fn settle(&self, id: &str) {
        self.ring(|state| {
            state.unsettled.iter().position(|own| own == id).map(|at| state.unsettled.remove(at));
            state.has_news = true;
        });
    }

    /// The jobs whose claims are to be renewed.
    pub fn unsettled(&self) -> Vec<String> {
        self.state().unsettled.clone()
    }

    /// The device stops its proof, and only answers from now on.
    pub fn drain(&self) {
        self.ring(|state| {
            state.is_draining = true;
            state.interrupt.raise();
        });
    }

    /// Each thread ends after its present piece of work.
    pub fn close(&self) {
        self.drain();
        self.ring(|state| state.is_closed = true);
    }

    /// Says whether the server still runs after this time, and returns as soon as it does not.
    pub fn pause(&self, time: Duration) -> bool {
        self.wait(time, |_| false)
    }

    /// The same, but any order or news ends it.
    pub fn sleep(&self, time: Duration) -> bool {
        self.wait(time, |state| state.has_orders || state.has_news)
    }

    /// Whether there is news. The caller then takes all orders.
    pub fn hear(&self) -> bool {
        let mut state = self.state();
        state.has_orders = false;
        std::mem::take(&mut state.has_news)
    }

    pub fn allows_proof(&self) -> bool {
        let state = self.state();
        !state.is_draining && state.unsettled.len() < MOST_UNSETTLED
    }

    /// Runs a proof on this thread, and says whether it was told to give way.
    pub fn proving<T>(&self, claim: &Claim, prove: impl FnOnce() -> T) -> (T, bool) {
        let mut state = self.state();
        state.unsettled.push(claim.id.clone());
        (state.unasked, state.interrupt) =
            ((!claim.is_asked).then(|| claim.id.clone()), Interrupt::default());
        if state.is_draining || state.has_orders && !claim.is_asked {
            state.interrupt.raise();
        }
        state.interrupt.clone().watch();
        drop(state);
        let proof = prove();
        let is_interrupted = Interrupt::check().is_err();
        Interrupt::default().watch();
        self.state().unasked = None;
        (proof, is_interrupted)
    }

    fn wait(&self, time: Duration, is_over: impl Fn(&State) -> bool) -> bool {
        let goes_on = |state: &mut State| !state.is_closed && !is_over(state);
        let waited = self.rung.wait_timeout_while(self.state(), time, goes_on);
        !waited.unwrap_or_else(PoisonError::into_inner).0.is_closed
    }

    fn ring(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.rung.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
