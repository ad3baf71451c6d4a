//! A request on its way from a route to the device, and what comes back.

use std::time::Instant;

use tokio::sync::mpsc::UnboundedSender;

use crate::engine::Finished;
use crate::failure::Failure;
use crate::queue::Place;

pub struct Order<R> {
    pub request: R,
    pub customer: Customer,
}

/// Who waits for an answer.
pub struct Customer {
    pub place: Place,
    /// The answer that this one continues.
    pub earlier: Option<String>,
    pub is_streamed: bool,
    pub arrived: Instant,
    /// The token limit bounds it, so a slow reader never holds up the device.
    pub events: UnboundedSender<Event>,
}

impl Customer {
    /// The place is free before the client hears, since it may ask again at once.
    pub fn end(self, event: Event) {
        drop(self.place);
        drop(self.events.send(event));
    }
}

pub enum Event {
    /// The next piece of the reply.
    Text(String),
    /// The job is on disk.
    Done(Box<Finished>),
    Failed(Failure),
}

/// An answer that is still to be stored.
pub type Unrecorded = (Customer, Box<Finished>);
