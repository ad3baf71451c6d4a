//! The requests that are being answered together.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::time::Instant;

use crate::engine::{Engine, Progress};
use crate::metrics::Metrics;
use crate::order::{Customer, Event, Order, Unrecorded};

struct Member {
    customer: Customer,
    /// The last piece may be the end token, so each waits for the next.
    held: Option<String>,
    first_token: Option<Instant>,
}

pub struct Batch {
    members: HashMap<u64, Member>,
    next_ticket: u64,
    recorder: Sender<Unrecorded>,
}

impl Batch {
    pub fn new(recorder: Sender<Unrecorded>) -> Self {
        Self { members: HashMap::new(), next_ticket: 0, recorder }
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn admit<E: Engine>(&mut self, engine: &mut E, order: Order<E::Request>) {
        let Order { request, customer } = order;
        if customer.events.is_closed() {
            return;
        }
        self.next_ticket += 1;
        engine.join(self.next_ticket, request);
        self.members.insert(self.next_ticket, Member { customer, held: None, first_token: None });
    }

    /// Those whose clients have gone leave.
    pub fn cancel(&mut self, engine: &mut impl Engine, metrics: &Metrics) {
        for (ticket, _) in self.members.extract_if(|_, member| member.customer.events.is_closed()) {
            engine.leave(ticket);
            metrics.cancelled.inc();
        }
    }

    pub fn step(&mut self, engine: &mut impl Engine, metrics: &Metrics) {
        for (ticket, progress) in engine.step() {
            let Some(member) = self.members.get_mut(&ticket) else { continue };
            if !matches!(progress, Progress::Found(_)) {
                member.first_token.get_or_insert_with(Instant::now);
            }
            let first_token = member.first_token.unwrap_or_else(Instant::now);
            match progress {
                Progress::Found(tokens) => metrics.cached_tokens.inc_by(tokens as u64),
                Progress::Text(text) if member.customer.is_streamed => {
                    let settled = member.held.replace(text).map(Event::Text);
                    drop(settled.map(|event| member.customer.events.send(event)));
                }
                Progress::Text(_) => {}
                Progress::Done(outcome) => {
                    let Member { customer, .. } =
                        self.members.remove(&ticket).expect("it is there");
                    match outcome {
                        Ok(finished) => {
                            metrics.count_answer(&finished.job, customer.arrived, first_token);
                            drop(self.recorder.send((customer, finished)));
                        }
                        Err(failure) => customer.end(Event::Failed(failure)),
                    }
                }
            }
        }
    }
}
