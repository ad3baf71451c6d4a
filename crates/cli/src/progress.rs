//! Standard error: notes, and on a terminal a line that shows what is being done.

use std::fmt::Debug;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tracing::field::{Field, Visit};
use tracing::span::Id;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::{escape, phases};

static IS_OFF: AtomicBool = AtomicBool::new(false);

/// Leaves the terminal to text that streams to it.
pub fn turn_off() {
    IS_OFF.store(true, Ordering::Relaxed);
}

/// One line, whatever the message quotes.
pub fn note(message: &str) {
    let line = escape::visible(message, &[]) + "\n";
    // There is nowhere left to report that this failed.
    let _ = aside(|| io::stderr().write_all(line.as_bytes()));
}

/// Prints without tearing the progress line.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    match task().as_ref() {
        Some(task) => task.bar.suspend(print),
        None => print(),
    }
}

/// The outermost open span.
struct Task {
    span: Id,
    bar: ProgressBar,
}

fn task() -> MutexGuard<'static, Option<Task>> {
    static TASK: Mutex<Option<Task>> = Mutex::new(None);
    TASK.lock().unwrap_or_else(PoisonError::into_inner)
}

fn style(middle: &str) -> ProgressStyle {
    let template = format!("{{spinner}} {{prefix}} {middle}{{elapsed}} {{msg}}");
    ProgressStyle::with_template(&template).expect("the template is valid")
}

pub struct Display;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Display {
    fn on_enter(&self, id: &Id, context: Context<S>) {
        let Some(span) = context.metadata(id).filter(|span| !phases::is_parallel(span)) else {
            return;
        };
        match &mut *task() {
            Some(task) => task.bar.set_message(span.name()),
            None if IS_OFF.load(Ordering::Relaxed) || !io::stderr().is_terminal() => {}
            idle => {
                let bar = ProgressBar::no_length().with_style(style("")).with_prefix(span.name());
                bar.enable_steady_tick(Duration::from_millis(100));
                *idle = Some(Task { span: id.clone(), bar });
            }
        }
    }

    fn on_exit(&self, id: &Id, _: Context<S>) {
        if let Some(finished) = task().take_if(|task| task.span == *id) {
            finished.bar.finish_and_clear();
        }
    }

    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        if let Some(message) = fields.message {
            note(&message);
        }
        if let (Some(Task { bar, .. }), Some(done), Some(total)) =
            (&*task(), fields.done, fields.total)
        {
            if bar.length().is_none() {
                bar.set_style(style("{bar:30} {percent}% "));
            }
            bar.set_length(total);
            bar.set_position(done);
        }
    }
}

/// What the command would print for it.
pub fn note_of(event: &Event) -> Option<String> {
    let mut fields = Fields::default();
    event.record(&mut fields);
    fields.message.map(|message| escape::visible(&message, &[]))
}

#[derive(Default)]
struct Fields {
    message: Option<String>,
    done: Option<u64>,
    total: Option<u64>,
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "done" => self.done = Some(value),
            "total" => self.total = Some(value),
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if field.name() == "message" {
            self.message = Some(format!("{value:?}"));
        }
    }
}
