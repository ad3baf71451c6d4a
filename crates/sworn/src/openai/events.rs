//! Server-sent events, in the one form that every client reads alike.
//!
//! Clients differ on the rest of the standard: a name where none is expected, a lone carriage
//! return, an `id:` or a `retry:`, or data on several lines. With those a server could hide a piece of
//! its text from one and show it to another.

use super::json;
use crate::{Error, Rejection, Result};

const DONE: &str = "[DONE]";
const NAME: &str = "event: ";

pub fn is_stream(body: &str) -> bool {
    ["data:", "event:", "id:", "retry:", ":"]
        .iter()
        .any(|start| body.trim_start().starts_with(start))
}

/// Whether its first event has a name, as those of `/v1/responses` do.
pub fn is_named(body: &str) -> bool {
    let first = body.lines().find(|line| !line.is_empty() && !is_comment(line));
    first.is_some_and(|line| line.starts_with("event: response.") || line == "event: error")
}

/// Hands on the data of each event before the last, which must be `[DONE]`.
pub fn read(body: &str, mut on_data: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let cut = || Error::Response("the stream ends before its `[DONE]`, so it was cut off".into());
    each_event(body, false, |_, data| on_data(data))?.then_some(()).ok_or_else(cut)
}

/// Hands on each event's name and data.
pub fn read_named(body: &str, on_event: impl FnMut(&str, &str) -> Result<()>) -> Result<()> {
    each_event(body, true, on_event).map(drop)
}

/// Whether it ends with `[DONE]`. Each line is handed on, or says nothing, or ends this in an error.
fn each_event(
    body: &str,
    has_names: bool,
    mut on_event: impl FnMut(&str, &str) -> Result<()>,
) -> Result<bool> {
    let cut = || Error::Response("the stream ends within an event, so it was cut off".into());
    let (mut is_done, mut is_within_event, mut name) = (false, false, None);
    let mut lines = body.lines().zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let rejected = |problem| Rejection::Response(format!("its line {number} {problem}")).into();
        let is_last = lines.peek().is_none();
        match line.strip_prefix("data: ") {
            // The standard ends a line there, so one line could hold whole events.
            _ if line.contains('\r') => return Err(rejected("has a lone carriage return")),
            _ if line.is_empty() && name.is_some() => {
                return Err(rejected("ends an event with no data"));
            }
            _ if line.is_empty() => is_within_event = false,
            _ if is_comment(line) => {}
            _ if is_done => return Err(rejected("comes after `[DONE]`")),
            _ if is_within_event => return Err(rejected("has no empty line before it")),
            None if has_names && name.is_none() && line.starts_with(NAME) => {
                name = line.strip_prefix(NAME)
            }
            Some(DONE) if name.is_none() => is_done = true,
            data if is_last && data.is_none_or(|data| json::parse(data).is_err()) => {
                return Err(cut());
            }
            Some(data) => {
                is_within_event = true;
                on_event(name.take().unwrap_or_default(), data)?;
            }
            _ => return Err(rejected("is not `data: ` and one line of JSON")),
        }
    }
    name.map_or(Ok(is_done), |_| Err(cut()))
}

fn is_comment(line: &str) -> bool {
    line.starts_with(':') && line.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}
