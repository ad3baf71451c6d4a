//! Finds the calls of a request's tools in a text.

use super::{Call, Dialect, SPACE, TextParameters, after, before_start_of};

/// The calls that a reply may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tools {
    pub dialect: Dialect,
    pub names: Vec<String>,
    pub texts: TextParameters,
    /// If not, calls after the first are dropped.
    pub is_parallel: bool,
}

impl Tools {
    /// The text without its calls, and those, if it has any.
    pub(super) fn find(&self, text: &str) -> Option<(String, Vec<Call>)> {
        let (before, mut rest) = text.split_at(self.start(text)?);
        let mut calls = Vec::new();
        while let Some((more, later)) = self.dialect.next(rest, &self.texts)
            && !more.is_empty()
            && more.iter().all(|call| self.allows(call))
        {
            calls.extend(more);
            rest = later;
        }
        calls.truncate(if self.is_parallel { calls.len() } else { 1 });
        let text = [before.trim_end_matches(SPACE), rest.trim_end_matches(SPACE)].concat();
        (!calls.is_empty()).then_some((text, calls))
    }

    pub(super) fn allows(&self, call: &Call) -> bool {
        self.names.contains(&call.name) && call.arguments.starts_with('{')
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
