//! What a request to `/v1/responses` has beyond a chat's: earlier turns that it only names.

#![allow(missing_docs, reason = "it is for the server")]

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sworn_text::json::{Json, excerpt};

use super::items::Item;
use super::{Fields, Read, Refusal, RequestBody};
use crate::{Message, Prompt};

/// What a response's id starts with. The rest is also in the id of each of its items.
pub const ID_PREFIX: &str = "resp_";
/// Each is looked up, and is a few bytes that stand for many.
const REFERENCES: usize = 1024;
const REFERRED_BYTES: usize = 4 << 20;
/// The fields of a request that its response repeats.
const ECHOED: &str = "instructions max_output_tokens metadata parallel_tool_calls previous_response_id \
                      temperature text tool_choice tools top_p";

/// A server holds it for as long as it answers, so its JSON stays text: a value can take a hundred
/// times its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub previous: Option<String>,
    /// Whether a later request may refer to this one.
    pub is_stored: bool,
    pub(crate) echo: Arc<str>,
    instructions: Option<String>,
    items: Vec<Item>,
    /// Once it is resolved. It lacks the instructions, which hold for one turn.
    chat: String,
}

/// What a later request takes from an exchange. A server stores its JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    chat: String,
    output: Vec<Json>,
}

impl Session {
    pub(super) fn read(fields: &mut Fields) -> Read<Self> {
        let mut echo = json!({ "parallel_tool_calls": true, "tool_choice": "auto", "tools": [] });
        for name in ECHOED.split_whitespace() {
            fields.unread.get(name).inspect(|given| echo[name] = Json::clone(given).into());
        }
        let items: Vec<_> = match fields.require("input")? {
            Json::String(text) => vec![Item::Message(Message::new("user", text))],
            Json::Array(items) => items.into_iter().map(Item::read).collect::<Read<_>>()?,
            _ => return Err(Refusal::invalid("input", "must be a string or a list of items")),
        };
        if items.iter().filter(|item| matches!(item, Item::Reference(_))).count() > REFERENCES {
            return Err(Refusal::invalid(
                "input",
                format_args!("has more than {REFERENCES} references"),
            ));
        }
        Ok(Self {
            previous: fields.take("previous_response_id", "a string")?,
            is_stored: fields.flag("store")?.unwrap_or(true),
            instructions: fields.take("instructions", "a string")?,
            echo: echo.to_string().into(),
            items,
            chat: String::new(),
        })
    }

    /// With the `output` of its response.
    pub fn turn(self, output: &Value) -> Turn {
        Turn { chat: self.chat, output: Vec::deserialize(output).unwrap_or_default() }
    }

    fn resolve<E: From<Refusal>>(
        &mut self,
        mut find: impl FnMut(&str) -> Result<Turn, E>,
    ) -> Result<Vec<Message>, E> {
        let mut chat = Vec::new();
        if let Some(previous) = &self.previous {
            let Turn { chat: earlier, output } = find(previous)?;
            let unreadable = |cause| Refusal::because("previous_response_id", cause);
            chat = serde_json::from_str(&earlier).map_err(unreadable)?;
            output
                .into_iter()
                .try_for_each(|item| Item::read(item).map(|own| own.add_to(&mut chat)))?;
        }
        let mut bytes = 0;
        for mut item in std::mem::take(&mut self.items) {
            if let Item::Reference(id) = &item {
                let unknown = || {
                    Refusal::invalid(
                        "input",
                        format_args!("refers to {:?}, which is no item", excerpt(id)),
                    )
                };
                let output =
                    find(&format!("{ID_PREFIX}{}", id.split('_').nth(1).ok_or_else(unknown)?))?
                        .output;
                let found =
                    output.into_iter().find(|own| own.get("id") == Some(&id.as_str().into()));
                let found = found.ok_or_else(unknown)?;
                bytes += found.to_string().len();
                if bytes > REFERRED_BYTES {
                    let problem = format!("refers to more than {REFERRED_BYTES} bytes");
                    return Err(Refusal::invalid("input", problem).into());
                }
                item = Item::read(found)?;
            }
            item.add_to(&mut chat);
        }
        self.chat = serde_json::to_string(&chat).expect("all keys are strings");
        Ok(chat)
    }
}

impl RequestBody {
    /// Gives a request to `/v1/responses` its chat. `find` gives an earlier turn by its response's id.
    #[doc(hidden)]
    pub fn resolve<E: From<Refusal>>(
        &mut self,
        find: impl FnMut(&str) -> Result<Turn, E>,
    ) -> Result<(), E> {
        let Some(session) = &mut self.session else { return Ok(()) };
        let chat = session.resolve(find)?;
        let instructions = session.instructions.iter().map(|text| Message::new("system", text));
        self.requests[0].prompt = Prompt::Chat(instructions.chain(chat).collect());
        Ok(())
    }
}
