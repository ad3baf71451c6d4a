//! Reads a response as hostile input, and compares all that it says with a proven answer.

use std::path::Path;

use super::choices::Choices;
use super::claims::{parse, rejected};
use super::json::{self, BYTE_ORDER_MARK};
use super::proven::Proven;
use super::responses::Received;
use super::{Endpoint, events};
use crate::{Error, ModelId, Result};

/// What a server sent back: one JSON object, or a stream's events. None of it has been verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResponseBody(pub(super) Form);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Choices(Choices),
    Items(Received),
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
        if events::is_named(text) {
            return Received::stream(text).map(Form::Items).map(Self);
        }
        let is_streamed = events::is_stream(text);
        let mut choices = Choices::new(is_streamed);
        if !is_streamed {
            return Ok(Self(match parse(text, false)? {
                whole if whole["object"] == "response" => Form::Items(Received::whole(whole)),
                whole => choices.add(whole).map(|()| Form::Choices(choices))?,
            }));
        }
        let mut is_marked = body.starts_with(BYTE_ORDER_MARK.as_bytes());
        events::read(text, |data| {
            choices.add(parse(data, true)?)?;
            if std::mem::take(&mut is_marked) && choices.says_anything() {
                let problem = "it starts with a byte-order mark, for which some clients skip the \
                               first event's text; if your editor added the mark, remove it";
                return Err(Error::Response(problem.into()));
            }
            Ok(())
        })?;
        Ok(Self(Form::Choices(choices)))
    }

    pub(super) fn endpoint(&self) -> Result<Endpoint> {
        match &self.0 {
            Form::Choices(choices) => choices.endpoint(),
            Form::Items(_) => Ok(Endpoint::Response),
        }
    }

    /// Whether it is a stream whose end replaces its pieces.
    pub(super) fn check(&self, proven: &Proven, choice: usize) -> Result<bool> {
        let endpoint = self.endpoint()?;
        if proven.body.is_some_and(|asked| asked.endpoint != endpoint) {
            return Err(rejected("it is of another route than the request"));
        }
        let model = match &self.0 {
            Form::Choices(choices) => choices.field("model"),
            Form::Items(received) => &received.last["model"],
        };
        let model_id = model.as_str().and_then(|name| name.parse::<ModelId>().ok());
        if model_id.is_some_and(|id| id != proven.answer.model_id()) {
            return Err(rejected("its `model` is the id of another model"));
        }
        match &self.0 {
            Form::Choices(choices) => choices.check(proven, choice),
            Form::Items(received) => received.check(proven),
        }
    }
}
