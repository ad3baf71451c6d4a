//! What a template gets beside the messages.

use minijinja::Value;

use super::{Message, environment};
use crate::json::{Json, Object, excerpt};

/// transformers takes these for itself, so it would never give them to a template as they are.
const RESERVED: &str = "add_generation_prompt chat_template continue_final_message conversation \
                        messages tokenize tools";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables {
    /// In OpenAI's form for a chat.
    pub tools: Vec<Json>,
    /// The keyword arguments of transformers' `apply_chat_template`.
    own: Object,
}

impl Variables {
    /// The problem, if the name is not the requester's to set.
    pub fn set(&mut self, name: String, value: Json) -> Result<(), String> {
        // Names that start with `_` are Sworn's, and special tokens are the commitment's.
        let is_reserved = name.starts_with('_')
            || name.ends_with("_token")
            || RESERVED.split(' ').any(|reserved| reserved == name)
            || environment::new().globals().any(|(global, _)| global == name);
        if is_reserved {
            return Err(format!("`{}` is not a variable that a request may set", excerpt(&name)));
        }
        self.own.insert(name, value);
        Ok(())
    }

    pub(super) fn bytes(&self) -> usize {
        let values = self.tools.iter().chain(self.own.values());
        values.map(|value| value.to_string().len()).chain(self.own.keys().map(String::len)).sum()
    }

    pub(super) fn with(&self, messages: &[Message]) -> Value {
        let none = || Value::from(());
        let tools =
            if self.tools.is_empty() { none() } else { self.tools.iter().map(value).collect() };
        let usual = [
            ("messages", messages.iter().map(|message| value(&message.to_json())).collect()),
            ("add_generation_prompt", true.into()),
            ("tools", tools),
            ("documents", none()),
        ];
        let own = self.own.iter().map(|(name, given)| (name.as_str(), value(given)));
        Value::from_pairs(usual.into_iter().chain(own))
    }
}

fn value(json: &Json) -> Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(entries) => {
            Value::from_pairs(entries.iter().map(|(key, item)| (key.as_str(), value(item))))
        }
    }
}
