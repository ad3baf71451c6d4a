//! Reads a part of a hostile response, and compares it with what an honest server writes there.

use std::fmt::Display;

use serde_json::{Value, json};
use sworn_text::json::excerpt;

use super::json::{self, Object};
use super::notice;
use crate::{Error, Rejection, Result};

/// The whole response, or the data of one event.
pub fn parse(part: &str, is_streamed: bool) -> Result<Value> {
    let part = json::parse(part).map_err(|cause| match cause.is_data() || is_streamed {
        true => rejected(format_args!("its JSON is refused: {cause}")),
        false => Error::Response(format!("it is neither JSON nor a stream's events: {cause}")),
    })?;
    notice::refuse_value(&part, "response").map(|()| part)
}

/// `claimed` must say all that `proven` does, and no more. `place` names it in a message.
pub fn compare(claimed: &Value, proven: &Value, place: &str) -> Result<()> {
    let is_same = match (claimed, proven) {
        (Value::Object(_), Value::Object(_)) => {
            return compare_fields(claimed, proven, place, false);
        }
        (Value::Array(claimed), Value::Array(proven)) if claimed.len() == proven.len() => {
            let mut differing =
                claimed.iter().zip(proven).enumerate().filter(|(_, (own, other))| own != other);
            return differing
                .try_for_each(|(at, (own, other))| compare(own, other, &format!("{place}[{at}]")));
        }
        // JavaScript writes 1.0 as 1, and Python some whole numbers with a point.
        (Value::Number(own), Value::Number(other)) if own.is_f64() || other.is_f64() => {
            own.as_f64() == other.as_f64()
                && (other.is_f64() || own.as_f64().is_some_and(|own| own.abs() < 9e15))
        }
        _ => claimed == proven,
    };
    is_same.then_some(()).ok_or_else(|| rejected(format_args!("its `{place}` is not the proof's")))
}

/// The same for `usage` and `sworn`. What is left out of those claims nothing, and a proxy may
/// drop what it does not know.
pub fn compare_given(claimed: &Value, proven: &Value, place: &str) -> Result<()> {
    if claimed.is_null() { Ok(()) } else { compare_fields(claimed, proven, place, true) }
}

fn compare_fields(claimed: &Value, proven: &Value, place: &str, may_lack: bool) -> Result<()> {
    let mut claimed = Fields::of(claimed.clone(), place)?;
    for (name, proven) in proven.as_object().into_iter().flatten() {
        let place = claimed.name(name);
        match claimed.unread.remove(name) {
            None if may_lack || says_nothing(proven) => {}
            own if proven.is_object() && ["usage", "sworn"].contains(&name.as_str()) => {
                compare_given(&own.unwrap_or_default(), proven, &place)?;
            }
            own => compare(&own.unwrap_or_default(), proven, &place)?,
        }
    }
    claimed.finish()
}

pub fn says_nothing(value: &Value) -> bool {
    value.is_null() || *value == json!([])
}

pub struct Fields {
    unread: Object,
    place: String,
}

impl Fields {
    pub fn of(value: Value, place: &str) -> Result<Self> {
        match value {
            Value::Object(unread) => Ok(Self { unread, place: place.into() }),
            _ => Err(rejected(format_args!("its `{place}` is no object"))),
        }
    }

    pub fn name(&self, field: &str) -> String {
        if self.place.is_empty() {
            excerpt(field)
        } else {
            format!("{}.{}", self.place, excerpt(field))
        }
    }

    /// Null if it is absent.
    pub fn take(&mut self, name: &str) -> Value {
        self.unread.remove(name).unwrap_or_default()
    }

    /// Empty if it is absent.
    pub fn text(&mut self, name: &str) -> Result<String> {
        match self.take(name) {
            Value::String(text) => Ok(text),
            Value::Null => Ok(String::new()),
            _ => Err(rejected(format_args!("its `{}` is not a string", self.name(name)))),
        }
    }

    /// Client libraries add empty fields when they save a response. Such a name must be in lower
    /// case, since some parsers would let `Content: null` erase `content`.
    pub fn finish(self) -> Result<()> {
        let is_plain =
            |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        match self.unread.iter().find(|(name, value)| !is_plain(name) || !says_nothing(value)) {
            Some((name, _)) => {
                Err(rejected(format_args!("its field {:?} is not proved", self.name(name))))
            }
            None => Ok(()),
        }
    }
}

pub fn rejected(problem: impl Display) -> Error {
    Rejection::Response(problem.to_string()).into()
}
