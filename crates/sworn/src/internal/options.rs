//! The JSON that the Python and npm packages write, as a request or as what a proof must state.

use serde::Deserialize;
use sworn_text::json::Json;

use crate::{Continuation, Decoding, Error, Expected, Message, Prompt, Request};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Sworn(#[from] Error),
    #[error("{0}")]
    Request(String),
}

type Result<T> = std::result::Result<T, Failure>;

#[derive(Deserialize)]
pub struct Options {
    text: Option<String>,
    ids: Option<Vec<u32>>,
    messages: Option<Vec<Json>>,
    max_new_tokens: Option<usize>,
    ignore_eos: bool,
    temperature: Option<f64>,
    seed: Option<u64>,
    top_k: Option<u32>,
    top_p: Option<f64>,
    stop: Vec<String>,
    nonce: Option<String>,
    json_schema: Option<String>,
    chat_template_kwargs: Option<String>,
    salt: Option<String>,
    score: Option<String>,
    score_ids: Option<Vec<u32>>,
    // A request has none of these.
    model_id: Option<String>,
    choice: Option<usize>,
    completion: Option<String>,
    completion_ids: Option<Vec<u32>>,
}

impl Options {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|cause| Failure::Request(cause.to_string()))
    }

    pub fn expected(self) -> Result<Expected> {
        // Not by serde, since a line and a column of this JSON would mean nothing to a user.
        let messages = self.messages.map(|all| all.into_iter().map(Message::try_from).collect());
        let messages =
            Option::<std::result::Result<_, _>>::transpose(messages).map_err(Failure::Request)?;
        let (mut expected, ids) = (Expected::default(), self.ids.map(Prompt::Ids));
        expected.prompt = self.text.map(Prompt::Text).or(ids).or(messages.map(Prompt::Chat));
        expected.max_new_tokens = self.max_new_tokens;
        expected.ignore_eos = self.ignore_eos;
        expected.temperature = self.temperature;
        expected.seed = self.seed;
        expected.top_k = self.top_k;
        expected.top_p = self.top_p;
        expected.stop_strings = self.stop;
        expected.nonce = self.nonce;
        expected.salt = self.salt.as_deref().map(str::parse).transpose()?;
        expected.score =
            self.score.map(Continuation::Text).or(self.score_ids.map(Continuation::Ids));
        if let Some(schema) = self.json_schema {
            expected.guidance = expected.guidance.with_json_schema(&schema)?;
        }
        if let Some(kwargs) = self.chat_template_kwargs {
            expected.guidance = expected.guidance.with_chat_template_kwargs(&kwargs)?;
        }
        expected.model_id = self.model_id.as_deref().map(str::parse).transpose()?;
        expected.choice = self.choice;
        expected.completion = self.completion;
        expected.completion_ids = self.completion_ids;
        Ok(expected)
    }

    pub fn request(self) -> Result<Request> {
        let refuse = |problem: &str| Failure::Request(problem.into());
        let wanted = self.expected()?;
        let mut request = Request::new(wanted.prompt.ok_or_else(|| refuse("there is no prompt"))?);
        request.max_new_tokens = wanted.max_new_tokens;
        request.ignore_eos = wanted.ignore_eos;
        request.nonce = wanted.nonce;
        (request.salt, request.score) = (wanted.salt, wanted.score);
        request.guidance = wanted.guidance;
        request.stop_strings = wanted.stop_strings;
        request.decoding = match (wanted.temperature, wanted.seed, wanted.top_k, wanted.top_p) {
            (Some(0.0), ..) | (None, None, None, None) => Decoding::GREEDY,
            (Some(temperature), Some(seed), top_k, top_p) => {
                Decoding::sampled(temperature, seed, top_k)?.with_top_p(top_p.unwrap_or(1.0))?
            }
            (None, ..) => {
                return Err(refuse(
                    "seed, top_k and top_p are for sampling; add a temperature, such as 1",
                ));
            }
            (_, None, ..) => {
                return Err(refuse("sampling needs a seed, which the requester should choose"));
            }
        };
        Ok(request)
    }
}
