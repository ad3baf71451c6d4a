//! Whether this server takes a request. The library reads it, as it does for each verifier.

use axum::http::StatusCode;
use sworn::internal::batch::{self, Parties};
use sworn::openai::{Endpoint, RequestBody};
use sworn::{Decoding, Error, ModelId};

use super::Shared;
use crate::Model;
use crate::engine::Admitted;
use crate::failure::{Failure, Result};

pub fn read(
    body: &[u8],
    endpoint: Endpoint,
    parties: Parties,
    shared: &Shared,
) -> Result<(RequestBody, Admitted)> {
    let body = RequestBody::posted_to(endpoint, body)?;
    let (request, most) = (&body.request, shared.settings.max_tokens);
    let model = find_model(body.model.as_deref(), shared)?;
    if request.max_new_tokens.is_some_and(|limit| limit > most) {
        let problem = format!("must be a whole number from 1 to {most}, this server's limit");
        return Err(Failure::invalid(body.limit_name, problem));
    }
    if shared.settings.greedy_only && request.decoding != Decoding::GREEDY {
        return Err(Failure::invalid("temperature", "must be 0 on this server"));
    }
    let prompt_name = if endpoint == Endpoint::Chat { "messages" } else { "prompt" };
    let prepared = batch::prepare(&shared.models[model].key, &shared.profiles[model], request).map_err(|error| {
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
            Error::StopStrings(_) => ("stop", "invalid_value"),
            Error::Sampling(_) if request.decoding.top_p().is_some() => ("top_p", "invalid_value"),
            Error::Sampling(_) => ("temperature", "invalid_value"),
            _ => (prompt_name, "invalid_value"),
        };
        // The check reads no weight, so its errors are public.
        Failure::new(StatusCode::BAD_REQUEST, code, error).of(param)
    })?;
    Ok((body, Admitted { model, prepared, parties }))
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
