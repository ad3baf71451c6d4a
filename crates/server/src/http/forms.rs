//! A request's answers as the JSON of its route, whole or as server-sent events.

use axum::response::sse;
use serde_json::Value;
use sworn::internal::Reader;
use sworn::openai::report::{Report, Texts};
use sworn::openai::responses::Writer;

use super::chunks::Chunks;
use crate::order::Event;

pub enum Form {
    Choices(Chunks),
    Items(Writer),
}

impl Form {
    pub fn whole(&mut self, reports: &[Report]) -> Value {
        match self {
            Self::Choices(chunks) => chunks.whole(reports),
            Self::Items(writer) => writer.whole(&reports[0]),
        }
    }
}

pub struct Stream {
    form: Form,
    /// For each choice, how it is read and its text so far.
    replies: Vec<(Reader, String)>,
}

impl Stream {
    pub fn new(form: Form, readers: Vec<Reader>) -> Self {
        Self { form, replies: readers.into_iter().map(|reader| (reader, String::new())).collect() }
    }

    pub fn opening(&mut self) -> Vec<sse::Event> {
        frames(match &mut self.form {
            Form::Choices(chunks) => chunks.opening(),
            Form::Items(writer) => writer.opening(),
        })
    }

    pub fn render(&mut self, index: usize, event: Event) -> Vec<sse::Event> {
        let (reader, reply) = &mut self.replies[index];
        let mut settled = |text: String, sent: &Texts| {
            *reply += &text;
            let settled = reader.settled(reply);
            [0, 1].map(|part| settled[part][sent[part].len()..].to_owned())
        };
        let mut all = frames(match (&mut self.form, event) {
            (Form::Choices(chunks), Event::Text(text)) => {
                chunks.pieces(index, &settled(text, chunks.sent(index)))
            }
            (Form::Choices(chunks), Event::Done(answer)) => chunks.ending(index, &answer.report),
            (Form::Choices(_), Event::Failed(failure)) => vec![failure.to_json()],
            (Form::Items(writer), Event::Text(text)) => {
                writer.pieces(&settled(text, writer.sent()))
            }
            (Form::Items(writer), Event::Done(answer)) => writer.ending(&answer.report),
            (Form::Items(writer), Event::Failed(failure)) => {
                vec![writer.failure(&failure.to_json()["error"])]
            }
        });
        if matches!(&self.form, Form::Choices(chunks) if chunks.is_done()) {
            all.push(sse::Event::default().data("[DONE]"));
        }
        all
    }
}

/// An event that has a type is named by it.
fn frames(values: Vec<Value>) -> Vec<sse::Event> {
    let frame = |value: Value| {
        let named =
            value["type"].as_str().into_iter().fold(sse::Event::default(), sse::Event::event);
        named.data(value.to_string())
    };
    values.into_iter().map(frame).collect()
}
