//! Whether this server takes a request. The library reads it, as it does for each verifier.

use axum::http::StatusCode;
use sworn::internal::batch::{self, Prepared};
use sworn::openai::responses::Turn;
use sworn::openai::{Endpoint, RequestBody};
use sworn::{Decoding, Error, Logprobs, ModelId, Request};

use super::Shared;
use crate::Model;
use crate::failure::{Failure, Result};
use crate::job::Job;

/// Clients that read JSON numbers as doubles get a seed exactly.
const SEED_BITS: u32 = 53;

/// The body, the place of its model, and each of its choices.
pub fn read(
    body: &[u8],
    endpoint: Endpoint,
    shared: &Shared,
) -> Result<(RequestBody, usize, Vec<Prepared>)> {
    let mut body = RequestBody::posted_to(endpoint, body)?;
    let model = find_model(body.model.as_deref(), shared)?;
    check_settings(&body, &shared.models[model], shared)?;
    let previous = body.session.as_ref().and_then(|session| session.previous.clone());
    body.resolve(|id| find_turn(id, previous.as_deref() == Some(id), shared))?;

    // A chat goes on to its end token, and a plain completion has the library's default.
    let most = (endpoint != Endpoint::Completion).then_some(shared.settings.max_tokens);
    let (Model { key, prefix, .. }, profile, mut choices) =
        (&shared.models[model], &shared.profiles[model], Vec::new());
    for request in &body.requests {
        let prepared = batch::prepare(key, profile, request, prefix.as_ref(), most);
        let prepared = prepared.map_err(|error| refusal(error, &body, request))?;
        for _ in 0..body.draws {
            let fresh = rand::random::<u64>() % (1 << SEED_BITS);
            choices.push(prepared.drawn_by(body.decoding(choices.len(), fresh)));
        }
    }
    Ok((body, model, choices))
}

fn check_settings(body: &RequestBody, model: &Model, shared: &Shared) -> Result<()> {
    let (request, settings) = (&body.requests[0], &shared.settings);
    if request.max_new_tokens.is_some_and(|limit| limit > settings.max_tokens) {
        let problem = format!(
            "must be a whole number from 1 to {}, this server's limit",
            settings.max_tokens
        );
        return Err(Failure::invalid(body.limit_name, problem));
    }
    if settings.greedy_only && request.decoding != Decoding::GREEDY {
        return Err(Failure::invalid("temperature", "must be 0 on this server"));
    }
    let has_secrets = !model.key.is_public() || model.prefix.is_some();
    if request.logprobs != Logprobs::None && has_secrets && !settings.logprobs {
        let message = "`logprobs` would show this model's hidden weights or system prompt, and its \
                       owner has not turned them on with --logprobs; leave it out";
        return Err(
            Failure::new(StatusCode::BAD_REQUEST, "unsupported_parameter", message).of("logprobs")
        );
    }
    if body.choices() > settings.queue {
        let problem = format!("asks for more choices than {}, this server's limit", settings.queue);
        return Err(Failure::invalid(if body.draws > 1 { "n" } else { "prompt" }, problem));
    }
    Ok(())
}

fn find_turn(id: &str, is_previous: bool, shared: &Shared) -> Result<Turn> {
    // PostgreSQL takes no NUL in a text.
    let answer = match id.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => shared.workshop.store.call(|store| store.answer(id))?,
        false => None,
    };
    answer.and_then(|answer| serde_json::from_str::<Job>(&answer).ok()?.turn()).ok_or_else(|| {
        let message = "the response that this request refers to has expired, or was never stored; \
                       send the whole conversation";
        let param = if is_previous { "previous_response_id" } else { "input" };
        Failure::new(StatusCode::BAD_REQUEST, "previous_response_not_found", message).of(param)
    })
}

/// The check reads no weight, so its errors are public.
fn refusal(error: Error, body: &RequestBody, request: &Request) -> Failure {
    let prompt_name = match body.endpoint {
        Endpoint::Chat => "messages",
        Endpoint::Response => "input",
        _ => "prompt",
    };
    let (param, code) = match error {
        Error::TooLittleMemory { .. } => {
            tracing::warn!("a request was refused: {error}");
            let message = "this server has too little memory to prove so many tokens; shorten \
                           the prompt, or lower `max_tokens`";
            return Failure::new(StatusCode::BAD_REQUEST, "context_length_exceeded", message);
        }
        Error::PromptTooLong { .. } => (prompt_name, "context_length_exceeded"),
        Error::TokenLimit { .. } => (body.limit_name, "context_length_exceeded"),
        Error::TooManyBytes { part: "nonce", .. } => ("nonce", "invalid_value"),
        Error::HiddenPrompt(_) => ("hide_prompt", "invalid_value"),
        Error::Score(_) => ("logprobs", "invalid_value"),
        Error::StopStrings(_) => ("stop", "invalid_value"),
        Error::Schema(_) => (body.schema_name, "invalid_value"),
        Error::Tools(_) | Error::ToolLost { .. } => ("tools", "invalid_value"),
        Error::Sampling(_) if request.decoding.top_p().is_some() => ("top_p", "invalid_value"),
        Error::Sampling(_) => ("temperature", "invalid_value"),
        _ => (prompt_name, "invalid_value"),
    };
    Failure::new(StatusCode::BAD_REQUEST, code, error).of(param)
}

/// The place of the first model that has this name or this id. With neither, it is the first of all.
pub fn find_model(name: Option<&str>, shared: &Shared) -> Result<usize> {
    let Some(name) = name else { return Ok(0) };
    let id = name.parse::<ModelId>().ok();
    let is_meant = |model: &Model| model.name == name || Some(model.key.commitment().id()) == id;
    shared.models.iter().position(is_meant).ok_or_else(|| {
        let message = "this server has no such model; `GET /v1/models` lists those that it has";
        Failure::new(StatusCode::NOT_FOUND, "model_not_found", message).of("model")
    })
}
