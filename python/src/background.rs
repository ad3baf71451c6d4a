//! Runs work off Python's thread, which meanwhile frees the GIL and listens for Ctrl-C.
//!
//! Each call has threads of its own. So a forked process can make calls too, and the CUDA context
//! that is current on Python's thread stays the one that PyTorch chose.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::prelude::*;
use sworn::internal::Interrupt;
use tracing::Subscriber;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::layer::{Context, SubscriberExt};

use crate::errors::{Failure, Result};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// As on the command line's main thread.
const STACK_BYTES: usize = 8 << 20;

enum Event<T> {
    Text(String),
    Note(String),
    Done(std::thread::Result<Result<T>>),
}

/// Hands on the notes that the command would print.
struct Notes<T>(mpsc::Sender<Event<T>>);

impl<S: Subscriber, T: Send + 'static> Layer<S> for Notes<T> {
    fn on_event(&self, event: &tracing::Event, _: Context<S>) {
        if let Some(note) = sworn_cli::note_of(event) {
            drop(self.0.send(Event::Note(note)));
        }
    }
}

/// No number of threads means all cores.
pub fn run<T: Send + 'static>(
    py: Python,
    threads: Option<usize>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    run_with_text(py, threads, None, |_| work())
}

/// `on_text` is called on this thread with each text that the work reports.
pub fn run_with_text<T: Send + 'static>(
    py: Python,
    threads: Option<usize>,
    on_text: Option<&Bound<PyAny>>,
    work: impl FnOnce(&dyn Fn(&str)) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let builder = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES);
    let pool = builder.num_threads(threads.unwrap_or(0)).build().map_err(Failure::Threads)?;
    let ((events, mut inbox), interrupt) = (mpsc::channel(), Interrupt::default());
    let watched = interrupt.clone();
    pool.spawn(move || {
        watched.watch();
        let notes =
            tracing_subscriber::registry().with(LevelFilter::WARN).with(Notes(events.clone()));
        let _notes = tracing::subscriber::set_default(notes);
        // Nobody listens after an interrupt.
        let send = |event| drop(events.send(event));
        let report = |text: &str| send(Event::Text(text.into()));
        send(Event::Done(catch_unwind(AssertUnwindSafe(|| work(&report)))));
    });

    let mut wait = || loop {
        let inbox = &mut inbox;
        match (py.detach(move || inbox.recv_timeout(SIGNAL_INTERVAL)), on_text) {
            (Ok(Event::Done(outcome)), _) => {
                return Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))?);
            }
            (Ok(Event::Note(note)), _) => {
                let logger = py.import("logging")?.call_method1("getLogger", ("sworn",))?;
                logger.call_method1("warning", (note,))?;
            }
            (Ok(Event::Text(text)), Some(on_text)) => drop(on_text.call1((text,))?),
            (Ok(Event::Text(_)) | Err(RecvTimeoutError::Timeout), _) => {}
            (Err(RecvTimeoutError::Disconnected), _) => unreachable!("the work reports its end"),
        }
        py.check_signals()?;
    };
    // The work is not waited for: it may be stuck in a download.
    wait().inspect_err(|_| interrupt.raise())
}
