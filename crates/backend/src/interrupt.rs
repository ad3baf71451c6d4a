//! Stops long work early, for a process that outlives a Ctrl-C, or lets other work in between.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static WATCHED: RefCell<Interrupt> = RefCell::default();
    static MEANWHILE: Cell<Option<Box<dyn FnMut()>>> = Cell::default();
}

#[derive(Debug, thiserror::Error)]
#[error("the work was interrupted")]
pub struct Interrupted;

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

    /// The one that this thread watches, for a thread that takes over some of its work.
    pub fn watched() -> Self {
        WATCHED.with_borrow(Self::clone)
    }

    /// Calls `meanwhile` wherever the work could be stopped. The flag does not stop what that does.
    pub fn interleave<T>(meanwhile: impl FnMut() + 'static, work: impl FnOnce() -> T) -> T {
        MEANWHILE.set(Some(Box::new(meanwhile)));
        let result = work();
        MEANWHILE.set(None);
        result
    }

    pub fn check() -> Result<(), Interrupted> {
        if let Some(mut meanwhile) = MEANWHILE.take() {
            let watched = WATCHED.take();
            meanwhile();
            WATCHED.set(watched);
            MEANWHILE.set(Some(meanwhile));
        }
        let is_raised = WATCHED.with_borrow(|watched| watched.0.load(Ordering::Relaxed));
        if is_raised { Err(Interrupted) } else { Ok(()) }
    }
}
