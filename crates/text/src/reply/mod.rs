//! Reads a chat's reply as reasoning, a text and calls of tools.
//!
//! It is a function of the proven text, so the verifier repeats it. `docs/tools.md` has the rules.

mod channels;
pub(crate) mod dialect;
pub(crate) mod harmony;
pub(crate) mod literals;
mod parameters;
#[cfg(test)]
mod tests;
mod thinking;
mod tools;

use std::borrow::Cow;

pub use dialect::Dialect;
pub use parameters::TextParameters;
use serde::Deserialize;
pub use thinking::{Tags, Thinking};
pub use tools::Tools;

/// White space as JSON has it, which no version of Unicode changes.
const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// By default, all of a reply is its text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reader {
    pub thinking: Thinking,
    pub tools: Option<Tools>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    pub reasoning: String,
    pub text: String,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    /// A JSON object, just as the model wrote it.
    pub arguments: String,
}

impl Reader {
    pub fn read(&self, reply: &str) -> Parts {
        if self.thinking == Thinking::Channels {
            return channels::read(reply, self.tools.as_ref(), true);
        }
        let (reasoning, rest) = self.thinking.split(reply, true);
        let found = self.tools.as_ref().and_then(|tools| tools.find(rest));
        let (text, calls) = found.unwrap_or_else(|| (rest.into(), vec![]));
        Parts { reasoning: reasoning.into(), text, calls }
    }

    /// How the reasoning and the text start in every reply that starts so.
    pub fn settled<'a>(&self, start: &'a str) -> [Cow<'a, str>; 2] {
        if self.thinking == Thinking::Channels {
            let Parts { reasoning, text, .. } = channels::read(start, self.tools.as_ref(), false);
            return [reasoning, text].map(Cow::Owned);
        }
        let (reasoning, rest) = self.thinking.split(start, false);
        [reasoning, self.tools.as_ref().map_or(rest, |tools| tools.before_any(rest))].map(Cow::from)
    }
}

/// The tokens that a constraint writes around the parts of a reply to this template.
pub fn markers(template: &str) -> Vec<&'static str> {
    let reasoning = match harmony::is_used_by(template) {
        true => harmony::TOKENS.into(),
        false => Tags::of(template).map_or(vec![], |tags| tags.tokens().into()),
    };
    [&reasoning[..], Dialect::of(template).map_or(&[][..], Dialect::tokens)].concat()
}

/// The text without an end that may become this marker.
fn before_start_of<'a>(marker: &str, text: &'a str) -> &'a str {
    (1..marker.len()).rev().find_map(|len| text.strip_suffix(marker.get(..len)?)).unwrap_or(text)
}

fn after<'a>(marker: &str, text: &'a str) -> Option<&'a str> {
    text.trim_start_matches(SPACE).strip_prefix(marker)
}

/// The text after a marker that may be left out.
fn past<'a>(marker: &str, text: &'a str) -> &'a str {
    after(marker, text).unwrap_or(text)
}

/// The value that a text starts with, and the rest.
fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Option<(T, &'a str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, &text[values.byte_offset()..]))
}
