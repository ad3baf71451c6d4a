//! A stand-in for the Hub, its store of large files and a proxy, on the loopback interface.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use crate::support::fixture;

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
/// The commit of `refs/pr/1`, which holds another fixture.
pub const PROPOSED: &str = "89abcdef0123456789abcdef0123456789abcdef";
pub const TOKEN: &str = "hf_for_tests";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub is_to_store: bool,
    headers: Vec<String>,
}

impl Request {
    fn read(stream: &TcpStream, is_to_store: bool) -> Option<Self> {
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        let first = lines.next()?;
        let [method, path, _] = first.split(' ').collect::<Vec<_>>()[..] else { return None };
        let headers = lines.take_while(|line| !line.is_empty()).collect();
        Some(Self { method: method.into(), path: path.into(), is_to_store, headers })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// Whether it asks for the bytes of a safetensors file.
    pub fn is_for_weights(&self) -> bool {
        self.method == "GET" && self.is_to_store
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// After how many bytes of the body the connection breaks.
    pub cut: usize,
}

impl Reply {
    pub fn new(status: u16) -> Self {
        Self { status, headers: vec![], body: vec![], cut: usize::MAX }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn of(body: &[u8]) -> Self {
        Self { body: body.into(), ..Self::new(200) }
    }

    fn send(self, request: &Request, mut stream: &TcpStream) -> io::Result<()> {
        let sent = if request.method == "HEAD" { 0 } else { self.cut.min(self.body.len()) };
        let len = self.body.len();
        let Self { status, headers, body, .. } = self.with("content-length", len);
        let lines: String = headers.iter().map(|(name, at)| format!("{name}: {at}\r\n")).collect();
        let head = format!("HTTP/1.1 {status} -\r\nconnection: close\r\n{lines}\r\n");
        stream.write_all(&[head.as_bytes(), &body[..sent]].concat())
    }
}

pub struct Hub {
    pub endpoint: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Hub {
    pub fn honest() -> Self {
        Self::new(|_, _| {})
    }

    /// `fault` may change each reply.
    pub fn new(fault: impl FnMut(&Request, &mut Reply) + Send + 'static) -> Self {
        let (fault, requests) = (Arc::new(Mutex::new(fault)), Arc::new(Mutex::new(vec![])));
        let start = |store: Option<String>| {
            let (fault, requests) = (fault.clone(), requests.clone());
            listen(move |stream| {
                let request = Request::read(&stream, store.is_none())?;
                let mut reply = reply(&request, store.as_deref())?;
                fault.lock().unwrap()(&request, &mut reply);
                requests.lock().unwrap().push(request.clone());
                reply.send(&request, &stream).ok()
            })
        };
        let endpoint = start(Some(start(None)));
        Self { endpoint, requests }
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn listen(serve: impl Fn(TcpStream) -> Option<()> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().flatten().map(serve).count());
    url
}

/// The name of a file's blob.
pub fn tag(name: &str, body: &[u8]) -> String {
    let hash = if name.ends_with(".safetensors") {
        digest(&SHA256, body)
    } else {
        digest(
            &SHA1_FOR_LEGACY_USE_ONLY,
            &[format!("blob {}\0", body.len()).as_bytes(), body].concat(),
        )
    };
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Serves each fixture as `whole/NAME`, as `gated/NAME` to those who have the token, as
/// `pickled/NAME` with no safetensors, and as `mirrored/NAME` with no redirects. An adapter's base
/// has no owner.
fn reply(request: &Request, store: Option<&str>) -> Option<Reply> {
    let (path, is_redirected) =
        request.path.strip_suffix("?moved").map_or((&*request.path, false), |path| (path, true));
    let (id, file) = path[1..].split_once("/resolve/")?;
    let (owner, model) = id.split_once('/').unwrap_or(("whole", id));
    let (revision, name) = file.split_once('/')?;
    let (commit, model) = match revision {
        "main" | COMMIT => (COMMIT, model),
        "refs%2Fpr%2F1" | PROPOSED => (PROPOSED, "qwen3"),
        _ => return Some(Reply::new(404).with("x-error-code", "RevisionNotFound")),
    };
    let has_token = request.header("authorization") == Some(&format!("Bearer {TOKEN}"));
    if owner == "gated" && store.is_some() && !has_token {
        return Some(Reply::new(401));
    }
    let body = fs::read(fixture(model).join(name)).ok();
    let Some(body) = body.filter(|_| owner != "pickled" || !name.contains("safetensors")) else {
        return Some(Reply::new(404).with("x-error-code", "EntryNotFound"));
    };
    let tag = format!("\"{}\"", tag(name, &body));
    let start = request.header("range").and_then(|range| range[6..range.len() - 1].parse().ok());
    let bytes = start.map_or(Reply::of(&body), |start: usize| {
        let range = format!("bytes {start}-{}/{}", body.len() - 1, body.len());
        Reply { status: 206, ..Reply::of(&body[start..]) }.with("content-range", range)
    });
    let reply = match store {
        _ if is_redirected => return Some(bytes.with("etag", "0".repeat(64))),
        _ if owner == "mirrored" => bytes.with("etag", tag),
        Some(store) if name.ends_with(".safetensors") => Reply::new(302)
            .with("location", format!("{store}{path}?moved"))
            .with("x-linked-etag", tag)
            .with("x-linked-size", body.len()),
        _ => Reply::new(307).with("location", format!("{path}?moved")).with("x-linked-etag", tag),
    };
    Some(reply.with("x-repo-commit", commit))
}

/// Its URL, and the hosts that it was asked for. It takes every tunnel to the given Hub.
pub fn proxy(hub: &Hub) -> (String, Arc<Mutex<Vec<String>>>) {
    let (asked, hub) = (Arc::new(Mutex::new(vec![])), hub.endpoint.replace("http://", ""));
    let hosts = asked.clone();
    let url = listen(move |mut client| {
        asked.lock().unwrap().push(Request::read(&client, false)?.path);
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        let server = TcpStream::connect(&hub).ok()?;
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &server));
            let copied = io::copy(&mut &server, &mut &client);
            copied.and(client.shutdown(Shutdown::Both)).ok()
        })
    });
    (url, hosts)
}
