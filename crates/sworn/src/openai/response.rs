//! Reads a response as hostile input, and compares all that it says with a proven answer.
//!
//! Each field is compared, or is a label that says nothing of the answer (`id`, `created`, a
//! model's name), or is rejected.

use std::fmt::Display;
use std::path::Path;

use serde_json::{Value, json};

use super::json::{self, BYTE_ORDER_MARK, Object};
use super::{Endpoint, events, excerpt, notice, report};
use crate::difference::between_texts;
use crate::{Answer, Commitment, Error, ModelId, Rejection, Result, stream};

/// What a server sent back: one JSON object, or a stream's events. None of it has been verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResponseBody {
    is_streamed: bool,
    text: String,
    finish_reason: Option<Value>,
    /// The fields beside `choices`. Those that a stream repeats must be the same each time.
    envelope: Object,
}

impl ResponseBody {
    /// Room for an event for each token of the longest context.
    const MAX_BYTES: usize = 128 << 20;

    /// Reads a file that holds the body as it was received.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&sworn_files::read(path.as_ref(), "response", Self::MAX_BYTES as u64)?)
    }

    /// Takes the body as it was received. One that no proof could establish is rejected here.
    pub fn from_bytes(body: &[u8]) -> Result<Self> {
        Error::check_size("response", body, Self::MAX_BYTES)?;
        let text = json::text(body).map_err(|problem| Error::Response(problem.into()))?;
        let is_streamed = events::is_stream(text);
        let mut response =
            Self { is_streamed, text: String::new(), finish_reason: None, envelope: Object::new() };
        if !is_streamed {
            return response.add(text).map(|()| response);
        }
        let mut is_marked = body.starts_with(BYTE_ORDER_MARK.as_bytes());
        events::read(text, |data| {
            response.add(data)?;
            if std::mem::take(&mut is_marked) && !response.text.is_empty() {
                let problem = "it starts with a byte-order mark, for which some clients skip the \
                               first event's text; if your editor added the mark, remove it";
                return Err(Error::Response(problem.into()));
            }
            Ok(())
        })?;
        Ok(response)
    }

    /// Takes in the whole response, or the next chunk of a stream.
    fn add(&mut self, part: &str) -> Result<()> {
        let part =
            json::parse(part).map_err(|cause| match cause.is_data() || self.is_streamed {
                true => rejected(format_args!("its JSON is refused: {cause}")),
                false => {
                    Error::Response(format!("it is neither JSON nor a stream's events: {cause}"))
                }
            })?;
        notice::refuse_value(&part, "response")?;
        if part.get("choices").is_none() {
            return Err(Error::Response("it has no `choices`, so it is no completion".into()));
        }

        let mut part = Fields::of(part, "")?;
        let choices = part.take("choices");
        for name in ["id", "object", "created", "model", "usage", "sworn"] {
            let value = part.take(name);
            // A client may go by `object` to find a chunk's text, so none may lack it.
            if value.is_null() && name != "object" {
                continue;
            }
            if *self.envelope.entry(name).or_insert_with(|| value.clone()) != value {
                return Err(rejected(format_args!("its events differ in `{name}`")));
            }
        }
        part.finish()?;
        let endpoint = self.endpoint()?;
        match choices {
            Value::Array(none) if none.is_empty() && self.is_streamed => Ok(()),
            Value::Array(mut one) if one.len() == 1 => self.add_choice(one.remove(0), endpoint),
            _ => Err(rejected("its `choices` is not a list of one, and a proof is of one choice")),
        }
    }

    fn add_choice(&mut self, choice: Value, endpoint: Endpoint) -> Result<()> {
        let mut choice = Fields::of(choice, "choices[0].")?;
        if choice.take("index") != 0 {
            return Err(rejected("its choice's `index` is not 0"));
        }
        if self.finish_reason.is_some() {
            return Err(rejected("its choice goes on after its `finish_reason`"));
        }
        self.finish_reason = Some(choice.take("finish_reason")).filter(|reason| !reason.is_null());
        let text = match (endpoint, self.is_streamed) {
            (Endpoint::Completion, _) => choice.take("text"),
            (Endpoint::Chat, false) => content(choice.take("message"), "choices[0].message.")?,
            (Endpoint::Chat, true) => content(choice.take("delta"), "choices[0].delta.")?,
        };
        match text {
            Value::String(text) => self.text += &text,
            Value::Null => {}
            _ => return Err(rejected("its text is not a string")),
        }
        choice.finish()
    }

    fn field(&self, name: &str) -> &Value {
        self.envelope.get(name).unwrap_or(&Value::Null)
    }

    fn endpoint(&self) -> Result<Endpoint> {
        match (self.field("object").as_str(), self.is_streamed) {
            (Some("text_completion"), _) => Ok(Endpoint::Completion),
            (Some("chat.completion"), false) | (Some("chat.completion.chunk"), true) => {
                Ok(Endpoint::Chat)
            }
            _ => Err(rejected("its `object` is not that of a completion in this form")),
        }
    }

    /// `asked` is the request's endpoint, if that is known.
    pub(crate) fn check(
        &self,
        commitment: &Commitment,
        answer: &Answer,
        asked: Option<Endpoint>,
    ) -> Result<()> {
        let endpoint = self.endpoint()?;
        if asked.is_some_and(|asked| asked != endpoint) {
            return Err(rejected("it is of another route than the request"));
        }
        let model_id = self.field("model").as_str().and_then(|name| name.parse::<ModelId>().ok());
        if model_id.is_some_and(|id| id != answer.model_id()) {
            return Err(rejected("its `model` is the id of another model"));
        }
        self.check_text(commitment, answer)?;
        let reason = report::finish_reason(answer);
        if self.finish_reason != Some(reason.into()) {
            return Err(rejected(format_args!("its `finish_reason` is not {reason:?}")));
        }
        check_object(self.field("usage"), report::usage(answer), "usage.")?;
        let mut statement = report::statement(answer);
        statement["text"] = answer.reply().unwrap_or_default().into();
        check_object(self.field("sworn"), statement, "sworn.")
    }

    /// A stream cannot take back a piece that a later byte voids. It then gives the reply in
    /// `sworn.text`, and its pieces must be just those that the proven tokens give.
    fn check_text(&self, commitment: &Commitment, answer: &Answer) -> Result<()> {
        let reply = answer.reply().unwrap_or_default();
        let Some(difference) = between_texts(reply, &self.text, "the response's text") else {
            return Ok(());
        };
        let is_voided = self.is_streamed
            && self.field("sworn")["text"].is_string()
            && !reply.starts_with(&self.text)
            && self.text == stream::all_but_last_piece(commitment, answer);
        if is_voided {
            return Ok(());
        }
        Err(rejected(format_args!("the proven text is not its text: {difference}")))
    }
}

/// The text of a message, or of a delta.
fn content(message: Value, place: &'static str) -> Result<Value> {
    let mut message = Fields::of(message, place)?;
    let (role, text) = (message.take("role"), message.take("content"));
    if !role.is_null() && role != "assistant" {
        return Err(rejected(format_args!("its `{place}role` is not \"assistant\"")));
    }
    message.finish().map(|()| text)
}

/// What is left out claims nothing, and a proxy may drop what it does not know.
fn check_object(claimed: &Value, proven: Value, place: &'static str) -> Result<()> {
    if claimed.is_null() {
        return Ok(());
    }
    let mut claimed = Fields::of(claimed.clone(), place)?;
    for (name, proven) in proven.as_object().into_iter().flatten() {
        // JavaScript writes 1.0 as 1.
        let is_same = |value: Value| match proven.is_f64() {
            true => value.as_f64() == proven.as_f64(),
            false => value == *proven,
        };
        if !claimed.unread.remove(name).is_none_or(is_same) {
            return Err(rejected(format_args!("its `{place}{name}` is not the proof's")));
        }
    }
    claimed.finish()
}

struct Fields {
    unread: Object,
    /// What goes before a field's name in a message.
    place: &'static str,
}

impl Fields {
    fn of(value: Value, place: &'static str) -> Result<Self> {
        match value {
            Value::Object(unread) => Ok(Self { unread, place }),
            _ => Err(rejected(format_args!("its `{}` is no object", place.trim_end_matches('.')))),
        }
    }

    /// Null if it is absent.
    fn take(&mut self, name: &str) -> Value {
        self.unread.remove(name).unwrap_or_default()
    }

    /// Client libraries add empty fields when they save a response. Such a name must be in lower
    /// case, since some parsers would let `Content: null` erase `content`.
    fn finish(self) -> Result<()> {
        let says_nothing = |name: &str, value: &Value| {
            name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
                && (value.is_null() || *value == json!([]))
        };
        match self.unread.iter().find(|(name, value)| !says_nothing(name, value)) {
            Some((name, _)) => {
                let name = format!("{}{}", self.place, excerpt(name));
                Err(rejected(format_args!("its field {name:?} is not proved")))
            }
            None => Ok(()),
        }
    }
}

fn rejected(problem: impl Display) -> Error {
    Rejection::Response(problem.to_string()).into()
}
