//! Writes a response of `/v1/responses`, whole or as events. The verifier writes it again.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{ID_PREFIX, Session};
use crate::openai::report::{Report, Texts};

const REASONING: usize = 0;
const TEXT: usize = 1;
/// The type of each one's part, by which its events are named.
pub(super) const PARTS: [&str; 2] = ["reasoning_text", "output_text"];

#[derive(Clone, Debug)]
pub struct Writer {
    echo: Arc<str>,
    labels: Value,
    sent: Texts,
    /// The item whose text is being sent.
    open: Option<usize>,
    items_done: usize,
    events: Vec<Value>,
    sequence: u64,
}

impl Writer {
    pub fn new(session: &Session, id: &str, model: &str, created: i64) -> Self {
        let labels = json!({
            "id": id, "object": "response", "created_at": created, "model": model,
            "status": "in_progress", "output": [], "error": null, "incomplete_details": null,
        });
        Self {
            echo: Arc::clone(&session.echo),
            labels,
            sent: Texts::default(),
            open: None,
            items_done: 0,
            events: vec![],
            sequence: 0,
        }
    }

    pub fn whole(&self, report: &Report) -> Value {
        let (input, output) = (report.prompt_tokens, report.completion_tokens);
        let reason =
            (report.finish_reason == "length").then(|| json!({ "reason": "max_output_tokens" }));
        let end = json!({
            "status": status(report), "incomplete_details": reason, "output": self.output(report),
            "usage": {
                "input_tokens": input, "output_tokens": output, "total_tokens": input + output,
                // A cache changes nothing that is proved, so it is not reported.
                "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
                "output_tokens_details": { "reasoning_tokens": report.reasoning_tokens },
            },
            "sworn": report.statement_after(&self.sent),
        });
        merged(self.start(), end)
    }

    /// The response before it has any output.
    fn start(&self) -> Value {
        merged(serde_json::from_str(&self.echo).expect("it was read as JSON"), self.labels.clone())
    }

    pub fn output(&self, report: &Report) -> Value {
        let texts = [REASONING, TEXT].into_iter().filter(|kind| has_item(report, *kind));
        let texts = texts.map(|kind| self.item(kind, Some(&report.texts[kind]), status(report)));
        texts.chain((0..report.calls.len()).map(|index| self.call(report, index))).collect()
    }

    /// Whether each item is of a kind that `output` writes, and has the id that it would give it.
    pub(super) fn could_write(&self, output: &[Value]) -> bool {
        let is_text = |item: &Value, kind: usize| {
            let is_own = |part: &Value| part["type"] == PARTS[kind];
            item["id"] == self.text_id(kind)
                && item["content"].as_array().is_some_and(|parts| parts.iter().all(is_own))
        };
        let mut items = output.iter().peekable();
        items.next_if(|item| item["type"] == "reasoning" && is_text(item, REASONING));
        items.next_if(|item| {
            item["type"] == "message" && item["role"] == "assistant" && is_text(item, TEXT)
        });
        items.enumerate().all(|(index, item)| {
            item["type"] == "function_call" && item["id"] == self.call_id(index)
        })
    }

    pub fn sent(&self) -> &Texts {
        &self.sent
    }

    pub fn opening(&mut self) -> Vec<Value> {
        for name in ["created", "in_progress"] {
            self.emit(name, json!({ "response": self.start() }));
        }
        std::mem::take(&mut self.events)
    }

    pub fn pieces(&mut self, pieces: &Texts) -> Vec<Value> {
        for (kind, piece) in pieces.iter().enumerate().filter(|(_, piece)| !piece.is_empty()) {
            self.begin(kind);
            self.sent[kind] += piece;
            self.emit_text(kind, "delta", json!({ "delta": piece }));
        }
        std::mem::take(&mut self.events)
    }

    pub fn ending(&mut self, report: &Report) -> Vec<Value> {
        self.events = self.pieces(&report.rest(&self.sent).unwrap_or_default());
        if has_item(report, TEXT) {
            self.begin(TEXT);
        }
        if let Some(kind) = self.open {
            self.end(kind, &report.texts[kind], status(report));
        }
        for index in 0..report.calls.len() {
            let call = self.call(report, index);
            let place = json!({ "item_id": call["id"], "output_index": self.items_done });
            let empty = json!({ "arguments": "", "status": "in_progress" });
            self.emit_item("added", merged(call.clone(), empty));
            let (delta, done) =
                (json!({ "delta": call["arguments"] }), json!({ "arguments": call["arguments"] }));
            self.emit("function_call_arguments.delta", merged(place.clone(), delta));
            self.emit("function_call_arguments.done", merged(place, done));
            self.emit_item("done", call);
            self.items_done += 1;
        }
        self.emit(status(report), json!({ "response": self.whole(report) }));
        std::mem::take(&mut self.events)
    }

    /// The event that ends a stream early. Some clients read the error's fields, and some `error`.
    pub fn failure(&self, error: &Value) -> Value {
        merged(
            error.clone(),
            json!({ "type": "error", "sequence_number": self.sequence, "error": error }),
        )
    }

    fn begin(&mut self, kind: usize) {
        match self.open {
            Some(open) if open == kind => return,
            Some(open) => self.end(open, &self.sent[open].clone(), "completed"),
            None => {}
        }
        self.open = Some(kind);
        self.emit_item("added", self.item(kind, None, "in_progress"));
        self.emit_within(kind, "content_part.added", json!({ "part": part(kind, "") }));
    }

    fn end(&mut self, kind: usize, text: &str, status: &str) {
        self.emit_text(kind, "done", json!({ "text": text }));
        self.emit_within(kind, "content_part.done", json!({ "part": part(kind, text) }));
        self.emit_item("done", self.item(kind, Some(text), status));
        (self.open, self.items_done) = (None, self.items_done + 1);
    }

    fn item(&self, kind: usize, text: Option<&str>, status: &str) -> Value {
        let (id, content) =
            (self.text_id(kind), Value::from_iter(text.map(|text| part(kind, text))));
        match kind {
            REASONING => {
                json!({ "type": "reasoning", "id": id, "summary": [], "content": content })
            }
            _ => {
                json!({ "type": "message", "id": id, "role": "assistant", "status": status, "content": content })
            }
        }
    }

    fn call(&self, report: &Report, index: usize) -> Value {
        let (call_id, call) = &report.calls[index];
        json!({
            "type": "function_call", "id": self.call_id(index), "status": "completed",
            "call_id": call_id, "name": call.name, "arguments": call.arguments,
        })
    }

    fn own_id(&self) -> &str {
        self.labels["id"].as_str().and_then(|id| id.strip_prefix(ID_PREFIX)).unwrap_or_default()
    }

    fn call_id(&self, index: usize) -> String {
        format!("fc_{}_{index}", self.own_id())
    }

    fn text_id(&self, kind: usize) -> String {
        format!("{}_{}", ["rs", "msg"][kind], self.own_id())
    }

    fn emit_text(&mut self, kind: usize, step: &str, mut fields: Value) {
        if kind == TEXT {
            fields["logprobs"] = json!([]);
        }
        self.emit_within(kind, &format!("{}.{step}", PARTS[kind]), fields);
    }

    fn emit_within(&mut self, kind: usize, name: &str, fields: Value) {
        let place = json!({ "item_id": self.text_id(kind), "output_index": self.items_done, "content_index": 0 });
        self.emit(name, merged(place, fields));
    }

    fn emit_item(&mut self, step: &str, item: Value) {
        self.emit(
            &format!("output_item.{step}"),
            json!({ "output_index": self.items_done, "item": item }),
        );
    }

    fn emit(&mut self, name: &str, fields: Value) {
        let own = json!({ "type": format!("response.{name}"), "sequence_number": self.sequence });
        self.events.push(merged(fields, own));
        self.sequence += 1;
    }
}

/// A reply with nothing else has an empty text.
fn has_item(report: &Report, kind: usize) -> bool {
    let is_bare = report.calls.is_empty() && report.texts[REASONING].is_empty();
    !report.texts[kind].is_empty() || (kind == TEXT && is_bare)
}

fn status(report: &Report) -> &'static str {
    if report.finish_reason == "length" { "incomplete" } else { "completed" }
}

fn part(kind: usize, text: &str) -> Value {
    match kind {
        REASONING => json!({ "type": PARTS[kind], "text": text }),
        _ => json!({ "type": PARTS[kind], "text": text, "annotations": [], "logprobs": [] }),
    }
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(own), Value::Object(more)) = (&mut object, more) {
        own.extend(more);
    }
    object
}
