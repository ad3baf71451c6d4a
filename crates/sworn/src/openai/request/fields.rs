//! The fields of an object in a request. Each is read, or cannot change the answer, or is refused.

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::Value;
use sworn_text::json::{Json, Object, excerpt};

use crate::openai::json;

/// Why a request's body is refused, in the fields of OpenAI's form of error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Refusal {
    /// Such as `invalid_json`, `invalid_value` or `unsupported_parameter`.
    pub code: &'static str,
    /// The parameter that is at fault.
    pub param: Option<String>,
    /// The cause, in words.
    pub message: String,
}

impl Refusal {
    pub(crate) fn invalid(param: &str, problem: impl Display) -> Self {
        let message = format!("`{param}` {problem}");
        Self { code: "invalid_value", param: Some(param.into()), message }
    }

    pub(crate) fn because(param: &str, cause: impl Display) -> Self {
        Self::invalid(param, format_args!("is refused: {cause}"))
    }

    fn no_object(cause: impl Display) -> Self {
        let message = format!("the body is not a JSON object: {cause}");
        Self { code: "invalid_json", param: None, message }
    }
}

pub(crate) type Read<T> = Result<T, Refusal>;

/// Those that are not yet read. A null counts as absent.
pub(crate) struct Fields {
    pub unread: Object,
    /// What goes before a field's name in a message.
    place: String,
}

impl Fields {
    pub fn parse(body: &[u8]) -> Read<Self> {
        let value = json::text(body).map_err(Refusal::no_object)?.parse();
        match value.map_err(Refusal::no_object)? {
            Json::Object(fields) => Ok(Self::new(fields, String::new())),
            _ => Err(Refusal::no_object("it does not start with `{`")),
        }
    }

    pub fn of(param: &str, value: Json) -> Read<Self> {
        match value {
            Json::Object(fields) => Ok(Self::new(fields, format!("{param}."))),
            _ => Err(Refusal::invalid(param, "must be an object")),
        }
    }

    fn new(mut unread: Object, place: String) -> Self {
        unread.retain(|_, value| *value != Json::Null);
        Self { unread, place }
    }

    pub fn invalid(&self, name: &str, problem: impl Display) -> Refusal {
        Refusal::invalid(&format!("{}{name}", self.place), problem)
    }

    pub fn json(&mut self, name: &str) -> Option<Json> {
        self.unread.shift_remove(name)
    }

    pub fn require(&mut self, name: &str) -> Read<Json> {
        self.json(name).ok_or_else(|| self.invalid(name, "is missing"))
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &str, kind: &str) -> Read<Option<T>> {
        let value = self.json(name).map(|value| serde_json::from_value(value.into())).transpose();
        value.map_err(|_| self.invalid(name, format_args!("must be {kind}")))
    }

    pub fn flag(&mut self, name: &str) -> Read<Option<bool>> {
        self.take(name, "true or false")
    }

    pub fn text(&mut self, name: &str) -> Read<String> {
        self.take(name, "a string")?.ok_or_else(|| self.invalid(name, "is missing"))
    }

    /// An absent one has no fields.
    pub fn object(&mut self, name: &str) -> Read<Self> {
        let value = self.json(name).unwrap_or_else(|| Json::object([]));
        Self::of(&format!("{}{name}", self.place), value)
    }

    /// An absent one has no items.
    pub fn list(&mut self, name: &str) -> Read<Vec<Json>> {
        match self.json(name) {
            None => Ok(vec![]),
            Some(Json::Array(items)) => Ok(items),
            Some(_) => Err(self.invalid(name, "must be a list")),
        }
    }

    /// Refuses what is left, but for the fields of these names.
    pub fn finish_ignoring(self, names: &[&str]) -> Read<()> {
        self.finish(|name, value| {
            names.contains(&name) || value.as_array().is_some_and(Vec::is_empty)
        })
    }

    /// Refuses what is left, but for the fields that cannot change the answer.
    pub fn finish(self, is_neutral: impl Fn(&str, &Value) -> bool) -> Read<()> {
        let mut left = self.unread.into_iter().map(|(name, value)| (name, Value::from(value)));
        let Some((name, _)) = left.find(|(name, value)| !is_neutral(name, value)) else {
            return Ok(());
        };
        let name = self.place + &excerpt(&name);
        let message = format!("`{name}` cannot be proved as given, so leave it out");
        Err(Refusal { code: "unsupported_parameter", param: Some(name), message })
    }
}
