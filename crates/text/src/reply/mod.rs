//! Reads a chat's reply as reasoning, a text and calls of tools.
//!
//! It is a function of the proven text, so the verifier repeats it. `docs/tools.md` has the rules.

mod calls;
#[cfg(test)]
mod tests;

pub(crate) use calls::HERMES;
pub use calls::{Call, Dialect, Tools};
use serde::{Deserialize, Serialize};

pub(crate) const THINK: &str = "<think>";
pub const END_THINK: &str = "</think>";
/// White space as JSON has it, which no version of Unicode changes.
const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// Whether a reply starts with reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Thinking {
    #[default]
    Never,
    /// If it starts with `<think>`.
    Optional,
    /// The prompt ends with that.
    Begun,
}

impl Thinking {
    /// Of a chat with this template, whose prompt ends in this text.
    pub fn of(template: &str, end_of_prompt: &str) -> Self {
        match end_of_prompt.trim_end_matches(SPACE) {
            _ if !template.contains(THINK) && !template.contains(END_THINK) => Self::Never,
            end if end.ends_with(THINK) => Self::Begun,
            end if end.ends_with(END_THINK) => Self::Never,
            _ => Self::Optional,
        }
    }
}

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

impl Reader {
    pub fn read(&self, reply: &str) -> Parts {
        let (reasoning, rest) = self.split(reply, true);
        let found = self.tools.as_ref().and_then(|tools| tools.find(rest));
        let (text, calls) = found.unwrap_or_else(|| (rest.into(), vec![]));
        Parts { reasoning: reasoning.into(), text, calls }
    }

    /// How the reasoning and the text start in every reply that starts so.
    pub fn settled<'a>(&self, start: &'a str) -> [&'a str; 2] {
        let (reasoning, rest) = self.split(start, false);
        [reasoning, self.tools.as_ref().map_or(rest, |tools| tools.before_any(rest))]
    }

    /// The reasoning, and what follows it.
    fn split<'a>(&self, reply: &'a str, is_whole: bool) -> (&'a str, &'a str) {
        let start = reply.trim_start_matches(SPACE);
        let thought = match (self.thinking, start.strip_prefix(THINK)) {
            (Thinking::Begun, _) => start,
            (Thinking::Optional, Some(thought)) => thought,
            (Thinking::Optional, None) if !is_whole && THINK.starts_with(start) => return ("", ""),
            _ => return ("", reply),
        };
        let unended = || (if is_whole { thought } else { before_start_of(END_THINK, thought) }, "");
        let (reasoning, rest) = thought.split_once(END_THINK).unwrap_or_else(unended);
        (reasoning.trim_matches(SPACE), rest.trim_start_matches(SPACE))
    }
}

/// The text without an end that may become this ASCII marker.
fn before_start_of<'a>(marker: &str, text: &'a str) -> &'a str {
    (1..marker.len()).rev().find_map(|len| text.strip_suffix(&marker[..len])).unwrap_or(text)
}
