//! Reads a reply in gpt-oss's [format](super::harmony), message by message.

use serde_json::value::RawValue;

use super::harmony::{CHANNEL, ENDS, MESSAGE, START, TO_TOOL, TOKENS};
use super::{Call, Parts, SPACE, Tools, before_start_of};

const TO: &str = " to=";
/// A channel, a recipient and a type.
const HEADER_WORDS: usize = 3;

/// Of a reply that is not whole, only what no later text can change.
pub(super) fn read(reply: &str, tools: Option<&Tools>, is_whole: bool) -> Parts {
    let (mut parts, mut rest) = (Parts::default(), reply);
    loop {
        let own = rest.strip_prefix(START).unwrap_or(rest);
        if !own.starts_with(CHANNEL) && !own.starts_with(TO) {
            let may_start = [START, CHANNEL, TO].iter().any(|start| start.starts_with(own));
            let is_cut_start = ["", TOKENS[0], " to"].contains(&own) && rest.len() < reply.len();
            if !may_start || is_whole && !is_cut_start {
                parts.text += rest;
            }
            return parts;
        }
        let Some((header, body)) = own.split_once(MESSAGE) else {
            // A header that the limit cuts says nothing, but a text in its place does.
            if is_whole && own.split_ascii_whitespace().nth(HEADER_WORDS).is_some() {
                parts.text += rest;
            }
            return parts;
        };
        let is_to_tool = header.contains(TO);
        // The template refuses a call that comes back with both a text and reasoning. So what the
        // model says before a call, on the channel `commentary`, is reasoning too.
        let is_reasoning = !is_to_tool && word_after(CHANNEL, header) != Some("final");
        let (content, later) = match split_at_end(body, !is_reasoning) {
            Some((content, later)) => (content, Some(later)),
            None if is_whole => (body, None),
            None if is_to_tool => return parts,
            None => (ENDS.iter().map(|end| before_start_of(end, body)).min().unwrap_or(body), None),
        };
        if is_reasoning {
            let thought = content.trim_matches(SPACE);
            let is_joined = !parts.reasoning.is_empty() && !thought.is_empty();
            parts.reasoning.extend([if is_joined { "\n" } else { "" }, thought]);
        } else if !is_to_tool {
            parts.text += content;
        } else if let Some((call, tools)) =
            call(header, content).zip(tools).filter(|(call, tools)| tools.allows(call))
        {
            parts.calls.extend((tools.is_parallel || parts.calls.is_empty()).then_some(call));
        } else {
            parts.text.extend([header, MESSAGE, content]);
        }
        let Some(later) = later else { return parts };
        rest = later;
    }
}

fn call(header: &str, content: &str) -> Option<Call> {
    let arguments: &RawValue = serde_json::from_str(content).ok()?;
    Some(Call { name: word_after(TO_TOOL, header)?.into(), arguments: arguments.get().into() })
}

fn word_after<'a>(marker: &str, header: &'a str) -> Option<&'a str> {
    header.split_once(marker)?.1.split([' ', '<']).next()
}

/// A message's content, and what follows its end. A string of JSON may have any marker in it.
fn split_at_end(body: &str, may_be_json: bool) -> Option<(&str, &str)> {
    let is_json = may_be_json && body.trim_start_matches(SPACE).starts_with(['{', '[', '"']);
    let (mut is_in_string, mut is_escaped) = (false, false);
    for (at, character) in body.char_indices() {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = is_in_string,
            '"' => is_in_string ^= is_json,
            '<' if !is_in_string => {
                if let Some(later) = ENDS.iter().find_map(|end| body[at..].strip_prefix(end)) {
                    return Some((&body[..at], later));
                }
            }
            _ => {}
        }
    }
    None
}
