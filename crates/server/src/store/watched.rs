//! A store, and whether it works. While it does not, the server can promise no proof.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Fault, Result, Store};

pub struct Watched {
    store: Arc<Store>,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    /// It does not pass, though later calls may miss the damaged part.
    is_damaged: bool,
    /// Until a probe succeeds.
    has_failed: bool,
    /// Writes that are being tried again. A probe may fit where a proof does not.
    stuck_writes: usize,
}

impl Health {
    fn is_good(&self) -> bool {
        !self.is_damaged && !self.has_failed && self.stuck_writes == 0
    }
}

impl Watched {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, health: Mutex::default() }
    }

    pub fn is_healthy(&self) -> bool {
        self.health().is_good()
    }

    /// The log gets the fault that begins an outage, and the first damage.
    pub fn call<T>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        call(&self.store).inspect_err(|fault| {
            let mut health = self.health();
            let is_damage = matches!(fault, Fault::Damaged(_));
            if health.is_good() || is_damage && !health.is_damaged {
                tracing::error!("new requests get 503, since {fault}");
            }
            health.has_failed = true;
            health.is_damaged |= is_damage;
        })
    }

    /// Tries a write until it succeeds, or until `pause` says to give up.
    pub fn insist<T>(
        &self,
        write: impl Fn(&Store) -> Result<T>,
        pause: impl Fn() -> bool,
    ) -> Option<T> {
        let mut written = self.call(&write).ok();
        if written.is_none() {
            self.health().stuck_writes += 1;
            while written.is_none() && pause() {
                written = self.call(&write).ok();
            }
            self.health().stuck_writes -= 1;
        }
        written
    }

    /// Ends an outage, if the store takes a write again.
    pub fn recover(&self) {
        let may_pass =
            |health: &Health| health.has_failed && !health.is_damaged && health.stuck_writes == 0;
        if may_pass(&self.health()) && self.call(|store| store.probe()).is_ok() {
            self.health().has_failed = false;
            tracing::info!("the database works again");
        }
    }

    fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
