//! `sworn serve` on a free port of the loopback address, and a client for it.

mod answers;
mod bodies;
mod channels;
#[path = "../../../../server/src/store/tests/cluster.rs"]
mod cluster;
mod faults;
mod fleet;
mod format2;
mod jobs;
mod limits;
mod logprobs;
#[cfg(target_os = "linux")]
mod memory;
mod parameters;
mod proofs;
mod released;
mod responses;
mod running;
mod secrets;
mod tools;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rusqlite::Connection;
use serde_json::{Value, json};
use sworn::{Answer, Commitment, Expected, Proof};
use ureq::http::{HeaderMap, Request};
use ureq::{Agent, AsSendBody};

use crate::support::{Folder, MODEL};

const SERVE: &str = "serve m.key --port 0 --device cpu --json";
const CHAT: &str = "/v1/chat/completions";
const COMPLETIONS: &str = "/v1/completions";
const RESPONSES: &str = "/v1/responses";
const VERIFY_EXCHANGE: &str = "verify m.commitment proof --request request --response response";
/// It only keeps a broken server from hanging the tests.
const PATIENCE: Duration = Duration::from_secs(600);

/// With `m.key` and `m.commitment` of a model whose chats are their messages' texts.
fn chat_model() -> Folder {
    static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
        let folder = Folder::with_checkpoint(MODEL);
        let template = "{% for m in messages %}{{ m.content }}{% endfor %}";
        folder.write("model/chat_template.jinja", template);
        folder.run("commit model -o m").succeeds();
        folder.files().into_iter().collect()
    });
    let folder = Folder::empty();
    FILES.iter().for_each(|(name, bytes)| folder.write(name, bytes));
    folder
}

fn command(folder: &Folder, options: &str) -> Command {
    let mut command = folder.command(&format!("{SERVE} {options}"));
    command.env_remove("SWORN_API_KEY").env_remove("SWORN_METRICS_KEY");
    command
}

/// Under the shell's `ulimit`, with its standard error in the file `log`.
fn start_limited(folder: &Folder, limit: &str) -> (Process, Client) {
    let (serve, mut shell) = (command(folder, ""), Command::new("sh"));
    shell.args(["-c", &format!(r#"ulimit {limit} && exec "$0" "$@""#)]).arg(serve.get_program());
    shell.args(serve.get_args()).current_dir(folder.path("")).env_clear();
    spawn(shell.stderr(new_log(folder)))
}

fn new_log(folder: &Folder) -> File {
    File::create(folder.path("log")).unwrap()
}

fn log(folder: &Folder) -> String {
    String::from_utf8(folder.read("log")).unwrap()
}

/// No server may be running.
fn database(folder: &Folder) -> Connection {
    Connection::open(folder.path("m.data/jobs.sqlite")).unwrap()
}

fn count(folder: &Folder, rows: &str) -> u32 {
    let query = format!("SELECT count(*) FROM {rows}");
    database(folder).query_row(&query, [], |row| row.get(0)).unwrap()
}

/// The least that has a proof.
fn one_token() -> Value {
    json!({"prompt": [1, 2], "max_tokens": 1})
}

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let pause = Duration::from_millis(50);
    let pause_on_none = |_| attempt().ok_or_else(|| std::thread::sleep(pause)).ok();
    (0..PATIENCE.div_duration_f64(pause) as usize)
        .find_map(pause_on_none)
        .expect("it never happens")
}

/// Dropping it is a `kill -9`.
struct Process(Child);

impl Process {
    /// It must then exit with 0.
    #[track_caller]
    fn stop(mut self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
        assert_eq!(self.0.wait().unwrap().code(), Some(0));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Client {
    agent: Agent,
    /// Such as `127.0.0.1:41234`.
    address: String,
    api_key: Option<&'static str>,
    header: Option<(&'static str, String)>,
}

fn start(folder: &Folder, options: &str) -> (Process, Client) {
    spawn(&mut command(folder, options))
}

fn spawn(command: &mut Command) -> (Process, Client) {
    let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut line = String::new();
    BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let started: Value = serde_json::from_str(&line).unwrap();
    let address = started["url"].as_str().expect(&line).split('/').nth(2).unwrap().to_owned();
    assert!(address.starts_with("127.0.0.1:"), "{line}");
    let config = Agent::config_builder().proxy(None).http_status_as_error(false);
    let agent = config.timeout_global(Some(PATIENCE)).build().into();
    (process, Client { agent, address, api_key: None, header: None })
}

/// Saves the request, the response and the proof of its first choice, as `request`, `response` and `proof`.
fn save_exchange(folder: &Folder, client: &Client, path: &str, request: &Value) -> Value {
    let response = client.post(path, request).json();
    folder.write("proof", client.proof_after(&response, &[202]).bytes());
    folder.write("request", request.to_string());
    folder.write("response", response.to_string());
    response
}

impl Client {
    fn send(&self, method: &str, path: &str, body: impl AsSendBody) -> Result<Reply, ureq::Error> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address))
            .header("content-type", "application/json; charset=utf-8");
        if let Some(key) = self.api_key {
            request = request.header("authorization", format!("Bearer {key}"));
        }
        if let Some((name, value)) = &self.header {
            request = request.header(*name, value);
        }
        let (head, mut body) = self.agent.run(request.body(body).unwrap())?.into_parts();
        Ok(Reply { status: head.status.into(), headers: head.headers, body: body.read_to_vec()? })
    }

    fn get(&self, path: &str) -> Reply {
        self.send("GET", path, ()).unwrap()
    }

    fn post(&self, path: &str, body: &Value) -> Reply {
        self.send("POST", path, body.to_string()).unwrap()
    }

    /// Asks for a response's proof until the status is none of `passing`.
    fn proof_after(&self, response: &Value, passing: &[u16]) -> Reply {
        let path = format!("/v1/proofs/{}", response["id"].as_str().unwrap());
        eventually(|| Some(self.get(&path)).filter(|reply| !passing.contains(&reply.status)))
    }

    /// Sends a request, and reads no further than its status line, which must say 200.
    fn begin(&self, method_and_path: &str, body: &str) -> BufReader<TcpStream> {
        let (mut socket, mut line) = (TcpStream::connect(&self.address).unwrap(), String::new());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        write!(socket, "{method_and_path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
        let mut socket = BufReader::new(socket);
        socket.read_line(&mut line).unwrap();
        assert!(line.contains("200"), "{line}");
        socket
    }

    #[track_caller]
    fn metric(&self, name: &str) -> f64 {
        let text = self.get("/metrics").text();
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("sworn_{name} ")));
        value.expect(&text).parse().unwrap()
    }

    /// Verifies a response's proof against the commitment in the folder.
    #[track_caller]
    fn verified(&self, folder: &Folder, response: &Value, expected: &Expected) -> Answer {
        let proof = Proof::from_bytes(self.proof_after(response, &[202]).bytes());
        let commitment = Commitment::open(folder.path("m.commitment")).unwrap();
        sworn::verify(&commitment, &proof, expected).unwrap()
    }
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    #[track_caller]
    fn bytes(self) -> Vec<u8> {
        assert_eq!(self.status, 200, "{}", String::from_utf8_lossy(&self.body));
        self.body
    }

    #[track_caller]
    fn text(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// Those of a stream that ended well.
    #[track_caller]
    fn chunks(self) -> Vec<Value> {
        assert_eq!(self.headers["content-type"], "text/event-stream");
        let text = self.text();
        let frames = text.strip_suffix("data: [DONE]\n\n").expect(&text).split_terminator("\n\n");
        frames.map(|frame| serde_json::from_str(&frame["data: ".len()..]).unwrap()).collect()
    }

    /// The error object.
    #[track_caller]
    fn fails(self, status: u16, code: &str) -> Value {
        let error = serde_json::from_slice::<Value>(&self.body).unwrap()["error"].take();
        assert_eq!((self.status, &error["code"]), (status, &json!(code)), "{error}");
        assert!(error["message"].is_string() && error["type"].is_string());
        error
    }
}

/// The text of a whole response, or of a stream's chunks, from either route.
fn text_of(parts: &[Value]) -> String {
    let places = ["/choices/0/text", "/choices/0/message/content", "/choices/0/delta/content"];
    let texts = parts.iter().filter_map(|part| places.iter().find_map(|at| part.pointer(at)));
    texts.map(|text| text.as_str().unwrap()).collect()
}

fn with(mut request: Value, more: Value) -> Value {
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}
