//! OpenAI's parameters as a request that can be proved. None that changes a text is ignored.

use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use sworn::{Decoding, Error, Message, Prompt, Request};

use crate::failure::{Failure, Result};
use crate::{Shared, seed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    Chat,
    Completion,
}

pub struct Parameters {
    pub request: Request,
    pub is_streamed: bool,
    /// Whether a stream ends with a count of its tokens.
    pub wants_usage: bool,
}

impl Parameters {
    pub fn read(body: &[u8], endpoint: Endpoint, shared: &Shared) -> Result<Self> {
        let mut fields = Fields::parse(body)?;
        if let Some(model) = fields.take::<String>("model", "a string")? {
            check_model(&model, shared)?;
        }
        let (prompt_name, prompt) = match endpoint {
            Endpoint::Chat => ("messages", fields.messages()?),
            Endpoint::Completion => ("prompt", fields.prompt()?),
        };
        let mut request = Request::new(prompt);
        let limit_name;
        (limit_name, request.max_new_tokens) = fields.token_limit(shared.settings.max_tokens)?;
        request.nonce = fields.take("nonce", "a string")?;
        request.decoding = fields.decoding(&request)?;
        if shared.settings.greedy_only && request.decoding != Decoding::GREEDY {
            return Err(Failure::invalid("temperature", "must be 0 on this server"));
        }
        let is_streamed = fields.take("stream", "true or false")?.unwrap_or(false);
        let options = fields.take::<Map<String, Value>>("stream_options", "an object")?;
        let wants_usage = options.is_some_and(|all| all.get("include_usage") == Some(&json!(true)));
        fields.refuse_the_rest()?;

        request.check(&shared.commitment).map_err(|error| {
            let (param, code) = match error {
                Error::PromptTooLong { .. } => (prompt_name, "context_length_exceeded"),
                Error::TokenLimit { .. } => (limit_name, "context_length_exceeded"),
                Error::TooManyBytes { part: "nonce", .. } => ("nonce", "invalid_value"),
                _ => (prompt_name, "invalid_value"),
            };
            // The check reads only the request and the commitment, so its errors are public.
            Failure::new(StatusCode::BAD_REQUEST, code, error).of(param)
        })?;
        Ok(Self { request, is_streamed, wants_usage })
    }
}

fn check_model(model: &str, shared: &Shared) -> Result<()> {
    let name = &shared.settings.name;
    if model == name || model == shared.commitment.id().to_string() {
        return Ok(());
    }
    let message = format!("this server's only model is `{name}`");
    Err(Failure::new(StatusCode::NOT_FOUND, "model_not_found", message).of("model"))
}

/// Those that are not yet read. A null counts as absent.
struct Fields(Map<String, Value>);

impl Fields {
    fn parse(body: &[u8]) -> Result<Self> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        let mut fields: Map<String, Value> = serde_json::from_slice(body).map_err(|cause| {
            let message = format!("the body is not a JSON object: {cause}");
            Failure::new(StatusCode::BAD_REQUEST, "invalid_json", message)
        })?;
        fields.retain(|_, value| !value.is_null());
        Ok(Self(fields))
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str, kind: &str) -> Result<Option<T>> {
        let value = self.0.remove(name).map(serde_json::from_value).transpose();
        value.map_err(|_| Failure::invalid(name, format_args!("must be {kind}")))
    }

    fn require(&mut self, name: &str) -> Result<Value> {
        self.0.remove(name).ok_or_else(|| Failure::invalid(name, "is missing"))
    }

    fn messages(&mut self) -> Result<Prompt> {
        let messages = serde_json::from_value::<Vec<Message>>(self.require("messages")?);
        let unusable = |cause| Failure::invalid("messages", format_args!("is refused: {cause}"));
        messages.map(Prompt::Chat).map_err(unusable)
    }

    fn prompt(&mut self) -> Result<Prompt> {
        let prompt = match self.require("prompt")? {
            Value::Array(mut batch) if batch.len() == 1 && !batch[0].is_number() => batch.remove(0),
            prompt => prompt,
        };
        match prompt {
            Value::String(text) => Ok(Prompt::Text(text)),
            ids => serde_json::from_value(ids).map(Prompt::Ids).map_err(|_| {
                Failure::invalid("prompt", "must be one string or one list of token ids")
            }),
        }
    }

    /// With the name that it was given under.
    fn token_limit(&mut self, most: usize) -> Result<(&'static str, Option<usize>)> {
        const OLD: &str = "max_tokens";
        const NEW: &str = "max_completion_tokens";
        let kind = format!("a whole number from 1 to {most}, this server's limit");
        let (name, limit) = match (self.take(OLD, &kind)?, self.take(NEW, &kind)?) {
            (Some(old), Some(new)) if old != new => {
                return Err(Failure::invalid(OLD, format_args!("differs from `{NEW}`")));
            }
            (old, None) => (OLD, old),
            (_, new) => (NEW, new),
        };
        if limit.is_some_and(|limit| !(1..=most).contains(&limit)) {
            return Err(Failure::invalid(name, format_args!("must be {kind}")));
        }
        Ok((name, limit))
    }

    fn decoding(&mut self, request: &Request) -> Result<Decoding> {
        let seed = self.take("seed", "a whole number from 0 to 2^64 − 1")?;
        let top_k = self.take::<std::num::NonZeroU32>("top_k", "a whole number from 1")?;
        let temperature = self.take("temperature", "a number")?.unwrap_or(0.0);
        let seed = seed.unwrap_or_else(|| seed::derive(&request.prompt, request.nonce.as_deref()));
        Decoding::sampled(temperature, seed, top_k.map(Into::into))
            .map_err(|_| Failure::invalid("temperature", "must be 0, or from 0.001 to 100"))
    }

    fn refuse_the_rest(self) -> Result<()> {
        let Some((name, _)) = self.0.iter().find(|(name, value)| !is_neutral(name, value)) else {
            return Ok(());
        };
        let message = format!(
            "`{name}` cannot be proved as given, so leave it out; Sworn proves `max_tokens`, \
             `temperature`, `seed`, `top_k` and `nonce`"
        );
        Err(Failure::new(StatusCode::BAD_REQUEST, "unsupported_parameter", message).of(name))
    }
}

/// Whether the response is the same with this parameter as without it.
fn is_neutral(name: &str, value: &Value) -> bool {
    match name {
        "user" => true,
        "top_p" | "n" | "best_of" | "repetition_penalty" => value.as_f64() == Some(1.0),
        "frequency_penalty" | "presence_penalty" | "min_p" => value.as_f64() == Some(0.0),
        "logprobs" | "echo" | "store" => *value == false,
        "stop" => *value == json!([]) || *value == "",
        "tools" => *value == json!([]),
        "logit_bias" => *value == json!({}),
        "response_format" => *value == json!({ "type": "text" }),
        _ => false,
    }
}
