//! Counts the requests that are admitted and not yet answered.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub struct Queue {
    ids: Mutex<HashSet<String>>,
    capacity: usize,
}

/// A request's place, which is free again once this is dropped.
pub struct Place {
    pub id: String,
    queue: Arc<Queue>,
    _held: Box<dyn Send>,
}

impl Queue {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { ids: Mutex::default(), capacity })
    }

    /// A place under a new id that cannot be guessed, unless all are taken. `held` is dropped with it.
    pub fn admit(self: &Arc<Self>, prefix: &str, held: impl Send + 'static) -> Option<Place> {
        self.admit_as(format!("{prefix}{:032x}", rand::random::<u128>()), held)
    }

    /// The same for a request's later choice.
    pub fn admit_as(self: &Arc<Self>, id: String, held: impl Send + 'static) -> Option<Place> {
        let mut ids = self.ids();
        (ids.len() < self.capacity).then(|| {
            ids.insert(id.clone());
            Place { id, queue: Arc::clone(self), _held: Box::new(held) }
        })
    }

    pub fn holds(&self, id: &str) -> bool {
        self.ids().contains(id)
    }

    pub fn taken(&self) -> usize {
        self.ids().len()
    }

    fn ids(&self) -> MutexGuard<'_, HashSet<String>> {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.queue.ids().remove(&self.id);
    }
}
