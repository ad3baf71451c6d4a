//! The choices of a completion or a chat as OpenAI's JSON, whole or in chunks.

use serde_json::{Value, json};
use sworn::openai::report::{self, Report, Texts};
use sworn::openai::{Endpoint, RequestBody};

const CHUNK: &str = "chat.completion.chunk";

pub struct Chunks {
    is_chat: bool,
    id: String,
    model: String,
    created: i64,
    draws: usize,
    wants_usage: bool,
    /// For each choice.
    sent: Vec<Texts>,
    unfinished: usize,
    /// Of the prompts and of the completions, so far.
    tokens: [u64; 2],
}

impl Chunks {
    pub fn new(body: &RequestBody, id: &str, model: &str, created: i64) -> Self {
        Self {
            is_chat: body.endpoint == Endpoint::Chat,
            id: id.into(),
            model: model.into(),
            created,
            draws: body.draws,
            wants_usage: body.wants_usage,
            sent: vec![Texts::default(); body.choices()],
            unfinished: body.choices(),
            tokens: [0; 2],
        }
    }

    pub fn whole(&mut self, reports: &[Report]) -> Value {
        let mut whole = self.around("chat.completion", vec![]);
        for (index, report) in reports.iter().enumerate() {
            let mut message = message(&report.texts);
            message["role"] = "assistant".into();
            if !report.calls.is_empty() {
                message["content"] =
                    Some(&report.texts[1]).filter(|text| !text.is_empty()).cloned().into();
                message["tool_calls"] = (0..report.calls.len()).map(|at| report.call(at)).collect();
            }
            self.finish(&mut whole, self.choice(index, "message", message), index, report);
        }
        whole["usage"] = self.usage();
        whole
    }

    /// Each has the role and no text, as OpenAI's has. Some clients skip the first event of a stream
    /// that starts with a byte-order mark, so only then does a saved stream verify with one.
    pub fn opening(&self) -> Vec<Value> {
        let role = |index| self.chunk(index, json!({ "role": "assistant", "content": "" }));
        (0..self.sent.len()).map(role).collect()
    }

    pub fn sent(&self, index: usize) -> &Texts {
        &self.sent[index]
    }

    pub fn pieces(&mut self, index: usize, pieces: &Texts) -> Vec<Value> {
        self.sent[index].iter_mut().zip(pieces).for_each(|(sent, piece)| *sent += piece);
        Vec::from_iter((*pieces != Texts::default()).then(|| self.chunk(index, message(pieces))))
    }

    pub fn ending(&mut self, index: usize, report: &Report) -> Vec<Value> {
        let mut chunks = self.pieces(index, &report.rest(&self.sent[index]).unwrap_or_default());
        chunks.extend((0..report.calls.len()).map(|at| {
            let mut call = report.call(at);
            call["index"] = at.into();
            self.chunk(index, json!({ "tool_calls": [call] }))
        }));
        let mut last = self.around(CHUNK, vec![]);
        self.finish(
            &mut last,
            self.choice(index, "delta", json!({ "content": "" })),
            index,
            report,
        );
        chunks.push(last.clone());
        if self.is_done() && self.wants_usage {
            (last["choices"], last["usage"]) = (json!([]), self.usage());
            chunks.push(last);
        }
        chunks
    }

    pub fn is_done(&self) -> bool {
        self.unfinished == 0
    }

    /// Adds a choice's end to a response or a chunk.
    fn finish(&mut self, all: &mut Value, mut choice: Value, index: usize, report: &Report) {
        choice["finish_reason"] = report.finish_reason.into();
        choice["logprobs"] = report.logprobs.clone();
        let statement = report.statement_after(&self.sent[index]);
        match self.sent.len() {
            1 => all["sworn"] = statement,
            _ => choice["sworn"] = report::among_several(statement, report, &self.id, index),
        }
        all["choices"].as_array_mut().expect("it is a list").push(choice);
        self.unfinished -= 1;
        self.tokens[0] +=
            if index.is_multiple_of(self.draws) { report.prompt_tokens as u64 } else { 0 };
        self.tokens[1] += report.completion_tokens as u64;
    }

    fn usage(&self) -> Value {
        report::usage(self.tokens[0], self.tokens[1])
    }

    fn chunk(&self, index: usize, delta: Value) -> Value {
        self.around(CHUNK, vec![self.choice(index, "delta", delta)])
    }

    fn choice(&self, index: usize, field: &str, mut message: Value) -> Value {
        let (field, value) =
            if self.is_chat { (field, message) } else { ("text", message["content"].take()) };
        json!({ "index": index, "logprobs": null, "finish_reason": null, field: value })
    }

    fn around(&self, chat_object: &str, choices: Vec<Value>) -> Value {
        let Self { id, model, created, .. } = self;
        let object = if self.is_chat { chat_object } else { "text_completion" };
        json!({ "id": id, "object": object, "created": created, "model": model, "choices": choices })
    }
}

fn message([reasoning, text]: &Texts) -> Value {
    let mut message = json!({ "content": text });
    if !reasoning.is_empty() {
        message["reasoning_content"] = reasoning.as_str().into();
    }
    message
}
