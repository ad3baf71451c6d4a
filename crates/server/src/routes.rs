//! The routes, and the API key that guards them.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, Uri, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use serde_json::json;
use sworn::openai::Endpoint;
use tokio::net::TcpListener;

use crate::failure::{Failure, Result};
use crate::store::Outcome;
use crate::{Settings, Shared, completions, responses};

const HEALTH: &str = "/healthz";
const BYTES: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/octet-stream")];

type Context = State<Arc<Shared>>;

pub async fn serve(listener: TcpListener, shared: Arc<Shared>) -> io::Result<()> {
    let answer = |endpoint| {
        post(move |State(shared): Context, http: Request| {
            completions::create(endpoint, shared, http)
        })
    };
    let router = Router::new()
        .route("/v1/chat/completions", answer(Endpoint::Chat))
        .route("/v1/completions", answer(Endpoint::Completion))
        .route("/v1/models", get(models))
        .route("/v1/proofs/{id}", get(proof))
        .route("/v1/commitment", get(commitment))
        .route("/metrics", get(metrics))
        .route(HEALTH, get(async || "ok\n"))
        .fallback(async || {
            Failure::new(StatusCode::NOT_FOUND, "unknown_route", "there is no such route")
        })
        .method_not_allowed_fallback(async || {
            let message = "this route does not take this method";
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", message)
        })
        .layer(from_fn_with_state(Arc::clone(&shared), guard))
        .with_state(shared);
    // Tokens are small packets. Where this fails, they only come later.
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
}

async fn guard(State(shared): Context, http: Request, next: Next) -> Response {
    let response = match refusal(&shared.settings, &http) {
        Some(failure) => failure.into_response(),
        None => next.run(http).await,
    };
    shared.metrics.count_response(response.status());
    response
}

fn refusal(settings: &Settings, http: &Request) -> Option<Failure> {
    match &settings.api_key {
        _ if http.uri().path() == HEALTH => None,
        Some(key) if !has_key(http, key) => {
            let message = "send this server's API key, as `Authorization: Bearer KEY`";
            Some(Failure::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message))
        }
        // A web page can have its own name resolve to loopback, and is then of the same origin.
        None if settings.address.ip().is_loopback() && has_foreign_name(http) => {
            let message = "this server has no API key, so the `Host` must be localhost or an IP";
            Some(Failure::new(StatusCode::FORBIDDEN, "unknown_host", message))
        }
        _ => None,
    }
}

fn has_foreign_name(http: &Request) -> bool {
    let is_local = |authority: Authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok()
    };
    let host = http.headers().get(header::HOST);
    host.is_some_and(|host| !Authority::try_from(host.as_bytes()).is_ok_and(is_local))
}

fn has_key(http: &Request, key: &str) -> bool {
    let value = http.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    value.and_then(|value| value.split_once(' ')).is_some_and(|(scheme, given)| {
        // These hashes compare in constant time.
        scheme.eq_ignore_ascii_case("bearer")
            && blake3::hash(given.as_bytes()) == blake3::hash(key.as_bytes())
    })
}

async fn models(State(shared): Context) -> Response {
    let Shared { settings, commitment, started, .. } = &*shared;
    let model = json!({
        "id": settings.name, "object": "model", "created": started, "owned_by": "sworn",
        "sworn": { "model_id": commitment.id().to_string(), "context": commitment.context() },
    });
    responses::json(&json!({ "object": "list", "data": [model] }))
}

async fn proof(State(shared): Context, uri: Uri) -> Result<Response> {
    let id = uri.path().rsplit('/').next().unwrap_or_default().to_owned();
    // An outcome is stored before its place is freed, so in this order no id is missed.
    if shared.queue.holds(&id) {
        let body = responses::json(&json!({ "id": id, "status": "pending" }));
        return Ok((StatusCode::ACCEPTED, [(header::RETRY_AFTER, "1")], body).into_response());
    }
    let outcome = tokio::task::spawn_blocking(move || shared.store.outcome(&id)).await?;
    let (status, code, message) = match outcome.map_err(Failure::internal)? {
        Some(Outcome::Proved(proof)) => return Ok((BYTES, proof).into_response()),
        Some(Outcome::Expired) => (StatusCode::GONE, "proof_expired", "this proof has expired"),
        Some(Outcome::Failed) => {
            (StatusCode::INTERNAL_SERVER_ERROR, "proof_failed", "this answer could not be proved")
        }
        None => (StatusCode::NOT_FOUND, "proof_not_found", "no answer has this id"),
    };
    Err(Failure::new(status, code, message))
}

async fn commitment(State(shared): Context) -> Response {
    (BYTES, shared.commitment_bytes.clone()).into_response()
}

async fn metrics(State(shared): Context) -> Response {
    let kind = [(header::CONTENT_TYPE, "text/plain; version=0.0.4")];
    (kind, shared.metrics.render(shared.queue.taken())).into_response()
}
