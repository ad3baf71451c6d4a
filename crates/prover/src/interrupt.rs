//! Stops long work early, for a process that outlives a Ctrl-C.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

thread_local! {
    static WATCHED: RefCell<Interrupt> = RefCell::default();
}

/// Clones share one flag.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// From now on, this thread's work fails at its next weight, tensor or message once the flag
    /// is raised.
    pub fn watch(self) {
        WATCHED.set(self);
    }

    pub fn check() -> Result<()> {
        let is_raised = WATCHED.with_borrow(|watched| watched.0.load(Ordering::Relaxed));
        if is_raised { Err(Error::Interrupted) } else { Ok(()) }
    }
}
