//! The regular expressions by which peft picks modules.

use fancy_regex::Regex;

use crate::{Error, Result};

pub(super) struct Pattern {
    /// As the adapter states it.
    source: String,
    regex: Regex,
}

impl Pattern {
    /// It matches from a name's start: first `before`, then `source`, then `after`.
    pub fn new(before: &str, source: &str, after: &str) -> Result<Self> {
        match Regex::new(&format!("^{before}(?:{source}){after}")) {
            Ok(regex) => Ok(Self { source: source.into(), regex }),
            Err(cause) => Err(unusable(source, cause)),
        }
    }

    /// It matches a name's last parts.
    pub fn ending(source: &str) -> Result<Self> {
        Self::new(r"(?:.*\.)?", source, "$")
    }

    pub fn matches(&self, name: &str) -> Result<bool> {
        self.regex.is_match(name).map_err(|cause| unusable(&self.source, cause))
    }

    /// The number in its last group, if it matches.
    pub fn number(&self, name: &str) -> Result<Option<usize>> {
        let groups = self.regex.captures(name).map_err(|cause| unusable(&self.source, cause))?;
        Ok(groups.and_then(|groups| groups.get(groups.len() - 1)?.as_str().parse().ok()))
    }
}

fn unusable(source: &str, cause: fancy_regex::Error) -> Error {
    Error::AdapterPattern { pattern: source.into(), cause: cause.to_string() }
}
