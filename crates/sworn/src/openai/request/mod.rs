//! The one reading of a request's body, for the server and for the verifier.
//!
//! Each parameter reaches the [`Request`], or cannot change the answer, or is refused.

mod fields;
mod guidance;
mod lines;
mod neutral;
mod scores;

use std::num::NonZero;
use std::path::Path;

pub use fields::Refusal;
pub(super) use fields::{Fields, Read};
use scores::Scoring;
use serde_json::Value;
use sworn_text::json::{Json, excerpt};

use super::Extras;
use super::responses::Session;
use crate::{
    Decoding, Error, Logprobs, Message, Prompt, Request, Result, Salt, seed, stop_strings,
};

/// Those of OpenAI's API. Many templates write any role, so a misspelt one would pass unseen.
const ROLES: [&str; 6] = ["system", "developer", "user", "assistant", "tool", "function"];
/// For all of a request's prompts together.
pub(super) const CHOICES: usize = 128;

/// The route that a body is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Endpoint {
    /// `/v1/chat/completions`
    Chat,
    /// `/v1/completions`
    Completion,
    /// `/v1/responses`
    Response,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Seed {
    Given(u64),
    /// From the nonce and the prompt.
    Derived,
    /// The server's to choose.
    Free,
}

/// What a client posted. Its hidden fields are for the server, and may change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestBody {
    /// One for each prompt. `decoding` gives each choice its seed.
    #[doc(hidden)]
    pub requests: Vec<Request>,
    /// The choices of each prompt.
    #[doc(hidden)]
    pub draws: usize,
    seed: Seed,
    scoring: Scoring,
    #[doc(hidden)]
    pub endpoint: Endpoint,
    /// A name, or a model id.
    #[doc(hidden)]
    pub model: Option<String>,
    /// The parameter that the token limit was given as.
    #[doc(hidden)]
    pub limit_name: &'static str,
    /// The same for a schema.
    #[doc(hidden)]
    pub schema_name: &'static str,
    #[doc(hidden)]
    pub is_streamed: bool,
    /// Whether a stream ends with a count of its tokens.
    #[doc(hidden)]
    pub wants_usage: bool,
    /// For `/v1/responses`. The chat is empty until that is resolved.
    #[doc(hidden)]
    pub session: Option<Session>,
}

impl RequestBody {
    /// Four times what the server takes, so that a body may be saved with other white space.
    const MAX_BYTES: usize = 4 << 20;

    /// Reads a file that holds the body as it was sent.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&sworn_files::read(path.as_ref(), "request", Self::MAX_BYTES as u64)?)
    }

    /// Takes the body as it was sent. `messages`, `input` or `prompt` says which route it is for.
    pub fn from_bytes(body: &[u8]) -> Result<Self> {
        Error::check_size("request", body, Self::MAX_BYTES)?;
        let fields = Fields::parse(body)?;
        let endpoint = match ["messages", "input"].map(|name| fields.unread.contains_key(name)) {
            [true, _] => Endpoint::Chat,
            [_, true] => Endpoint::Response,
            _ => Endpoint::Completion,
        };
        Ok(Self::read(fields, endpoint)?)
    }

    #[doc(hidden)]
    pub fn posted_to(endpoint: Endpoint, body: &[u8]) -> Read<Self> {
        Self::read(Fields::parse(body)?, endpoint)
    }

    #[doc(hidden)]
    pub fn choices(&self) -> usize {
        self.requests.len() * self.draws
    }

    /// That of a choice, whose seed is `free` if the request leaves it to the server.
    #[doc(hidden)]
    pub fn decoding(&self, choice: usize, free: u64) -> Decoding {
        let (request, draw) = (&self.requests[choice / self.draws], (choice % self.draws) as u64);
        request.decoding.with_seed(match self.seed {
            Seed::Given(seed) => seed.wrapping_add(draw),
            Seed::Derived => {
                seed::derive(&request.prompt, request.nonce.as_deref(), request.salt.as_ref())
                    + draw
            }
            Seed::Free => free,
        })
    }

    #[doc(hidden)]
    pub fn extras(&self, choice: usize) -> Extras {
        let Scoring { has_echo, has_best } = self.scoring;
        let echo = has_echo.then(|| self.requests[choice / self.draws].prompt.clone());
        Extras { echo, has_best, is_chat: self.endpoint == Endpoint::Chat }
    }

    pub(crate) fn leaves_seed_free(&self) -> bool {
        self.seed == Seed::Free
    }

    fn read(mut fields: Fields, endpoint: Endpoint) -> Read<Self> {
        let model = fields.take("model", "a string")?;
        let (prompts, mut session) = match endpoint {
            Endpoint::Chat => (vec![messages(&mut fields)?], None),
            Endpoint::Completion => (prompts(&mut fields)?, None),
            Endpoint::Response => (vec![Prompt::Chat(vec![])], Some(Session::read(&mut fields)?)),
        };
        let draws = draws(&mut fields, endpoint, prompts.len())?;
        let (mut request, limit_name) = (Request::new(""), limit_name(&fields, endpoint));
        let schema_name;
        let scoring = Scoring::read(&mut fields, endpoint)?;
        request.logprobs = scoring.logprobs();
        let is_zero =
            fields.unread.get(limit_name).is_some_and(|limit| Value::from(limit.clone()) == 0);
        request.max_new_tokens = match request.logprobs {
            Logprobs::All if is_zero => fields.json(limit_name).map(|_| 0),
            _ => token_limit(&mut fields, limit_name)?,
        };
        request.salt = salt(&mut fields)?;
        // Whoever learnt its id could ask the model to repeat a stored prompt.
        session.iter_mut().for_each(|session| session.is_stored &= request.salt.is_none());
        request.nonce = fields.take("nonce", "a string")?;
        request.decoding = decoding(&mut fields)?;
        request.stop_strings = stop_strings(&mut fields)?;
        request.ignore_eos = fields.flag("ignore_eos")?.unwrap_or(false);
        (request.guidance, schema_name) = guidance::read(&mut fields, endpoint)?;
        let unseeded = if request.nonce.is_some() { Seed::Derived } else { Seed::Free };
        let seed = given_seed(&mut fields)?.map_or(unseeded, Seed::Given);
        let is_streamed = fields.flag("stream")?.unwrap_or(false);
        let wants_usage =
            fields.object("stream_options")?.json("include_usage") == Some(Json::Bool(true));
        fields.finish(|name, value| {
            neutral::is_neutral(name, value, request.decoding == Decoding::GREEDY)
        })?;
        if request.only_echoes() {
            // With no token to pick, these change nothing.
            (request.decoding, request.ignore_eos) = (Decoding::GREEDY, false);
            request.stop_strings.clear();
        }
        let requests =
            prompts.into_iter().map(|prompt| Request { prompt, ..request.clone() }).collect();
        Ok(Self {
            requests,
            draws,
            seed,
            scoring,
            endpoint,
            model,
            limit_name,
            schema_name,
            is_streamed,
            wants_usage,
            session,
        })
    }
}

fn messages(fields: &mut Fields) -> Read<Prompt> {
    let Json::Array(all) = fields.require("messages")? else {
        return Err(Refusal::invalid("messages", "must be a list"));
    };
    let read = |own| Message::try_from(own).map_err(|cause| Refusal::because("messages", cause));
    let checked = |own| read(own).and_then(|message| with_known_role("messages", message));
    all.into_iter().map(checked).collect::<Read<_>>().map(Prompt::Chat)
}

pub(super) fn with_known_role(param: &str, message: Message) -> Read<Message> {
    if ROLES.contains(&message.role.as_str()) {
        return Ok(message);
    }
    let (role, known) = (excerpt(&message.role), ROLES.join(", "));
    Err(Refusal::invalid(
        param,
        format_args!("has the unknown role {role:?}; the roles are {known}"),
    ))
}

fn prompts(fields: &mut Fields) -> Read<Vec<Prompt>> {
    let all = match fields.require("prompt")?.into() {
        Value::Array(batch) if batch.first().is_some_and(|first| !first.is_number()) => batch,
        one => vec![one],
    };
    let read = |prompt| match prompt {
        Value::String(text) => Ok(Prompt::Text(text)),
        ids => serde_json::from_value(ids).map(Prompt::Ids),
    };
    let problem = "must be a string or a list of token ids, or a list of those";
    all.into_iter()
        .map(read)
        .collect::<serde_json::Result<_>>()
        .map_err(|_| Refusal::invalid("prompt", problem))
}

fn draws(fields: &mut Fields, endpoint: Endpoint, prompts: usize) -> Read<usize> {
    // Some clients write 1 as 1.0.
    let is_one = |value: &Json| matches!(value, Json::Number(own) if own.as_f64() == Some(1.0));
    if fields.unread.get("n").is_none_or(is_one) {
        fields
            .unread
            .retain(|name, value| !(["n", "best_of"].contains(&name.as_str()) && is_one(value)));
    }
    let (draws, best_of) = (count(fields, "n")?.unwrap_or(1), count(fields, "best_of")?);
    if best_of.is_some_and(|all| all != draws) {
        return Err(Refusal::invalid(
            "best_of",
            "must be `n`, since no proof shows which choices are best",
        ));
    }
    let most = if endpoint == Endpoint::Response { 1 } else { CHOICES };
    if prompts.saturating_mul(draws) > most {
        let name = if draws > 1 { "n" } else { "prompt" };
        return Err(Refusal::invalid(
            name,
            format_args!("asks for more choices than {most}, this route's limit"),
        ));
    }
    Ok(draws)
}

const OLD_LIMIT: &str = "max_tokens";

fn limit_name(fields: &Fields, endpoint: Endpoint) -> &'static str {
    match endpoint {
        Endpoint::Response => "max_output_tokens",
        _ if fields.unread.contains_key("max_completion_tokens") => "max_completion_tokens",
        _ => OLD_LIMIT,
    }
}

fn token_limit(fields: &mut Fields, name: &str) -> Read<Option<usize>> {
    match (count(fields, name)?, count(fields, OLD_LIMIT)?) {
        (Some(new), Some(old)) if old != new => {
            Err(Refusal::invalid(OLD_LIMIT, format_args!("differs from `{name}`")))
        }
        (new, old) => Ok(new.or(old)),
    }
}

fn count(fields: &mut Fields, name: &str) -> Read<Option<usize>> {
    let count = fields.take::<NonZero<u32>>(name, "a whole number from 1 to 2^32 − 1")?;
    Ok(count.map(|count| count.get() as usize))
}

fn salt(fields: &mut Fields) -> Read<Option<Salt>> {
    match (fields.flag("hide_prompt")?.unwrap_or(false), fields.take::<String>("salt", "a string")?)
    {
        (false, None) => Ok(None),
        (true, Some(hex)) => hex.parse().map(Some).map_err(|cause| Refusal::because("salt", cause)),
        (true, None) => Err(Refusal::invalid("salt", "is missing, and `hide_prompt` needs one")),
        (false, Some(_)) => Err(Refusal::invalid("salt", "is for `hide_prompt`; set that to true")),
    }
}

/// As in vLLM, −1 is none. OpenAI's seeds have a sign, and one with a sign is taken modulo 2^64.
fn given_seed(fields: &mut Fields) -> Read<Option<u64>> {
    let seed = fields.take::<i128>("seed", "a whole number from −2^63 to 2^64 − 1")?;
    Ok(seed.filter(|seed| *seed != -1).map(|seed| seed as u64))
}

/// With the seed 0.
fn decoding(fields: &mut Fields) -> Read<Decoding> {
    const TOP_K: &str = "a whole number from 1 to 2^32 − 1, or 0 or −1 for none";
    let top_k = fields.take::<i64>("top_k", TOP_K)?.filter(|count| ![-1, 0].contains(count));
    let top_k = top_k.map(u32::try_from).transpose();
    let top_k = top_k.map_err(|_| Refusal::invalid("top_k", format_args!("must be {TOP_K}")))?;
    let temperature = fields.take("temperature", "a number")?.unwrap_or(0.0);
    let decoding = Decoding::sampled(temperature, 0, top_k)
        .map_err(|_| Refusal::invalid("temperature", "must be 0, or from 0.001 to 100"))?;
    match fields.take("top_p", "a number")?.unwrap_or(1.0) {
        // Some clients ask for greedy decoding with both at 0.
        0.0 if decoding == Decoding::GREEDY => Ok(decoding),
        top_p => decoding
            .with_top_p(top_p)
            .map_err(|_| Refusal::invalid("top_p", "must be from 0.000001 to 1")),
    }
}

fn stop_strings(fields: &mut Fields) -> Read<Vec<String>> {
    let stops = match fields.json("stop") {
        None => vec![],
        Some(Json::String(one)) => Vec::from_iter((!one.is_empty()).then_some(one)),
        Some(list) => serde_json::from_value(list.into())
            .map_err(|_| Refusal::invalid("stop", "must be a string or a list of strings"))?,
    };
    stop_strings::check(&stops).map(|()| stops).map_err(|cause| Refusal::because("stop", cause))
}
