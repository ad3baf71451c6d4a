//! The Hub's two requests: what a file is, and its bytes.

use std::cell::Cell;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::{self, HeaderMap, Method, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::digest::Digest;
use super::environment;
use super::retry::{self, Failure, Outcome};
use crate::Result;

const PATIENCE: Duration = Duration::from_secs(300);
const REDIRECTS: usize = 10;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

const COMMIT: &str = "x-repo-commit";
/// A redirect to a store of large files states the file's own hash and size in these.
const LINKED_TAG: &str = "x-linked-etag";
const LINKED_SIZE: &str = "x-linked-size";

pub(super) struct Client {
    agent: Agent,
    /// The model's URL.
    model: String,
    token: Option<String>,
    /// Until it has, a Hub that is out of reach is not waited for.
    has_answered: Cell<bool>,
}

pub(super) struct Listing {
    pub commit: Option<String>,
    /// None if the revision has no such file.
    pub file: Option<Remote>,
}

/// A file on the Hub. A mirror may state less than the Hub does.
pub(super) struct Remote {
    url: String,
    pub size: Option<u64>,
    pub digest: Option<Digest>,
}

impl Remote {
    pub fn is_at(&self, path: &Path) -> Result<bool> {
        let found = path.metadata().map_err(|cause| sworn_files::unreadable(path)(cause))?;
        Ok(self.size.is_none_or(|size| size == found.len())
            && self.digest.as_ref().map_or(Ok(true), |digest| digest.matches(path))?)
    }
}

impl Client {
    pub fn new(id: &str) -> Self {
        #[allow(deprecated, reason = "the other provider is a large C library, slow to build")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("sworn/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .http_status_as_error(false)
            // The headers of a redirect count, and each host has its own proxy.
            .max_redirects(0)
            .timeout_connect(Some(PATIENCE / 10))
            .timeout_recv_response(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE));
        Self {
            agent: config.build().into(),
            model: format!("{}/{id}", environment::endpoint()),
            token: environment::token(),
            has_answered: false.into(),
        }
    }

    pub fn look_up(&self, revision: &str, name: &str) -> Outcome<Listing> {
        let [revision, name] = [revision, name].map(|part| utf8_percent_encode(part, RESERVED));
        let url = format!("{}/resolve/{revision}/{name}", self.model);
        retry::persist(|_| {
            let (reply, headers) = self.follow(Method::HEAD, &url, 0)?;
            let stated = |name| text(&headers, name);
            let commit = stated(COMMIT).map(str::to_owned);
            // A mirror gives no code. A 404 for anything but the file says nothing of the file.
            let is_absent = stated("x-error-code").is_none_or(|code| code == "EntryNotFound");
            if reply.status() == 404 && is_absent && stated(LINKED_TAG).is_none() {
                return Ok(Listing { commit, file: None });
            }
            self.check_status(&reply)?;
            // The tag of a store behind the Hub is not the file's hash.
            let own = reply.headers();
            let tag = stated(LINKED_TAG).or(text(own, COMMIT).and(text(own, "etag")));
            let size = stated(LINKED_SIZE).or(text(own, "content-length"));
            let size = size.and_then(|size| size.parse().ok());
            let file = Remote { url: url.clone(), size, digest: tag.and_then(Digest::parse) };
            Ok(Listing { commit, file: Some(file) })
        })
    }

    /// The file's bytes, and where they start: at `start`, or else at 0.
    pub fn get(&self, remote: &Remote, start: u64) -> Outcome<(u64, impl Read + use<>)> {
        let (reply, _) = self.follow(Method::GET, &remote.url, start)?;
        let range = text(reply.headers(), "content-range").unwrap_or_default();
        let start = match reply.status().as_u16() {
            206 if range.starts_with(&format!("bytes {start}-")) => start,
            206 | 416 if start > 0 => return self.get(remote, 0),
            _ => self.check_status(&reply).map(|()| 0)?,
        };
        Ok((start, reply.into_body().into_reader()))
    }

    /// The last reply, and each header as the first reply that has it states it.
    fn follow(
        &self,
        method: Method,
        url: &str,
        start: u64,
    ) -> Outcome<(Response<Body>, HeaderMap)> {
        let (first, mut headers) = (parse(url)?, HeaderMap::new());
        let mut url = first.clone();
        for _ in 0..=REDIRECTS {
            let is_hub = (url.scheme(), url.authority()) == (first.scheme(), first.authority());
            let reply = self.send(&method, &url, start, is_hub)?;
            for (name, value) in reply.headers() {
                headers.entry(name).or_insert(value.clone());
            }
            let is_told = method == Method::HEAD
                && [LINKED_TAG, LINKED_SIZE].iter().all(|name| headers.contains_key(*name));
            match text(reply.headers(), "location") {
                Some(next) if reply.status().is_redirection() && !is_told => {
                    url = join(&url, next)?
                }
                _ => return Ok((reply, headers)),
            }
        }
        Err(Failure::Lasting(format!("the Hub redirects over {REDIRECTS} times")))
    }

    /// Only the Hub itself gets the token.
    fn send(
        &self,
        method: &Method,
        url: &Uri,
        start: u64,
        is_hub: bool,
    ) -> Outcome<Response<Body>> {
        let mut request = http::Request::builder().method(method).uri(url);
        if let Some(token) = self.token.as_ref().filter(|_| is_hub) {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if start > 0 {
            request = request.header("range", format!("bytes={start}-"));
        }
        let request = request.body(()).map_err(|_| {
            Failure::Lasting("the token has characters that no token has; check HF_TOKEN".into())
        })?;
        let proxy = environment::proxy(url).map_err(Failure::Lasting)?;
        let through = proxy.as_ref().map(|proxy| format!(" through the proxy {}", proxy.host()));
        let outcome = self.agent.run(self.agent.configure_request(request).proxy(proxy).build());
        outcome.inspect(|_| self.has_answered.set(true)).map_err(|error| {
            let cause = format!("the request{} failed ({error})", through.unwrap_or_default());
            if self.may_pass(&error) { Failure::passing(cause) } else { Failure::Lasting(cause) }
        })
    }

    fn may_pass(&self, error: &ureq::Error) -> bool {
        use ErrorKind::{BrokenPipe, ConnectionReset, InvalidData, UnexpectedEof};
        use ureq::Error::{ConnectProxyFailed, ConnectionFailed, HostNotFound, Io, Timeout};
        match error {
            Io(cause) if matches!(cause.kind(), BrokenPipe | ConnectionReset | UnexpectedEof) => {
                true
            }
            // A certificate that is not trusted.
            Io(cause) if cause.kind() == InvalidData => false,
            Io(_) | Timeout(_) | HostNotFound | ConnectionFailed | ConnectProxyFailed(_) => {
                self.has_answered.get()
            }
            _ => false,
        }
    }

    fn check_status(&self, reply: &Response<Body>) -> Outcome<()> {
        let status = reply.status().as_u16();
        let advice = match (status, &self.token) {
            (200, _) => return Ok(()),
            (300..=399, _) if reply.headers().contains_key(LINKED_SIZE) => return Ok(()),
            (408 | 429 | 500.., _) => {
                let wait = asked_wait(reply.headers());
                return Err(Failure::Passing { cause: format!("the Hub answered {status}"), wait });
            }
            (404, _) => return Err(not_found()),
            (401 | 403, None) if environment::withholds_token() => {
                "and unset HF_HUB_DISABLE_IMPLICIT_TOKEN if the model is gated or private"
            }
            (401 | 403, None) => "and set HF_TOKEN if the model is gated or private",
            (401 | 403, Some(_)) => {
                "that the token is valid, and that its account has accepted the model's terms"
            }
            _ => "and HF_ENDPOINT",
        };
        Err(refusal(status, advice))
    }
}

pub(super) fn not_found() -> Failure {
    refusal(404, "the revision, and that the model has a config.json or an adapter_config.json")
}

fn refusal(status: u16, advice: &str) -> Failure {
    Failure::Lasting(format!(
        "the Hub answered {status}; check the id or the folder's name, {advice}"
    ))
}

/// From `Retry-After: 30`, or the Hub's own `RateLimit: "resolvers";r=0;t=30` with none remaining.
fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let limit = || {
        let mut parts = text(headers, "ratelimit")?.split(';').map(str::trim);
        parts.find(|part| *part == "r=0").and(parts.next())?.strip_prefix("t=")
    };
    text(headers, "retry-after").or_else(limit)?.parse().ok().map(Duration::from_secs)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// It quotes no URL, which can hold a password or a signature.
fn parse(url: &str) -> Outcome<Uri> {
    let url = url.parse().ok().filter(|url: &Uri| url.scheme().is_some());
    url.ok_or(Failure::Lasting("HF_ENDPOINT, or where it redirects to, is not a whole URL".into()))
}

fn join(url: &Uri, location: &str) -> Outcome<Uri> {
    let (scheme, host) = (url.scheme_str(), url.authority().map(|host| host.as_str()));
    let (scheme, host) = (scheme.unwrap_or_default(), host.unwrap_or_default());
    parse(&match location.strip_prefix('/') {
        Some(rest) if rest.starts_with('/') => format!("{scheme}:{location}"),
        Some(path) => format!("{scheme}://{host}/{path}"),
        None => location.into(),
    })
}
