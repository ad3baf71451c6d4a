//! Admits a request for an answer, and sends what the scheduler makes of it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{StreamExt, stream};
use sworn::internal::batch::Parties;
use sworn::openai::{Endpoint, RequestBody};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::access::ApiKey;
use super::connections::Activity;
use super::responses::{self, Chunks, Envelope};
use super::{Shared, parameters, unix_seconds};
use crate::Stop;
use crate::failure::{Failure, Result};
use crate::scheduler::{Customer, Event, Order};
use crate::stop::Phase;

/// It names the answer that a request continues. That changes no token, so it is not in the body.
const AFTER: &str = "Sworn-After";

pub async fn create(endpoint: Endpoint, shared: Arc<Shared>, http: Request) -> Result<Response> {
    if !shared.settings.answers {
        let message =
            "this server only makes and serves proofs; send the request to one that answers";
        return Err(Failure::new(StatusCode::MISDIRECTED_REQUEST, "wrong_role", message));
    }
    let key = http.extensions().get::<ApiKey>().copied();
    let (arrived, after) = (Instant::now(), http.headers().get(AFTER).cloned());
    let activity = http.extensions().get::<Activity>().cloned();
    let body = shared.intake.receive(http).await?;
    shared.check_health()?;
    let prefix = if endpoint == Endpoint::Chat { "chatcmpl" } else { "cmpl" };
    // The place comes first, so that the queue also bounds the work of tokenising.
    let place = shared.queue.admit(prefix, activity.map(|its| its.owe())).ok_or_else(|| {
        let message = format!(
            "{} requests are being answered, this server's limit; try again later",
            shared.settings.queue
        );
        Failure::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message)
    })?;
    let earlier = find_earlier(after, &shared).await?;
    let parties = parties(key, &place.id, earlier.as_deref());

    let (events, receiver) = unbounded_channel();
    let (id, reader) = (place.id.clone(), Arc::clone(&shared));
    let order = move |body: &[u8]| {
        let (RequestBody { is_streamed, wants_usage, .. }, request) =
            parameters::read(body, endpoint, parties, &reader)?;
        let model = reader.models[request.model].name.clone();
        let customer = Customer { place, earlier, is_streamed, arrived, events };
        reader.orders.send(Order { request, customer }).map_err(|_| Failure::stopping())?;
        reader.workshop.bell.order();
        Ok((model, is_streamed, wants_usage))
    };
    let (model, is_streamed, wants_usage) = shared.intake.read(body, order).await?;
    let envelope = Envelope { endpoint, id, model, created: unix_seconds() };

    // Dropping this, as a closed connection does, cancels the answer.
    let mut inbox = Inbox { receiver, stop: shared.stop.clone() };
    // A stream's status waits for its first event, so that an early failure has its own.
    match inbox.next().await {
        Event::Failed(failure) => Err(failure),
        Event::Done(answer) if !is_streamed => Ok(responses::json(&envelope.whole(&answer))),
        first => Ok(streamed(Chunks::new(envelope, wants_usage), first, inbox)),
    }
}

/// Time shows whether a cache was found. So it is shared only under one API key or, with no key, by
/// whoever has the answer's id.
fn parties(key: Option<ApiKey>, id: &str, earlier: Option<&str>) -> Parties {
    let of_answer = |id: &str| u128::from_str_radix(id.rsplit('-').next()?, 16).ok();
    match key {
        Some(ApiKey(place)) => Parties { finds: Some(place as u128), leaves: Some(place as u128) },
        None => Parties { finds: earlier.and_then(of_answer), leaves: of_answer(id) },
    }
}

async fn find_earlier(after: Option<HeaderValue>, shared: &Shared) -> Result<Option<String>> {
    let Some(after) = after else { return Ok(None) };
    let id = String::from_utf8_lossy(after.as_bytes()).into_owned();
    let found = shared.store(|store| Ok(store.status(&id)?.map(|_| id))).await?;
    found.map(Some).ok_or_else(|| {
        let message = format!("no finished answer has the id in `{AFTER}`; leave the header out");
        Failure::new(StatusCode::NOT_FOUND, "answer_not_found", message).of(AFTER)
    })
}

struct Inbox {
    receiver: UnboundedReceiver<Event>,
    stop: Stop,
}

impl Inbox {
    async fn next(&mut self) -> Event {
        tokio::select! {
            biased;
            Some(event) = self.receiver.recv() => event,
            () = self.stop.reaches(Phase::Cut) => Event::Failed(Failure::stopping()),
        }
    }
}

fn streamed(mut chunks: Chunks, first: Event, inbox: Inbox) -> Response {
    let goes_on = |event: &Event| matches!(event, Event::Text(_));
    let later = stream::unfold(goes_on(&first).then_some(inbox), move |inbox| async move {
        let mut inbox = inbox?;
        let event = inbox.next().await;
        let inbox = goes_on(&event).then_some(inbox);
        Some((event, inbox))
    });
    let (opening, events) = (stream::iter([chunks.opening()]), stream::iter([first]).chain(later));
    let frames = opening.chain(events.flat_map(move |event| stream::iter(chunks.render(event))));
    Sse::new(frames.map(Ok::<_, Infallible>)).into_response()
}
