//! A response of `/v1/responses`, as hostile input. It must be just what an honest server writes,
//! which is free only in its labels and in where it cuts a text into pieces.

use std::collections::VecDeque;

use serde_json::Value;

use super::writer::PARTS;
use super::{ID_PREFIX, Session, Turn, Writer};
use crate::openai::claims::{compare, parse, rejected};
use crate::openai::events;
use crate::openai::proven::Proven;
use crate::openai::report::Texts;
use crate::{Error, Result};

const ID_DIGITS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Received {
    /// The whole response, which a stream has in its last event.
    pub last: Value,
    stream: Option<String>,
}

impl Received {
    pub fn whole(last: Value) -> Self {
        Self { last, stream: None }
    }

    pub fn stream(text: &str) -> Result<Self> {
        let mut last = Value::Null;
        each_event(text, |event| {
            last = event;
            Ok(())
        })?;
        if last["type"] != "response.completed" && last["type"] != "response.incomplete" {
            return Err(Error::Response(
                "the stream ends before its last event, so it was cut off".into(),
            ));
        }
        Ok(Self { last: last["response"].take(), stream: Some(text.into()) })
    }

    /// A later request names items by it, so in any other form two responses could share items' ids.
    pub fn id(&self) -> Result<&str> {
        let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let id = self.last["id"].as_str().unwrap_or_default();
        match id.strip_prefix(ID_PREFIX) {
            Some(own) if own.len() == ID_DIGITS && own.bytes().all(is_digit) => Ok(id),
            _ => Err(rejected(format_args!(
                "a response's `id` is not `{ID_PREFIX}` and {ID_DIGITS} hex digits"
            ))),
        }
    }

    /// What it adds to a later request's chat. A server wrote it, so it speaks only as the assistant.
    pub fn turn(&self, session: Session) -> Result<Turn> {
        let (writer, output) = (Writer::new(&session, self.id()?, "", 0), &self.last["output"]);
        if !output.as_array().is_some_and(|items| writer.could_write(items)) {
            return Err(rejected(
                "an earlier response's `output` is not just its own reasoning, text and calls",
            ));
        }
        Ok(session.turn(output))
    }

    /// Whether its pieces were replaced.
    pub(in crate::openai) fn check(&self, proven: &Proven) -> Result<bool> {
        let missing =
            || Error::Response("it repeats parts of its request, so give that too".into());
        let session = proven.body.and_then(|body| body.session.as_ref()).ok_or_else(missing)?;
        let (Some(model), Some(created)) =
            (self.last["model"].as_str(), self.last["created_at"].as_f64())
        else {
            return Err(rejected("it lacks its `model` or `created_at`"));
        };
        let mut writer = Writer::new(session, self.id()?, model, created as i64);
        let Some(stream) = &self.stream else {
            return compare(&self.last, &writer.whole(&proven.report), "").map(|()| false);
        };

        // 1. The pieces add up to the proven reasoning, and then to the proven text.
        let (mut all, mut sent) = (Vec::new(), Texts::default());
        each_event(stream, |event| {
            let own = pieces(&event);
            if !own[0].is_empty() && !sent[1].is_empty() {
                return Err(rejected("its reasoning goes on after its text"));
            }
            sent.iter_mut().zip(&own).for_each(|(text, piece)| *text += piece);
            all.extend((own != Texts::default()).then_some(own));
            Ok(())
        })?;
        let is_replaced = sent != proven.report.texts;
        if is_replaced && !proven.voids(&sent) {
            return Err(rejected("the proven text is not its text"));
        }

        // 2. Each event is the one that is written for those pieces.
        let mut steps = all.iter().map(Some).chain([None]);
        let (mut due, mut number) = (VecDeque::from(writer.opening()), 0);
        each_event(stream, |event| {
            if due.is_empty()
                && let Some(step) = steps.next()
            {
                due.extend(match step {
                    Some(pieces) => writer.pieces(pieces),
                    None => writer.ending(&proven.report),
                });
            }
            number += 1;
            let written =
                due.pop_front().ok_or_else(|| rejected("it goes on after its last event"))?;
            compare(&event, &written, &format!("events[{}]", number - 1))
        })?;
        Ok(is_replaced)
    }
}

fn each_event(stream: &str, mut on_event: impl FnMut(Value) -> Result<()>) -> Result<()> {
    events::read_named(stream, |name, data| {
        let event = parse(data, true)?;
        if event["type"] != name {
            return Err(rejected("the name of one of its events is not its `type`"));
        }
        on_event(event)
    })
}

/// What an event adds to the reasoning and to the text.
fn pieces(event: &Value) -> Texts {
    let is_delta = |part| event["type"] == format!("response.{part}.delta");
    PARTS.map(|part| event["delta"].as_str().filter(|_| is_delta(part)).unwrap_or_default().into())
}
