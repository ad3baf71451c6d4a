//! An answer as OpenAI's JSON, whole or as server-sent events.

use axum::http::header;
use axum::response::{IntoResponse, Response, sse};
use serde_json::{Value, json};
use sworn::openai::Endpoint;

use crate::engine::Finished;
use crate::scheduler::Event;

pub fn json(value: &Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}

/// What each part of one response repeats.
pub struct Envelope {
    pub endpoint: Endpoint,
    pub id: String,
    pub model: String,
    pub created: i64,
}

impl Envelope {
    pub fn whole(&self, answer: &Finished) -> Value {
        let text = &answer.reply;
        let choice = self.choice("message", json!({ "role": "assistant", "content": text }));
        let mut whole = self.around("chat.completion", choice, Some(answer));
        whole["usage"] = answer.usage.clone();
        whole
    }

    fn choice(&self, field: &str, mut message: Value) -> Value {
        match self.endpoint {
            Endpoint::Chat => json!({ "index": 0, "logprobs": null, field: message }),
            _ => json!({ "index": 0, "logprobs": null, "text": message["content"].take() }),
        }
    }

    fn around(&self, chat_object: &str, mut choice: Value, finished: Option<&Finished>) -> Value {
        let Self { endpoint, id, model, created } = self;
        let object = if *endpoint == Endpoint::Chat { chat_object } else { "text_completion" };
        choice["finish_reason"] = json!(finished.map(|answer| answer.finish_reason));
        let mut all = json!({
            "id": id, "object": object, "created": created, "model": model, "choices": [choice],
        });
        if let Some(answer) = finished {
            all["sworn"] = answer.statement.clone();
        }
        all
    }
}

pub struct Chunks {
    envelope: Envelope,
    wants_usage: bool,
    sent: String,
}

impl Chunks {
    pub fn new(envelope: Envelope, wants_usage: bool) -> Self {
        Self { envelope, wants_usage, sent: String::new() }
    }

    /// It has the role and no text, as OpenAI's has. Some clients skip the first event of a stream
    /// that starts with a byte-order mark, so only then does a saved stream verify with one.
    pub fn opening(&self) -> sse::Event {
        frame(&self.around(json!({ "role": "assistant", "content": "" }), None))
    }

    pub fn render(&mut self, event: Event) -> Vec<sse::Event> {
        match event {
            Event::Text(text) => vec![frame(&self.chunk(&text, None))],
            Event::Done(answer) => self.ending(&answer),
            Event::Failed(failure) => vec![frame(&failure.to_json())],
        }
    }

    fn ending(&mut self, answer: &Finished) -> Vec<sse::Event> {
        let reply = answer.reply.as_str();
        let rest = reply.strip_prefix(&self.sent);
        let mut frames = vec![frame(&self.chunk(rest.unwrap_or_default(), None))];
        let mut last = self.chunk("", Some(answer));
        // A tokenizer with byte tokens voids a whole run of them if a later one is not UTF-8.
        if rest.is_none() {
            last["sworn"]["text"] = reply.into();
        }
        frames.push(frame(&last));
        if self.wants_usage {
            last["choices"] = json!([]);
            last["usage"] = answer.usage.clone();
            frames.push(frame(&last));
        }
        frames.push(sse::Event::default().data("[DONE]"));
        frames
    }

    fn chunk(&mut self, text: &str, finished: Option<&Finished>) -> Value {
        self.sent += text;
        self.around(json!({ "content": text }), finished)
    }

    fn around(&self, delta: Value, finished: Option<&Finished>) -> Value {
        let choice = self.envelope.choice("delta", delta);
        self.envelope.around("chat.completion.chunk", choice, finished)
    }
}

fn frame(value: &Value) -> sse::Event {
    sse::Event::default().data(value.to_string())
}
