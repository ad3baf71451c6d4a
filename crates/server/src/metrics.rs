//! What the server has done since it started, for Prometheus.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use prometheus::core::Collector;
use prometheus::{
    Counter, Gauge, Histogram, HistogramOpts, IntCounter, IntCounterVec, Opts, Registry,
    TextEncoder, exponential_buckets,
};

use crate::job::Job;
use crate::store::Backlog;

pub struct Metrics {
    registry: Registry,
    responses: IntCounterVec,
    answers: IntCounter,
    prompt_tokens: IntCounter,
    pub cached_tokens: IntCounter,
    completion_tokens: IntCounter,
    pub cancelled: IntCounter,
    pub generate_seconds: Counter,
    proofs: IntCounter,
    pub failed_proofs: IntCounter,
    pub damaged_proofs: IntCounter,
    pub prove_seconds: Counter,
    first_token: Histogram,
    token: Histogram,
    time_to_proof: Histogram,
    longest_pause: Gauge,
    queue: Gauge,
    answering: Gauge,
    asked: Gauge,
    oldest_asked: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let registry = Registry::new_custom(Some("sworn".into()), None).expect("it is a prefix");
        let count = |name, help| add(&registry, IntCounter::new(name, help));
        let seconds = |name, help| add(&registry, Counter::new(name, help));
        let gauge = |name, help| add(&registry, Gauge::new(name, help));
        let histogram = |name, help, least| {
            let options = |buckets| HistogramOpts::new(name, help).buckets(buckets);
            add(
                &registry,
                exponential_buckets(least, 2.0, 16).map(options).and_then(Histogram::with_opts),
            )
        };
        let responses = Opts::new("responses_total", "HTTP responses.");
        Self {
            responses: add(&registry, IntCounterVec::new(responses, &["status"])),
            answers: count("answers_total", "Answers that were generated."),
            prompt_tokens: count("prompt_tokens_total", "Their prompts' tokens."),
            cached_tokens: count(
                "cached_tokens_total",
                "Prompts' tokens that an earlier turn had cached.",
            ),
            completion_tokens: count("completion_tokens_total", "Their generated tokens."),
            cancelled: count("cancelled_total", "Answers that were stopped as their client left."),
            generate_seconds: seconds("generate_seconds_total", "The device's time on answers."),
            proofs: count("proofs_total", "Proofs that were made and verified."),
            failed_proofs: count("failed_proofs_total", "Jobs that were set aside."),
            damaged_proofs: count("damaged_proofs_total", "Proofs that failed their checksum."),
            prove_seconds: seconds("prove_seconds_total", "Time spent proving and verifying."),
            first_token: histogram(
                "first_token_seconds",
                "From a request to its first token.",
                0.01,
            ),
            token: histogram("token_seconds", "An answer's mean time for a later token.", 0.001),
            time_to_proof: histogram("proof_seconds", "From an answer to its proof.", 0.25),
            longest_pause: gauge(
                "longest_pause_seconds",
                "The most time between two steps of answers.",
            ),
            queue: gauge("queue", "Requests that are admitted and not yet proved."),
            answering: gauge("answering", "Requests that are admitted and not yet answered."),
            asked: gauge("asked_proofs", "Proofs that are asked for and not yet made."),
            oldest_asked: gauge("oldest_asked_seconds", "How long the first of those has waited."),
            registry,
        }
    }

    pub fn count_response(&self, status: StatusCode) {
        self.responses.with_label_values(&[status.as_str()]).inc();
    }

    pub fn count_answer(&self, job: &Job, arrived: Instant, first_token: Instant) {
        let tokens = job.completion_ids.len();
        self.answers.inc();
        self.prompt_tokens.inc_by(job.prompt_ids.len() as u64);
        self.completion_tokens.inc_by(tokens as u64);
        self.first_token.observe((first_token - arrived).as_secs_f64());
        if tokens > 1 {
            self.token.observe(first_token.elapsed().as_secs_f64() / (tokens - 1) as f64);
        }
    }

    /// Only the device's thread calls this.
    pub fn count_pause(&self, pause: Duration) {
        self.longest_pause.set(self.longest_pause.get().max(pause.as_secs_f64()));
    }

    pub fn count_proof(&self, answered: Option<Instant>) {
        self.proofs.inc();
        answered.inspect(|answered| self.time_to_proof.observe(answered.elapsed().as_secs_f64()));
    }

    /// With no backlog, as when the store has failed, its gauges stay as they were.
    pub fn render(&self, answering: usize, backlog: Option<Backlog>) -> String {
        self.answering.set(answering as f64);
        if let Some(Backlog { unproved, asked, longest_wait }) = backlog {
            self.queue.set(answering as f64 + unproved as f64);
            self.asked.set(asked as f64);
            self.oldest_asked.set(longest_wait.as_secs_f64());
        }
        TextEncoder::new().encode_to_string(&self.registry.gather()).expect("each has a value")
    }
}

fn add<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("the name is well formed");
    registry.register(Box::new(metric.clone())).expect("the name is new");
    metric
}
