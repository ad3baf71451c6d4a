//! How a server is told to stop.

use tokio::sync::watch;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    #[default]
    Serving,
    /// No request is admitted, and those that were go on.
    Draining,
    /// Those that are left fail.
    Cut,
}

/// Clones stop the same server, from any thread.
#[derive(Clone, Default)]
pub struct Stop(watch::Sender<Phase>);

impl Stop {
    /// The first call starts the drain, and the second ends it. A later one returns false.
    pub fn request(&self) -> bool {
        self.enter(Phase::Draining) || self.enter(Phase::Cut)
    }

    /// Whether it had not yet reached this phase.
    pub(crate) fn enter(&self, next: Phase) -> bool {
        self.0.send_if_modified(|phase| std::mem::replace(phase, next.max(*phase)) < next)
    }

    pub(crate) fn is_requested(&self) -> bool {
        *self.0.borrow() > Phase::Serving
    }

    pub(crate) async fn reaches(&self, phase: Phase) {
        // This holds the sender, so the channel stays open.
        drop(self.0.subscribe().wait_for(|now| *now >= phase).await);
    }
}
