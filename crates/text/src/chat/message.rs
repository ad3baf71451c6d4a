//! A chat's messages, and OpenAI's JSON for them.

use serde::{Deserialize, Serialize, Serializer};

use crate::json::{Json, Object, excerpt};

/// One turn of a chat.
///
/// It deserialises from OpenAI's form, with `tool_calls`, `tool_call_id` and `reasoning_content`.
/// Parts of text are joined by line breaks. Other parts are refused, and so is any other field,
/// unless it is null or an empty list.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Json")]
#[non_exhaustive]
pub struct Message {
    /// Such as `system`, `user` or `assistant`. The template decides what each means.
    pub role: String,
    /// Exact text. A special token's spelling in it is read as that token.
    pub content: String,
    /// The speaker's name, which few templates use.
    pub name: Option<String>,
    #[doc(hidden)]
    pub reasoning: Option<String>,
    /// Each as a template gets it.
    #[doc(hidden)]
    pub tool_calls: Vec<Json>,
    #[doc(hidden)]
    pub tool_call_id: Option<String>,
}

type Read<T> = Result<T, String>;

impl Message {
    /// A message with no name.
    pub fn new(role: impl Into<String>, content: impl Into<String>) -> Self {
        let (role, content) = (role.into(), content.into());
        Self { role, content, name: None, reasoning: None, tool_calls: vec![], tool_call_id: None }
    }

    #[doc(hidden)]
    pub fn add_call(&mut self, id: &str, name: &str, arguments: &str) {
        let function = Json::object([("name", name.into()), ("arguments", parsed(arguments))]);
        let call = [("id", id.into()), ("type", "function".into()), ("function", function)];
        self.tool_calls.push(Json::object(call));
    }

    pub(super) fn bytes(&self) -> usize {
        let calls = self.tool_calls.iter().map(|call| call.to_string().len());
        self.texts().map(|(_, text)| text.len()).chain(calls).sum()
    }

    pub(super) fn to_json(&self) -> Json {
        let calls = (!self.tool_calls.is_empty())
            .then(|| ("tool_calls", Json::Array(self.tool_calls.clone())));
        Json::object(self.texts().map(|(field, text)| (field, text.into())).chain(calls))
    }

    fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = [
            // transformers adds this name, for gpt-oss.
            ("thinking", self.reasoning.as_ref()),
            ("role", Some(&self.role)),
            ("content", Some(&self.content)),
            ("name", self.name.as_ref()),
            ("reasoning_content", self.reasoning.as_ref()),
            ("tool_call_id", self.tool_call_id.as_ref()),
        ];
        all.into_iter().filter_map(|(field, text)| Some((field, text?.as_str())))
    }
}

/// In a form that reads back as the same message.
#[doc(hidden)]
impl Serialize for Message {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(writer)
    }
}

#[doc(hidden)]
impl TryFrom<Json> for Message {
    type Error = String;

    fn try_from(message: Json) -> Read<Self> {
        const OWN: &str =
            "role content name reasoning_content reasoning thinking tool_calls tool_call_id";
        let mut fields = known("a message", message, OWN, "parsed")?;
        let calls = match fields.swap_remove("tool_calls") {
            None => vec![],
            Some(Json::Array(calls)) => calls.into_iter().map(call).collect::<Read<_>>()?,
            Some(_) => return Err("a message's `tool_calls` is not a list".into()),
        };
        if let Some(Json::Array(parts)) = fields.get("content") {
            let texts = parts.iter().map(text_of_part).collect::<Result<Vec<_>, _>>()?;
            fields.insert("content".into(), Json::String(texts.join("\n")));
        }
        let mut text = |field: &str| match fields.swap_remove(field) {
            Some(Json::String(text)) => Ok(Some(text)),
            Some(_) => Err(format!("a message's `{field}` is not a string")),
            None => Ok(None),
        };
        let role = text("role")?.ok_or("a message has no `role`")?;
        let given = [text("reasoning_content")?, text("reasoning")?, text("thinking")?];
        let mut given = given.into_iter().flatten();
        let reasoning = given.next();
        if given.any(|other| Some(other) != reasoning) {
            return Err("a message has its reasoning under two names, and they differ".into());
        }
        let has_more = !calls.is_empty() || reasoning.is_some();
        if has_more && role != "assistant" {
            return Err("only an assistant's message has `tool_calls` or reasoning".into());
        }
        let content = text("content")?.or(has_more.then(String::new));
        let content = content.ok_or("a message has no `content`")?;
        let (name, tool_call_id) = (text("name")?, text("tool_call_id")?);
        Ok(Self { role, content, name, reasoning, tool_calls: calls, tool_call_id })
    }
}

/// An object's `own` fields, in their order. Client libraries add the `derived` one to a reply.
fn known(what: &str, object: Json, own: &str, derived: &str) -> Read<Object> {
    let Json::Object(mut fields) = object else { return Err(format!("{what} is not an object")) };
    fields.retain(|name, value| !value.says_nothing() && name != derived);
    match fields.keys().find(|name| !own.split(' ').any(|known| known == *name)) {
        Some(other) => {
            Err(format!("{what} has the field `{}`, which is not supported", excerpt(other)))
        }
        None => Ok(fields),
    }
}

fn call(call: Json) -> Read<Json> {
    let mut call = known("a tool call", call, "id type function", "index")?;
    if call.get("type").is_some_and(|kind| kind.as_str() != Some("function")) {
        return Err("a tool call's `type` is not `function`".into());
    }
    let given = call.get_mut("function").ok_or("a tool call has no `function`")?;
    let what = "a tool call's `function`";
    let mut function = known(what, std::mem::take(given), "name arguments", "parsed_arguments")?;
    function.get("name").and_then(Json::as_str).ok_or_else(|| format!("{what} has no `name`"))?;
    let arguments = function.entry("arguments".into()).or_insert("".into());
    if let Json::String(text) = arguments {
        *arguments = parsed(text);
    }
    *given = Json::Object(function);
    Ok(Json::Object(call))
}

/// OpenAI's API has arguments as a text, and templates expect an object.
fn parsed(arguments: &str) -> Json {
    match arguments.parse() {
        Ok(object @ Json::Object(_)) => object,
        _ if arguments.is_empty() => Json::object([]),
        _ => arguments.into(),
    }
}

fn text_of_part(part: &Json) -> Result<&str, &'static str> {
    let text = part.get("text").filter(|_| part.get("type") == Some(&"text".into()));
    text.and_then(Json::as_str).ok_or("a part of a message's `content` is not of the type `text`")
}
