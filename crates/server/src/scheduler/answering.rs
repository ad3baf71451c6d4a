//! The device's time on answers, before a proof and within one.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::batch::Batch;
use crate::engine::Engine;
use crate::order::Order;
use crate::workshop::Workshop;

/// A proof runs for so long, and on to its next message, before the answers get their share.
const SLICE: Duration = Duration::from_millis(200);

pub struct Answering<E: Engine> {
    pub engine: E,
    pub batch: Batch,
    workshop: Arc<Workshop>,
    orders: Receiver<Order<E::Request>>,
    share: u32,
    /// The time that answers get before a proof goes on.
    pub owed: Duration,
    pub last_step: Option<Instant>,
    /// Whether any request went on after that step.
    is_awaited: bool,
    /// When a proof last got the device.
    pub slice_start: Instant,
}

impl<E: Engine> Answering<E> {
    pub fn new(
        engine: E,
        batch: Batch,
        workshop: Arc<Workshop>,
        orders: Receiver<Order<E::Request>>,
        share: u32,
    ) -> Self {
        let (slice_start, owed) = (engine.now(), Duration::ZERO);
        Self {
            engine,
            batch,
            workshop,
            orders,
            share,
            owed,
            last_step: None,
            is_awaited: false,
            slice_start,
        }
    }

    /// One step, and whether there was any request for it.
    pub fn step(&mut self) -> bool {
        let (metrics, start) = (&self.workshop.metrics, self.engine.now());
        for order in self.orders.try_iter().collect::<Vec<_>>() {
            self.batch.admit(&mut self.engine, order);
        }
        self.batch.cancel(&mut self.engine, metrics);
        if self.batch.is_empty() {
            (self.owed, self.is_awaited) = (Duration::ZERO, false);
            return false;
        }
        self.batch.step(&mut self.engine, metrics);
        let end = self.engine.now();
        metrics.generate_seconds.inc_by((end - start).as_secs_f64());
        self.last_step.filter(|_| self.is_awaited).inspect(|last| metrics.count_pause(end - *last));
        (self.owed, self.last_step) = (self.owed.saturating_sub(end - start), Some(end));
        self.is_awaited = !self.batch.is_empty();
        true
    }

    /// Wherever a proof can pause.
    pub fn interleave(&mut self) {
        if self.engine.now() - self.slice_start >= SLICE && self.engine.can_step() {
            self.end_slice();
            while self.step() && !self.owed.is_zero() {}
            self.slice_start = self.engine.now();
        }
    }

    pub fn end_slice(&mut self) {
        let time = self.engine.now() - self.slice_start;
        self.workshop.metrics.prove_seconds.inc_by(time.as_secs_f64());
        self.owed += time * (100 - self.share) / self.share;
    }
}
