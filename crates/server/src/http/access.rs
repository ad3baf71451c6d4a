//! Who may use which route, and the log of who did.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::{COMMITMENT, HEALTH, METRICS, Shared};
use crate::Error;
use crate::failure::{Failure, Result};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub struct Access {
    /// With none, anyone is served.
    pub api_keys: Vec<String>,
    pub metrics_keys: Vec<String>,
    /// The web pages that may call the server.
    pub origins: Vec<String>,
    /// Whether each response gets a line in the log.
    pub is_logged: bool,
}

impl Access {
    pub(super) fn origins(&self) -> std::result::Result<Option<CorsLayer>, Error> {
        let parse = |origin: &String| {
            // A browser sends just a scheme and an authority, in lower case.
            let written = origin.parse().ok().and_then(|uri: Uri| {
                Some(format!("{}://{}", uri.scheme()?, uri.authority()?).to_lowercase())
            });
            let exact = written.filter(|written| written == origin && !origin.contains('*'));
            exact.and_then(|exact| exact.parse().ok()).ok_or_else(|| Error::Origin(origin.clone()))
        };
        let listed = self.origins.iter().filter(|origin| *origin != "*").map(parse);
        let listed = listed.collect::<std::result::Result<Vec<HeaderValue>, _>>()?;
        let is_any = listed.len() < self.origins.len();
        let layer = CorsLayer::new()
            .allow_origin(if is_any { AllowOrigin::any() } else { AllowOrigin::list(listed) })
            .allow_methods([Method::GET, Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([header::RETRY_AFTER, REQUEST_ID]);
        Ok((!self.origins.is_empty()).then_some(layer))
    }
}

/// The place of a request's API key among the server's.
#[derive(Clone, Copy)]
pub struct ApiKey(pub usize);

pub async fn guard(State(shared): State<Arc<Shared>>, mut http: Request, next: Next) -> Response {
    let (access, start) = (&shared.settings.access, Instant::now());
    let id = format!("req-{:016x}", rand::random::<u64>());
    let key = access.api_keys.iter().position(|key| has_key(&http, key));
    key.map(|place| http.extensions_mut().insert(ApiKey(place)));
    // A path can have a proof's id, which opens the prompt. So the log has only its route.
    let (method, route) = (http.method().clone(), http.extensions().get::<MatchedPath>().cloned());
    let mut response = match check(&shared, &http, key.is_some()) {
        Ok(()) => next.run(http).await,
        Err(failure) => failure.into_response(),
    };
    shared.workshop.metrics.count_response(response.status());
    if access.is_logged {
        tracing::info!(
            "time={} request={id} key={} method={method:.16} route={} status={} ms={}",
            super::unix_seconds(),
            key.map_or("-".into(), |index| (index + 1).to_string()),
            route.as_ref().map_or("-", MatchedPath::as_str),
            response.status().as_u16(),
            start.elapsed().as_millis(),
            method = method.as_str(),
        );
    }
    response.headers_mut().extend(id.parse().ok().map(|id: HeaderValue| (REQUEST_ID, id)));
    response
}

fn check(shared: &Shared, http: &Request, has_api_key: bool) -> Result<()> {
    let (Access { api_keys, metrics_keys, .. }, path) =
        (&shared.settings.access, http.uri().path());
    let require = |is_met: bool, key: &str| {
        let message = format!("send {key}, as `Authorization: Bearer KEY`");
        let failure = Failure::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message);
        is_met.then_some(()).ok_or(failure)
    };
    if HEALTH.contains(&path) {
        Ok(())
    } else if path == METRICS && !(metrics_keys.is_empty() && api_keys.is_empty()) {
        let is_operator = metrics_keys.iter().any(|key| has_key(http, key));
        require(is_operator, "the key that this server has in SWORN_METRICS_KEY")
    } else if !api_keys.is_empty() {
        require(has_api_key || path == COMMITMENT, "this server's API key")
    } else if shared.settings.address.ip().is_loopback() && has_foreign_name(http) {
        // A web page can have its own name resolve to loopback, and is then of the same origin.
        let message = "this server has no API key, so the `Host` must be localhost or an IP";
        Err(Failure::new(StatusCode::FORBIDDEN, "unknown_host", message))
    } else {
        Ok(())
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
