//! The forms in which families of models call tools.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{SPACE, before_start_of};

pub(crate) const HERMES: [&str; 2] = ["<tool_call>", "</tool_call>"];
const LLAMA: &str = "<|python_tag|>";
const MISTRAL: &str = "[TOOL_CALLS]";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// `<tool_call>{"name": …, "arguments": …}</tool_call>` for each call. Qwen has it too.
    Hermes,
    /// `{"name": …, "parameters": …}` at the reply's start.
    Llama3,
    /// `[TOOL_CALLS]` and a list of calls, or for each call that marker, a name and its arguments.
    Mistral,
}

impl Dialect {
    /// The one in which a chat template writes calls.
    pub fn of(template: &str) -> Option<Self> {
        let has = |text| template.contains(text);
        match () {
            // Other families put XML between the same markers.
            () if has("<function=") || has("<arg_key>") => None,
            () if has(HERMES[0]) => Some(Self::Hermes),
            () if has(MISTRAL) => Some(Self::Mistral),
            () if has("ipython") && has("\"parameters\": ") => Some(Self::Llama3),
            () => None,
        }
    }

    /// What starts calls anywhere in a text, and what does so only as its first word. Mistral's
    /// marker is a special token, which no constraint allows, so its list may also stand alone.
    pub(crate) fn markers(self) -> (Option<&'static str>, &'static [&'static str]) {
        match self {
            Self::Hermes => (Some(HERMES[0]), &[]),
            Self::Llama3 => (None, &["{", LLAMA]),
            Self::Mistral => (Some(MISTRAL), &["["]),
        }
    }

    /// The calls of the one form that this text starts with, and the text after it.
    fn next(self, text: &str) -> Option<(Vec<Call>, &str)> {
        let one = |text| json::<Written>(text).map(|(call, rest)| (vec![call.into()], rest));
        match self {
            Self::Hermes => {
                let (calls, rest) = one(after(HERMES[0], text)?)?;
                let is_last = rest.trim_matches(SPACE).is_empty();
                Some((calls, if is_last { rest } else { after(HERMES[1], rest)? }))
            }
            Self::Llama3 => one(after(LLAMA, text).or(after(";", text)).unwrap_or(text)),
            Self::Mistral => {
                let marked = after(MISTRAL, text);
                if let Some((list, rest)) = json::<Vec<Written>>(marked.unwrap_or(text)) {
                    return Some((list.into_iter().map(Call::from).collect(), rest));
                }
                let (head, rest) = marked?.split_at(marked?.find('{')?);
                let head = head.strip_suffix("[ARGS]").unwrap_or(head);
                let name = head.split("[CALL_ID]").next()?.trim_matches(SPACE).into();
                let (arguments, rest) = json::<&RawValue>(rest)?;
                Some((vec![Call { name, arguments: arguments.get().into() }], rest))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    /// A JSON object, just as the model wrote it.
    pub arguments: String,
}

/// The calls that a reply may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tools {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// If not, calls after the first are dropped.
    pub is_parallel: bool,
}

impl Tools {
    /// The text without its calls, and those, if it has any.
    pub(super) fn find(&self, text: &str) -> Option<(String, Vec<Call>)> {
        let (before, mut rest) = text.split_at(self.start(text)?);
        let is_sound =
            |call: &Call| self.names.contains(&call.name) && call.arguments.starts_with('{');
        let mut calls = Vec::new();
        while let Some((more, later)) = self.dialect.next(rest)
            && !more.is_empty()
            && more.iter().all(is_sound)
        {
            calls.extend(more);
            rest = later;
        }
        calls.truncate(if self.is_parallel { calls.len() } else { 1 });
        let text = [before.trim_end_matches(SPACE), rest.trim_end_matches(SPACE)].concat();
        (!calls.is_empty()).then_some((text, calls))
    }

    /// The part of an unfinished text that no call can take.
    pub(super) fn before_any<'a>(&self, text: &'a str) -> &'a str {
        let ((anywhere, first), word) = (self.dialect.markers(), text.trim_start_matches(SPACE));
        let before = match self.start(text) {
            Some(start) => &text[..start],
            None if first.iter().any(|marker| marker.starts_with(word)) => "",
            None => anywhere.map_or(text, |marker| before_start_of(marker, text)),
        };
        before.trim_end_matches(SPACE)
    }

    fn start(&self, text: &str) -> Option<usize> {
        let (anywhere, first) = self.dialect.markers();
        let is_first = first.iter().any(|marker| after(marker, text).is_some());
        if is_first { Some(0) } else { text.find(anywhere?) }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written<'a> {
    name: String,
    #[serde(borrow, alias = "parameters")]
    arguments: &'a RawValue,
    #[serde(default, rename = "id")]
    _id: IgnoredAny,
    #[serde(default, rename = "type")]
    _type: IgnoredAny,
}

impl From<Written<'_>> for Call {
    fn from(Written { name, arguments, .. }: Written) -> Self {
        Self { name, arguments: arguments.get().into() }
    }
}

fn after<'a>(marker: &str, text: &'a str) -> Option<&'a str> {
    text.trim_start_matches(SPACE).strip_prefix(marker)
}

/// The value that a text starts with, and the rest.
fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Option<(T, &'a str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, &text[values.byte_offset()..]))
}
