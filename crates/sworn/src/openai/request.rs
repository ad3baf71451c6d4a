//! The one reading of a request's body, for the server and for the verifier.
//!
//! Each parameter reaches the [`Request`], or cannot change the answer, or is refused.

use std::fmt::Display;
use std::num::NonZero;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::excerpt;
use super::json::{self, Object};
use crate::{Decoding, Error, Message, Prompt, Request, Result, seed, stop_strings};

/// Those of OpenAI's API. Many templates write any role, so a misspelt one would pass unseen.
const ROLES: [&str; 6] = ["system", "developer", "user", "assistant", "tool", "function"];

/// The route that a body is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Endpoint {
    /// `/v1/chat/completions`
    Chat,
    /// `/v1/completions`
    Completion,
}

/// Why a request's body is refused, in the fields of OpenAI's form of error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Refusal {
    /// `invalid_json`, `invalid_value` or `unsupported_parameter`.
    pub code: &'static str,
    /// The parameter that is at fault.
    pub param: Option<String>,
    /// The cause, in words.
    pub message: String,
}

impl Refusal {
    fn invalid(param: &str, problem: impl Display) -> Self {
        let message = format!("`{param}` {problem}");
        Self { code: "invalid_value", param: Some(param.into()), message }
    }

    fn no_object(cause: impl Display) -> Self {
        let message = format!("the body is not a JSON object: {cause}");
        Self { code: "invalid_json", param: None, message }
    }
}

type Read<T> = std::result::Result<T, Refusal>;

/// What a client posted. Its hidden fields are for the server, and may change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestBody {
    /// With the derived seed, if it samples and names none.
    #[doc(hidden)]
    pub request: Request,
    #[doc(hidden)]
    pub endpoint: Endpoint,
    /// A name, or a model id.
    #[doc(hidden)]
    pub model: Option<String>,
    /// The parameter that the token limit was given as.
    #[doc(hidden)]
    pub limit_name: &'static str,
    #[doc(hidden)]
    pub is_streamed: bool,
    /// Whether a stream ends with a count of its tokens.
    #[doc(hidden)]
    pub wants_usage: bool,
}

impl RequestBody {
    /// Four times what the server takes, so that a body may be saved with other white space.
    const MAX_BYTES: usize = 4 << 20;

    /// Reads a file that holds the body as it was sent.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&sworn_files::read(path.as_ref(), "request", Self::MAX_BYTES as u64)?)
    }

    /// Takes the body as it was sent. It is a chat's if it has `messages`.
    pub fn from_bytes(body: &[u8]) -> Result<Self> {
        Error::check_size("request", body, Self::MAX_BYTES)?;
        let fields = Fields::parse(body)?;
        let is_chat = fields.0.contains_key("messages");
        Ok(fields.read(if is_chat { Endpoint::Chat } else { Endpoint::Completion })?)
    }

    #[doc(hidden)]
    pub fn posted_to(endpoint: Endpoint, body: &[u8]) -> Read<Self> {
        Fields::parse(body)?.read(endpoint)
    }
}

/// Those that are not yet read. A null counts as absent.
struct Fields(Object);

impl Fields {
    fn parse(body: &[u8]) -> Read<Self> {
        let value = json::parse(json::text(body).map_err(Refusal::no_object)?);
        let Value::Object(mut fields) = value.map_err(Refusal::no_object)? else {
            return Err(Refusal::no_object("it does not start with `{`"));
        };
        fields.retain(|_, value| !value.is_null());
        Ok(Self(fields))
    }

    fn read(mut self, endpoint: Endpoint) -> Read<RequestBody> {
        let model = self.take("model", "a string")?;
        let mut request = Request::new(match endpoint {
            Endpoint::Chat => self.messages()?,
            Endpoint::Completion => self.prompt()?,
        });
        let limit_name;
        (limit_name, request.max_new_tokens) = self.token_limit()?;
        request.nonce = self.take("nonce", "a string")?;
        request.decoding = self.decoding(&request)?;
        request.stop_strings = self.stop_strings()?;
        let is_streamed = self.take("stream", "true or false")?.unwrap_or(false);
        let options = self.take::<Object>("stream_options", "an object")?;
        let wants_usage = options.is_some_and(|all| all.get("include_usage") == Some(&json!(true)));
        self.refuse_the_rest()?;
        Ok(RequestBody { request, endpoint, model, limit_name, is_streamed, wants_usage })
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str, kind: &str) -> Read<Option<T>> {
        let value = self.0.remove(name).map(serde_json::from_value).transpose();
        value.map_err(|_| Refusal::invalid(name, format_args!("must be {kind}")))
    }

    fn require(&mut self, name: &str) -> Read<Value> {
        self.0.remove(name).ok_or_else(|| Refusal::invalid(name, "is missing"))
    }

    fn messages(&mut self) -> Read<Prompt> {
        let messages = serde_json::from_value::<Vec<Message>>(self.require("messages")?);
        let unusable = |cause| Refusal::invalid("messages", format_args!("is refused: {cause}"));
        let messages = messages.map_err(unusable)?;
        if let Some(odd) = messages.iter().find(|message| !ROLES.contains(&message.role.as_str())) {
            let (role, known) = (excerpt(&odd.role), ROLES.join(", "));
            let problem = format_args!("has the unknown role {role:?}; the roles are {known}");
            return Err(Refusal::invalid("messages", problem));
        }
        Ok(Prompt::Chat(messages))
    }

    fn prompt(&mut self) -> Read<Prompt> {
        let prompt = match self.require("prompt")? {
            Value::Array(mut batch) if batch.len() == 1 && !batch[0].is_number() => batch.remove(0),
            prompt => prompt,
        };
        match prompt {
            Value::String(text) => Ok(Prompt::Text(text)),
            ids => serde_json::from_value(ids).map(Prompt::Ids).map_err(|_| {
                Refusal::invalid("prompt", "must be one string or one list of token ids")
            }),
        }
    }

    /// With the name that it was given under.
    fn token_limit(&mut self) -> Read<(&'static str, Option<usize>)> {
        const OLD: &str = "max_tokens";
        const NEW: &str = "max_completion_tokens";
        let mut limit = |name| Ok(self.count(name)?.map(|limit| limit as usize));
        match (limit(OLD)?, limit(NEW)?) {
            (Some(old), Some(new)) if old != new => {
                Err(Refusal::invalid(OLD, format_args!("differs from `{NEW}`")))
            }
            (old, None) => Ok((OLD, old)),
            (_, new) => Ok((NEW, new)),
        }
    }

    fn count(&mut self, name: &str) -> Read<Option<u32>> {
        Ok(self.take(name, "a whole number from 1 to 2^32 − 1")?.map(NonZero::<u32>::get))
    }

    fn decoding(&mut self, request: &Request) -> Read<Decoding> {
        let seed = self.take("seed", "a whole number from 0 to 2^64 − 1")?;
        let top_k = self.count("top_k")?;
        let temperature = self.take("temperature", "a number")?.unwrap_or(0.0);
        let seed = seed.unwrap_or_else(|| seed::derive(&request.prompt, request.nonce.as_deref()));
        let decoding = Decoding::sampled(temperature, seed, top_k)
            .map_err(|_| Refusal::invalid("temperature", "must be 0, or from 0.001 to 100"))?;
        match self.take("top_p", "a number")?.unwrap_or(1.0) {
            // Some clients ask for greedy decoding with both at 0.
            0.0 if decoding == Decoding::GREEDY => Ok(decoding),
            top_p => decoding
                .with_top_p(top_p)
                .map_err(|_| Refusal::invalid("top_p", "must be from 0.000001 to 1")),
        }
    }

    fn stop_strings(&mut self) -> Read<Vec<String>> {
        let stops = match self.0.remove("stop") {
            None => vec![],
            Some(Value::String(one)) => Vec::from_iter((!one.is_empty()).then_some(one)),
            Some(list) => serde_json::from_value(list)
                .map_err(|_| Refusal::invalid("stop", "must be a string or a list of strings"))?,
        };
        let unusable = |cause| Refusal::invalid("stop", format_args!("is refused: {cause}"));
        stop_strings::check(&stops).map(|()| stops).map_err(unusable)
    }

    fn refuse_the_rest(self) -> Read<()> {
        let Some((name, _)) = self.0.iter().find(|(name, value)| !is_neutral(name, value)) else {
            return Ok(());
        };
        let name = excerpt(name);
        let message = format!(
            "`{name}` cannot be proved as given, so leave it out; Sworn proves `max_tokens`, \
             `temperature`, `seed`, `top_k`, `top_p`, `stop` and `nonce`"
        );
        Err(Refusal { code: "unsupported_parameter", param: Some(name), message })
    }
}

/// Whether the response is the same with this parameter as without it.
fn is_neutral(name: &str, value: &Value) -> bool {
    match name {
        "user" => true,
        "n" | "best_of" | "repetition_penalty" => value.as_f64() == Some(1.0),
        "frequency_penalty" | "presence_penalty" | "min_p" => value.as_f64() == Some(0.0),
        "logprobs" | "echo" | "store" => *value == false,
        "tools" => *value == json!([]),
        "logit_bias" => *value == json!({}),
        "response_format" => *value == json!({ "type": "text" }),
        _ => false,
    }
}
