//! The items of a request to `/v1/responses`, and the chat that they add up to.

use sworn_text::json::{Json, excerpt};

use super::parameters::with_known_role;
use super::{Fields, Read, Refusal};
use crate::Message;

/// An item of a response has these, and client libraries add the last two.
const LABELS: [&str; 6] = ["id", "status", "phase", "summary", "parsed", "parsed_arguments"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Message(Message),
    Reasoning(String),
    Call {
        id: String,
        name: String,
        arguments: String,
    },
    /// The id of an earlier response's item.
    Reference(String),
}

impl Item {
    pub fn read(item: Json) -> Read<Self> {
        let mut fields = Fields::of("input[]", item)?;
        let usual = if fields.unread.contains_key("role") { "message" } else { "item_reference" };
        let kind: Option<String> = fields.take("type", "a string")?;
        let item = match kind.as_deref().unwrap_or(usual) {
            "message" => {
                let message = Message::new(fields.text("role")?, text(fields.require("content")?)?);
                Self::Message(with_known_role("input", message)?)
            }
            "function_call" => Self::Call {
                id: fields.text("call_id")?,
                name: fields.text("name")?,
                arguments: fields.text("arguments")?,
            },
            "function_call_output" => {
                let mut message = Message::new("tool", text(fields.require("output")?)?);
                message.tool_call_id = Some(fields.text("call_id")?);
                message.name = fields.take("name", "a string")?;
                Self::Message(message)
            }
            "reasoning" => Self::Reasoning(fields.json("content").map_or(Ok(String::new()), text)?),
            "item_reference" => Self::Reference(fields.text("id")?),
            other => {
                let problem =
                    format!("has an item of the type {:?}, which is not supported", excerpt(other));
                return Err(Refusal::invalid("input", problem));
            }
        };
        fields.finish_ignoring(&LABELS).map(|()| item)
    }

    /// An assistant's reasoning, text and calls, in that order, are one message.
    pub fn add_to(self, chat: &mut Vec<Message>) {
        let reply = || Message::new("assistant", "");
        let last = chat.last_mut().filter(|last| last.role == "assistant");
        match (self, last) {
            (Self::Message(own), Some(last))
                if own.role == last.role
                    && last.reasoning.is_some()
                    && last.content.is_empty()
                    && last.tool_calls.is_empty() =>
            {
                last.content = own.content;
            }
            (Self::Message(own), _) => chat.push(own),
            (Self::Reasoning(text), _) if !text.is_empty() => {
                let mut own = reply();
                own.reasoning = Some(text);
                chat.push(own);
            }
            (Self::Call { id, name, arguments }, Some(last)) => {
                last.add_call(&id, &name, &arguments)
            }
            (call @ Self::Call { .. }, None) => {
                chat.push(reply());
                call.add_to(chat);
            }
            (Self::Reasoning(_) | Self::Reference(_), _) => {}
        }
    }
}

/// A string, or parts of text, which are joined by line breaks.
fn text(content: Json) -> Read<String> {
    let invalid =
        || Refusal::invalid("input", "may have only strings and parts of text as content");
    let of_part = |part: &Json| {
        let kind = part.get("type")?.as_str()?;
        let is_text = ["input_text", "output_text", "reasoning_text", "text"].contains(&kind);
        part.get("text")?.as_str().filter(|_| is_text).map(String::from)
    };
    match content {
        Json::String(text) => Ok(text),
        Json::Array(parts) => Ok(parts
            .iter()
            .map(of_part)
            .collect::<Option<Vec<_>>>()
            .ok_or_else(invalid)?
            .join("\n")),
        _ => Err(invalid()),
    }
}
