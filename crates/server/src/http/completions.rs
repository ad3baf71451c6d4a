//! Admits a request for answers, and sends what the scheduler makes of it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{StreamExt, stream};
use sworn::internal::Reader;
use sworn::internal::batch::Parties;
use sworn::openai::Endpoint;
use sworn::openai::report::{Report, choice_id};
use sworn::openai::responses::{ID_PREFIX, Writer};
use tokio::sync::mpsc::unbounded_channel;

use super::access::ApiKey;
use super::chunks::Chunks;
use super::connections::Activity;
use super::forms::{Form, Stream};
use super::inbox::Inbox;
use super::{Shared, parameters, unix_seconds};
use crate::engine::Admitted;
use crate::failure::{Failure, Result};
use crate::job::Unstated;
use crate::json;
use crate::order::{Customer, Event, Order};
use crate::queue::Place;

/// It names the answer that a request continues. That changes no token, so it is not in the body.
const AFTER: &str = "Sworn-After";

/// What is known of a request before its body is read.
struct Arrival {
    endpoint: Endpoint,
    key: Option<ApiKey>,
    time: Instant,
    activity: Option<Activity>,
    /// That of its first choice.
    place: Place,
    earlier: Option<String>,
}

/// A request whose choices the scheduler has.
struct Ordered {
    form: Form,
    /// For each choice, if they are streamed.
    readers: Option<Vec<Reader>>,
    /// Dropping this, as a closed connection does, cancels the answers.
    inbox: Inbox,
}

pub async fn create(endpoint: Endpoint, shared: Arc<Shared>, http: Request) -> Result<Response> {
    if !shared.settings.answers {
        let message =
            "this server only makes and serves proofs; send the request to one that answers";
        return Err(Failure::new(StatusCode::MISDIRECTED_REQUEST, "wrong_role", message));
    }
    let key = http.extensions().get::<ApiKey>().copied();
    let (time, after) = (Instant::now(), http.headers().get(AFTER).cloned());
    let activity = http.extensions().get::<Activity>().cloned();
    let body = shared.intake.receive(http).await?;
    shared.check_health()?;
    let prefix = match endpoint {
        Endpoint::Chat => "chatcmpl-",
        Endpoint::Response => ID_PREFIX,
        _ => "cmpl-",
    };
    // The place comes first, so that the queue also bounds the work of tokenising.
    let place = shared.queue.admit(prefix, activity.clone().map(|its| its.owe()));
    let place = place.ok_or_else(|| queue_full(&shared))?;
    let earlier = find_earlier(after, &shared).await?;
    let (arrival, reader) =
        (Arrival { endpoint, key, time, activity, place, earlier }, Arc::clone(&shared));
    let Ordered { mut form, readers, mut inbox } =
        shared.intake.read(body, move |body| order(body, arrival, &reader)).await?;

    let Some(readers) = readers else {
        return Ok(json::response(&form.whole(&reports(inbox).await?)));
    };
    // A stream's status waits for its first event, so that an early failure has its own.
    match inbox.next().await {
        Some((_, Event::Failed(failure))) => Err(failure),
        first => Ok(streamed(Stream::new(form, readers), first, inbox)),
    }
}

fn order(body: &[u8], arrival: Arrival, shared: &Shared) -> Result<Ordered> {
    let Arrival { endpoint, key, time: arrived, activity, place, earlier } = arrival;
    let (mut body, model, choices) = parameters::read(body, endpoint, shared)?;
    let (id, name, is_streamed) = (place.id.clone(), &shared.models[model].name, body.is_streamed);
    let mut places = vec![place];
    for index in 1..choices.len() {
        let place =
            shared.queue.admit_as(choice_id(&id, index), activity.clone().map(|its| its.owe()));
        places.push(place.ok_or_else(|| queue_full(shared))?);
    }
    let earlier = earlier.or_else(|| body.session.as_ref()?.previous.clone());
    // Whoever may find a cache could test guesses at a hidden prompt with it.
    let is_hidden = body.requests.iter().any(|request| request.salt.is_some());
    let parties =
        if is_hidden { Parties::default() } else { parties(key, &id, earlier.as_deref()) };
    let (form, mut session) = match body.session.take() {
        None => (Form::Choices(Chunks::new(&body, &id, name, unix_seconds())), None),
        Some(session) => {
            let writer = Writer::new(&session, &id, name, unix_seconds());
            (Form::Items(writer.clone()), session.is_stored.then_some((session, writer)))
        }
    };
    let readers = is_streamed.then(|| choices.iter().map(|own| own.reader.clone()).collect());
    let mut receivers = Vec::new();
    for (index, (prepared, place)) in choices.into_iter().zip(places).enumerate() {
        let sworn::Request { salt, logprobs, .. } = &body.requests[index / body.draws];
        let unstated =
            Unstated { salt: salt.clone(), logprobs: *logprobs, extras: body.extras(index) };
        let (events, receiver) = unbounded_channel();
        let request = Admitted { model, prepared, parties, session: session.take(), unstated };
        let customer = Customer { place, earlier: earlier.clone(), is_streamed, arrived, events };
        shared.orders.send(Order { request, customer }).map_err(|_| Failure::stopping())?;
        receivers.push(receiver);
    }
    shared.workshop.bell.order();
    Ok(Ordered { form, readers, inbox: Inbox::new(receivers, shared.stop.clone()) })
}

fn queue_full(shared: &Shared) -> Failure {
    let most = shared.settings.queue;
    let message =
        format!("this server answers {most} requests at once, and has no room; try again later");
    Failure::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message)
}

/// Time shows whether a cache was found. So it is shared only under one API key or, with no key, by
/// whoever has the answer's id.
fn parties(key: Option<ApiKey>, id: &str, earlier: Option<&str>) -> Parties {
    let of_answer = |id: &str| u128::from_str_radix(id.split(['-', '_']).nth(1)?, 16).ok();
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

/// In the order of the choices.
async fn reports(mut inbox: Inbox) -> Result<Vec<Report>> {
    let mut all = std::collections::BTreeMap::new();
    while let Some((index, event)) = inbox.next().await {
        match event {
            Event::Done(answer) => drop(all.insert(index, answer.report)),
            Event::Failed(failure) => return Err(failure),
            Event::Text(_) => {}
        }
    }
    Ok(all.into_values().collect())
}

fn streamed(mut writer: Stream, first: Option<(usize, Event)>, inbox: Inbox) -> Response {
    let later = stream::unfold(inbox, |mut inbox| async { Some((inbox.next().await?, inbox)) });
    let (opening, events) = (stream::iter(writer.opening()), stream::iter(first).chain(later));
    let frames = events.flat_map(move |(index, event)| stream::iter(writer.render(index, event)));
    Sse::new(opening.chain(frames).map(Ok::<_, Infallible>)).into_response()
}
