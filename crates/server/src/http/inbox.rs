//! The scheduler's events for all choices of one request.

use std::future::poll_fn;
use std::task::Poll;

use tokio::sync::mpsc::UnboundedReceiver;

use crate::Stop;
use crate::failure::Failure;
use crate::order::Event;
use crate::stop::Phase;

pub struct Inbox {
    /// Those of the unfinished choices, each with its index.
    receivers: Vec<(usize, UnboundedReceiver<Event>)>,
    stop: Stop,
}

impl Inbox {
    pub fn new(receivers: Vec<UnboundedReceiver<Event>>, stop: Stop) -> Self {
        Self { receivers: receivers.into_iter().enumerate().collect(), stop }
    }

    /// With its choice's index. None once all have finished, or one has failed.
    pub async fn next(&mut self) -> Option<(usize, Event)> {
        self.receivers.first()?;
        let any = poll_fn(|context| {
            let ready = |(index, receiver): &mut (usize, UnboundedReceiver<_>)| {
                let Poll::Ready(Some(event)) = receiver.poll_recv(context) else { return None };
                Some((*index, event))
            };
            self.receivers.iter_mut().find_map(ready).map_or(Poll::Pending, Poll::Ready)
        });
        let (index, event) = tokio::select! {
            biased;
            found = any => found,
            () = self.stop.reaches(Phase::Cut) => (0, Event::Failed(Failure::stopping())),
        };
        match event {
            Event::Text(_) => {}
            Event::Done(_) => self.receivers.retain(|(own, _)| *own != index),
            Event::Failed(_) => self.receivers.clear(),
        }
        Some((index, event))
    }
}
