//! Times the library's phases, which are its tracing spans.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::{Map, Value};
use tracing::span::Id;
use tracing::{Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

/// Phases that stand in for reading a checkpoint and for writing a key.
pub const FILE_PHASES: [&str; 3] = ["random floats", "write key", "read key"];

/// Each phase's seconds, without those of the phases within it, in order of appearance.
#[derive(Default)]
pub struct Phases(pub Vec<(&'static str, f64)>);

impl Phases {
    pub fn seconds(&self, name: &str) -> f64 {
        self.0.iter().find(|(known, _)| *known == name).map_or(0.0, |(_, seconds)| *seconds)
    }

    fn add(&mut self, name: &'static str, seconds: f64) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += seconds,
            None => self.0.push((name, seconds)),
        }
    }
}

pub struct Timed<T> {
    pub value: T,
    pub seconds: f64,
    pub phases: Phases,
}

pub fn time<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<Timed<T>, E> {
    clock().phases = Phases::default();
    let start = Instant::now();
    let value = work()?;
    let (seconds, phases) = (start.elapsed().as_secs_f64(), std::mem::take(&mut clock().phases));
    Ok(Timed { value, seconds, phases })
}

struct Clock {
    open: Vec<&'static str>,
    last_change: Option<Instant>,
    phases: Phases,
}

impl Clock {
    fn charge(&mut self) {
        let now = Instant::now();
        if let Some((name, since)) = self.open.last().zip(self.last_change.replace(now)) {
            self.phases.add(name, (now - since).as_secs_f64());
        }
    }
}

fn clock() -> MutexGuard<'static, Clock> {
    static CLOCK: Mutex<Clock> =
        Mutex::new(Clock { open: Vec::new(), last_change: None, phases: Phases(Vec::new()) });
    CLOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether many threads enter the span at once. Each then counts for its share of all threads.
pub fn is_parallel(span: &Metadata) -> bool {
    span.fields().field("parallel").is_some()
}

thread_local! {
    static PARALLEL_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub struct Timer;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timer {
    fn on_enter(&self, id: &Id, context: Context<S>) {
        match context.metadata(id) {
            Some(span) if is_parallel(span) => PARALLEL_SINCE.set(Some(Instant::now())),
            Some(span) => {
                let mut clock = clock();
                clock.charge();
                clock.open.push(span.name());
            }
            None => {}
        }
    }

    fn on_exit(&self, id: &Id, context: Context<S>) {
        let Some(span) = context.metadata(id) else { return };
        let parallel = PARALLEL_SINCE.take().map(|since| since.elapsed().as_secs_f64());
        let mut clock = clock();
        if let Some(seconds) = parallel {
            let share = seconds / rayon::current_num_threads() as f64;
            clock.phases.add(span.name(), share);
            if let Some(&enclosing) = clock.open.last() {
                clock.phases.add(enclosing, -share);
            }
        } else if let Some(depth) = clock.open.iter().rposition(|open| *open == span.name()) {
            clock.charge();
            clock.open.remove(depth);
        }
    }
}

pub fn breakdown(seconds: f64, phases: &Phases) -> String {
    let list = |is_counted: bool| {
        let chosen = phases.0.iter().filter(|(name, _)| FILE_PHASES.contains(name) != is_counted);
        let parts: Vec<_> = chosen.map(|(name, seconds)| format!("{name} {seconds:.3}")).collect();
        parts.join(", ")
    };
    match list(false).as_str() {
        "" if phases.0.is_empty() => format!("{seconds:.3} s"),
        "" => format!("{seconds:.3} s ({})", list(true)),
        left_out => format!("{seconds:.3} s ({}; not counted: {left_out})", list(true)),
    }
}

pub fn by_name(phases: &Phases) -> Map<String, Value> {
    phases.0.iter().map(|&(name, seconds)| (name.into(), seconds.into())).collect()
}
