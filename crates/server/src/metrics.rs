//! Counters since the process started, in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::StatusCode;
use sworn::Answer;

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    responses: BTreeMap<u16, u64>,
    answers: f64,
    prompt_tokens: f64,
    completion_tokens: f64,
    generate_seconds: f64,
    proofs: f64,
    failed_proofs: f64,
    prove_seconds: f64,
}

impl Metrics {
    pub fn count_response(&self, status: StatusCode) {
        *self.counts().responses.entry(status.as_u16()).or_default() += 1;
    }

    pub fn count_answer(&self, answer: &Answer, time: Duration) {
        let mut counts = self.counts();
        counts.answers += 1.0;
        counts.prompt_tokens += answer.prompt_ids().len() as f64;
        counts.completion_tokens += answer.completion_ids().len() as f64;
        counts.generate_seconds += time.as_secs_f64();
    }

    pub fn count_proof(&self, time: Duration) {
        let mut counts = self.counts();
        counts.proofs += 1.0;
        counts.prove_seconds += time.as_secs_f64();
    }

    pub fn count_failed_proof(&self) {
        self.counts().failed_proofs += 1.0;
    }

    /// Times are in whole seconds, since a request's exact time follows its activations.
    pub fn render(&self, queued: usize) -> String {
        let counts = self.counts();
        let mut text = heading("responses_total", "HTTP responses.");
        for (status, count) in &counts.responses {
            text += &format!("sworn_responses_total{{status=\"{status}\"}} {count}\n");
        }
        for (name, help, value) in [
            ("queue", "Requests that are admitted and not yet proved.", queued as f64),
            ("answers_total", "Answers that were generated.", counts.answers),
            ("prompt_tokens_total", "Their prompts' tokens.", counts.prompt_tokens),
            ("completion_tokens_total", "Their generated tokens.", counts.completion_tokens),
            (
                "generate_seconds_total",
                "Time spent generating them.",
                counts.generate_seconds.floor(),
            ),
            ("proofs_total", "Proofs that were made and verified.", counts.proofs),
            (
                "prove_seconds_total",
                "Time spent making and verifying them.",
                counts.prove_seconds.floor(),
            ),
            ("failed_proofs_total", "Answers that were given up.", counts.failed_proofs),
        ] {
            text += &format!("{}sworn_{name} {value}\n", heading(name, help));
        }
        text
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn heading(name: &str, help: &str) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    format!("# HELP sworn_{name} {help}\n# TYPE sworn_{name} {kind}\n")
}
