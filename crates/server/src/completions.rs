//! Admits a request for an answer, and sends what the worker makes of it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use sworn::openai::{Endpoint, RequestBody};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::failure::{Failure, Result};
use crate::responses::{self, Chunks, Envelope};
use crate::worker::{Event, Order};
use crate::{Shared, parameters, unix_seconds};

const BODY_BYTES: usize = 1 << 20;
const BODY_SECONDS: u64 = 30;

pub async fn create(endpoint: Endpoint, shared: Arc<Shared>, http: Request) -> Result<Response> {
    let body = read_body(http).await?;
    let prefix = if endpoint == Endpoint::Chat { "chatcmpl" } else { "cmpl" };
    // The place comes first, so that the queue also bounds the work of tokenising.
    let place = shared.queue.admit(prefix).ok_or_else(|| {
        let message = format!(
            "{} requests are waiting for an answer or a proof, this server's limit; try again later",
            shared.settings.queue
        );
        Failure::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message)
    })?;
    let (id, model) = (place.id.clone(), shared.settings.name.clone());
    let envelope = Envelope { endpoint, id, model, created: unix_seconds() };

    let (events, mut inbox) = unbounded_channel();
    let order = move || -> Result<_> {
        let RequestBody { request, is_streamed, wants_usage, .. } =
            parameters::read(&body, endpoint, &shared)?;
        shared
            .orders
            .send(Order { place, request, is_streamed, events })
            .map_err(Failure::internal)?;
        Ok((is_streamed, wants_usage))
    };
    let (is_streamed, wants_usage) = tokio::task::spawn_blocking(order).await??;
    loop {
        // A stream's status waits for its first event, so that an early failure has its own.
        match inbox.recv().await.ok_or_else(|| Failure::internal("the worker has stopped"))? {
            Event::Failed(failure) => return Err(failure),
            first if is_streamed => {
                return Ok(streamed(Chunks::new(envelope, wants_usage), first, inbox));
            }
            Event::Done(answer) => return Ok(responses::json(&envelope.whole(&answer))),
            Event::Text(_) => {}
        }
    }
}

fn streamed(mut chunks: Chunks, first: Event, mut inbox: UnboundedReceiver<Event>) -> Response {
    let events = stream::iter([first]).chain(stream::poll_fn(move |task| inbox.poll_recv(task)));
    let opening = stream::iter([chunks.opening()]);
    let frames = opening.chain(events.map(move |event| chunks.render(event)));
    let frames = frames.map(Ok::<_, Infallible>);
    let headers =
        [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")];
    (headers, Body::from_stream(frames)).into_response()
}

async fn read_body(http: Request) -> Result<Bytes> {
    // No web page of another origin can send this type without the server's consent.
    let kind = http.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let kind = kind.and_then(|kind| kind.split(';').next()).unwrap_or_default();
    if !kind.trim().eq_ignore_ascii_case("application/json") {
        let message = "send the header `Content-Type: application/json`";
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "not_json", message));
    }
    let too_large = || {
        let message = format!("the body is longer than {BODY_BYTES} bytes, this server's limit");
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
    };
    if http.body().size_hint().lower() > BODY_BYTES as u64 {
        return Err(too_large());
    }
    let read = async {
        let (mut pieces, mut body) = (http.into_body().into_data_stream(), Vec::new());
        while let Some(piece) = pieces.next().await {
            let piece = piece.map_err(|cause| {
                let message = format!("the body cannot be read: {cause}");
                Failure::new(StatusCode::BAD_REQUEST, "invalid_body", message)
            })?;
            if body.len() + piece.len() > BODY_BYTES {
                return Err(too_large());
            }
            body.extend_from_slice(&piece);
        }
        Ok(body.into())
    };
    tokio::time::timeout(Duration::from_secs(BODY_SECONDS), read).await.unwrap_or_else(|_| {
        let message = format!("the body did not arrive within {BODY_SECONDS} seconds");
        Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "body_too_slow", message))
    })
}
