//! The routes, and those of them that only describe the server.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, Uri, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};
use sworn::openai::Endpoint;

use super::{
    BYTES, COMMITMENT, HEALTH, METRICS, Shared, access, completions, parameters, proofs, query,
};
use crate::failure::{Failure, Result};
use crate::{Model, json};

type Context = State<Arc<Shared>>;

pub fn router(shared: &Arc<Shared>) -> Router {
    let answer = |endpoint| {
        post(move |State(shared): Context, http: Request| {
            completions::create(endpoint, shared, http)
        })
    };
    let router = Router::new()
        .route("/v1/chat/completions", answer(Endpoint::Chat))
        .route("/v1/completions", answer(Endpoint::Completion))
        .route("/v1/responses", answer(Endpoint::Response))
        .route("/v1/models", get(models))
        .route("/v1/models/{*id}", get(model))
        .route("/v1/proofs/{id}", get(proofs::fetch))
        .route(COMMITMENT, get(commitment))
        .route(METRICS, get(metrics))
        .route(HEALTH[0], get(health))
        .route(HEALTH[1], get(health))
        .fallback(async || {
            Failure::new(StatusCode::NOT_FOUND, "unknown_route", "there is no such route")
        })
        .method_not_allowed_fallback(async || {
            let message = "this route does not take this method";
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", message)
        })
        .layer(from_fn_with_state(Arc::clone(shared), access::guard))
        .with_state(Arc::clone(shared));
    // It is outside the guard, since a browser asks for consent with no key.
    shared.origins.clone().into_iter().fold(router, Router::layer)
}

async fn health(State(shared): Context) -> Result<&'static str> {
    if !shared.models.iter().all(|model| sworn::internal::is_unchanged(&model.key)) {
        let message = "a key's file was written to while it was in use; restart the server";
        return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, "key_changed", message));
    }
    shared.check_health().map(|()| "ok\n")
}

async fn models(State(shared): Context) -> Response {
    let models: Vec<_> = (0..shared.models.len()).map(|index| describe(index, &shared)).collect();
    json::response(&json!({ "object": "list", "data": models }))
}

async fn model(
    State(shared): Context,
    id: std::result::Result<Path<String>, PathRejection>,
) -> Result<Response> {
    let name = id.map(|Path(name)| name).unwrap_or_default();
    Ok(json::response(&describe(parameters::find_model(Some(&name), &shared)?, &shared)))
}

fn describe(index: usize, shared: &Shared) -> Value {
    let Model { name, key, prefix } = &shared.models[index];
    let (id, context) = (key.commitment().id().to_string(), key.commitment().context());
    // A model whose name an earlier one has taken is listed by what does reach it.
    let is_first = shared.models[..index].iter().all(|earlier| earlier.name != *name);
    json!({
        "id": if is_first { name } else { &id },
        "object": "model", "created": shared.started, "owned_by": "sworn",
        "sworn": { "model_id": id, "context": context, "prefix_id": prefix.as_ref().map(|own| own.id.to_string()) },
    })
}

async fn commitment(State(shared): Context, uri: Uri) -> Result<Response> {
    let model = parameters::find_model(query(&uri, "model").as_deref(), &shared)?;
    Ok((BYTES, shared.commitments[model].clone()).into_response())
}

async fn metrics(State(shared): Context) -> Response {
    let backlog = shared.store(|store| store.backlog()).await.ok();
    let text = shared.workshop.metrics.render(shared.queue.taken(), backlog);
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response()
}
