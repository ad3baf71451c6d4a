//! How families of models set their reasoning apart.

use serde::{Deserialize, Serialize};

use super::{SPACE, before_start_of, harmony};

/// Whether a reply starts with reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Thinking {
    #[default]
    Never,
    /// If it starts with the opening tag.
    Optional(Tags),
    /// The prompt ends with that.
    Begun(Tags),
    /// It is gpt-oss's series of messages, each on a channel.
    Channels,
}

/// What opens and closes reasoning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tags {
    Think,
    Gemma4,
    Mistral,
}

impl Tags {
    /// Verdicts depend on it, so for the recipes that exist it never changes.
    pub(super) fn of(template: &str) -> Option<Self> {
        let is_used = |tags: &Self| tags.tokens().iter().any(|token| template.contains(token));
        [Self::Think, Self::Gemma4, Self::Mistral].into_iter().find(is_used)
    }

    pub(super) fn tokens(self) -> [&'static str; 2] {
        match self {
            Self::Think => ["<think>", "</think>"],
            Self::Gemma4 => ["<|channel>", "<channel|>"],
            Self::Mistral => ["[THINK]", "[/THINK]"],
        }
    }

    pub(crate) fn open(self) -> &'static str {
        if self == Self::Gemma4 { "<|channel>thought" } else { self.tokens()[0] }
    }

    pub(crate) fn close(self) -> &'static str {
        self.tokens()[1]
    }
}

impl Thinking {
    /// Of a chat with this template, whose prompt ends in this text.
    pub fn of(template: &str, end_of_prompt: &str) -> Self {
        if harmony::is_used_by(template) && end_of_prompt.ends_with(harmony::START) {
            return Self::Channels;
        }
        match (Tags::of(template), end_of_prompt.trim_end_matches(SPACE)) {
            (Some(tags), end) if end.ends_with(tags.open()) => Self::Begun(tags),
            (Some(tags), end) if !end.ends_with(tags.close()) => Self::Optional(tags),
            _ => Self::Never,
        }
    }

    /// What ends the reasoning that a reply starts with.
    pub fn close(self) -> Option<&'static str> {
        match self {
            Self::Never => None,
            Self::Optional(tags) | Self::Begun(tags) => Some(tags.close()),
            Self::Channels => Some(harmony::END),
        }
    }

    /// The reasoning between tags, and what follows it.
    pub(super) fn split(self, reply: &str, is_whole: bool) -> (&str, &str) {
        let (Self::Optional(tags) | Self::Begun(tags)) = self else { return ("", reply) };
        let start = reply.trim_start_matches(SPACE);
        let thought = match (self, start.strip_prefix(tags.open())) {
            (Self::Begun(_), _) => start,
            (_, Some(thought)) => thought,
            _ if !is_whole && tags.open().starts_with(start) => return ("", ""),
            _ => return ("", reply),
        };
        let unended = if is_whole { thought } else { before_start_of(tags.close(), thought) };
        let (reasoning, rest) = thought.split_once(tags.close()).unwrap_or((unended, ""));
        (reasoning.trim_matches(SPACE), rest.trim_start_matches(SPACE))
    }
}
