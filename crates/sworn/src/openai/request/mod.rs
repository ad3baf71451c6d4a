//! The one reading of a request's body, for the server and for the verifier.
//!
//! Each parameter reaches the [`Request`], or cannot change the answer, or is refused.

mod fields;
mod guidance;
mod items;
mod lines;
mod neutral;
mod parameters;
mod scores;
pub(super) mod session;

use std::path::Path;

pub use fields::Refusal;
use fields::{Fields, Read};
use scores::Scoring;
use serde_json::Value;
use session::Session;
use sworn_text::json::Json;

use super::Extras;
use crate::{Decoding, Error, Logprobs, Prompt, Request, Result, seed};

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
            Endpoint::Chat => (vec![parameters::messages(&mut fields)?], None),
            Endpoint::Completion => (parameters::prompts(&mut fields)?, None),
            Endpoint::Response => (vec![Prompt::Chat(vec![])], Some(Session::read(&mut fields)?)),
        };
        let draws = parameters::draws(&mut fields, endpoint, prompts.len())?;
        let (mut request, limit_name) =
            (Request::new(""), parameters::limit_name(&fields, endpoint));
        let schema_name;
        let scoring = Scoring::read(&mut fields, endpoint)?;
        request.logprobs = scoring.logprobs();
        let is_zero =
            fields.unread.get(limit_name).is_some_and(|limit| Value::from(limit.clone()) == 0);
        request.max_new_tokens = match request.logprobs {
            Logprobs::All if is_zero => fields.json(limit_name).map(|_| 0),
            _ => parameters::token_limit(&mut fields, limit_name)?,
        };
        request.salt = parameters::salt(&mut fields)?;
        // Whoever learnt its id could ask the model to repeat a stored prompt.
        session.iter_mut().for_each(|session| session.is_stored &= request.salt.is_none());
        request.nonce = fields.take("nonce", "a string")?;
        request.decoding = parameters::decoding(&mut fields)?;
        request.stop_strings = parameters::stop_strings(&mut fields)?;
        request.ignore_eos = fields.flag("ignore_eos")?.unwrap_or(false);
        (request.guidance, schema_name) = guidance::read(&mut fields, endpoint)?;
        let unseeded = if request.nonce.is_some() { Seed::Derived } else { Seed::Free };
        let seed = parameters::given_seed(&mut fields)?.map_or(unseeded, Seed::Given);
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
