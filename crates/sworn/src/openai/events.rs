//! Server-sent events, in the one form that every client reads alike.
//!
//! Clients differ on the rest of the standard: a named event, a lone carriage return, or data on
//! several lines. With those a server could hide a piece of its text from one and show it to another.

use super::notice;
use crate::{Error, Rejection, Result};

const DONE: &str = "[DONE]";

pub fn is_stream(body: &str) -> bool {
    ["data:", "event:", "id:", "retry:", ":"]
        .iter()
        .any(|start| body.trim_start().starts_with(start))
}

/// Hands on the data of each event before the last, which must be `[DONE]`.
pub fn read(body: &str, mut on_data: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let (mut is_done, mut is_within_event) = (false, false);
    let mut lines = body.lines().zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let rejected = |problem| Rejection::Response(format!("its line {number} {problem}")).into();
        let is_comment =
            line.starts_with(':') && line.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        match line.strip_prefix("data: ").filter(|data| !data.contains('\r')) {
            _ if line.is_empty() => is_within_event = false,
            _ if is_comment => {}
            _ if is_done => return Err(rejected("comes after `[DONE]`")),
            Some(_) if is_within_event => return Err(rejected("has no empty line before it")),
            Some(DONE) => is_done = true,
            // The connection may have been cut within the last line.
            data if lines.peek().is_none() => {
                notice::refuse(data.unwrap_or_default().as_bytes(), "response")?;
            }
            Some(data) => {
                is_within_event = true;
                on_data(data)?;
            }
            _ => return Err(rejected("is not `data: ` and one line of JSON")),
        }
    }
    let cut = || Error::Response("the stream ends before its `[DONE]`, so it was cut off".into());
    is_done.then_some(()).ok_or_else(cut)
}
