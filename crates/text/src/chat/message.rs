//! A chat's messages, and OpenAI's JSON for them.

use minijinja::Value as TemplateValue;
use serde::Deserialize;
use serde_json::{Map, Value};

/// One turn of a chat.
///
/// It deserialises from OpenAI's form. Parts of text are joined by line breaks. Other parts are
/// refused, and so is any other field, such as `tool_calls`, unless it is null or an empty list.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Fields")]
#[non_exhaustive]
pub struct Message {
    /// Such as `system`, `user` or `assistant`. The template decides what each means.
    pub role: String,
    /// Exact text. A special token's spelling in it is read as that token.
    pub content: String,
    /// The speaker's name, which few templates use.
    pub name: Option<String>,
}

impl Message {
    /// A message with no name.
    pub fn new(role: impl Into<String>, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into(), name: None }
    }

    pub(super) fn bytes(&self) -> usize {
        self.fields().map(|(_, text)| text.len()).sum()
    }

    pub(super) fn to_value(&self) -> TemplateValue {
        TemplateValue::from_pairs(self.fields())
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        let name = self.name.as_deref().map(|name| ("name", name));
        [("role", self.role.as_str()), ("content", &self.content)].into_iter().chain(name)
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Fields(Map<String, Value>);

impl TryFrom<Fields> for Message {
    type Error = String;

    fn try_from(Fields(mut fields): Fields) -> Result<Self, String> {
        fields.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
        let [role, content, name] = ["role", "content", "name"].map(|name| fields.remove(name));
        if let Some(field) = fields.keys().next() {
            return Err(format!(
                "a message has the field `{field}`, and only `role`, `content` and `name` are \
                 supported"
            ));
        }
        let role = text("role", role)?;
        let content = match content {
            Some(Value::Array(parts)) => {
                parts.iter().map(text_of_part).collect::<Result<Vec<_>, _>>()?.join("\n")
            }
            other => text("content", other)?,
        };
        Ok(Self { role, content, name: name.map(|name| text("name", Some(name))).transpose()? })
    }
}

fn text(field: &str, value: Option<Value>) -> Result<String, String> {
    match value {
        Some(Value::String(text)) => Ok(text),
        Some(_) => Err(format!("a message's `{field}` is not a string")),
        None => Err(format!("a message has no `{field}`")),
    }
}

fn text_of_part(part: &Value) -> Result<&str, &'static str> {
    let text = part["text"].as_str().filter(|_| part["type"] == "text");
    text.ok_or("a part of a message's `content` is not of the type `text`")
}
