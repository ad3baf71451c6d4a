//! Drives the real server over loopback, with many clients at once.

use std::io;
use std::net::Ipv4Addr;
use std::num::NonZero;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sworn::{Device, Key};
use sworn_server::{Access, Keep, Model, Policy, Server, Settings};

use super::Run;
use crate::error::{Error, Result};

/// For each run: the new tokens of all clients a second, from the first request to the last answer.
pub fn rates(
    key: Key,
    device: Device,
    max_memory: u64,
    runs: &[Run],
    clients: NonZero<u16>,
) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir().map_err(|cause| Error::Client(cause.into()))?;
    let (vocabulary, clients, day) =
        (key.commitment().vocabulary(), usize::from(clients.get()), Duration::from_secs(86_400));
    let settings = Settings {
        address: (Ipv4Addr::LOCALHOST, 0).into(),
        data: folder.path().into(),
        access: Access {
            api_keys: vec![],
            metrics_keys: vec![],
            origins: vec![],
            is_logged: false,
        },
        max_tokens: key.commitment().context(),
        greedy_only: false,
        queue: 2 * clients,
        connections: 2 * clients,
        policy: Policy { proves_all: false, share: 50 },
        keep: Keep { jobs: day, proofs: day },
        drain: Duration::ZERO,
        max_memory,
    };
    let server = Server::open(vec![(Model { name: "bench".into(), key }, device)], settings)?;
    let (url, stop) = (format!("http://{}/v1/completions", server.address()), server.stop());
    let serving = thread::spawn(|| server.run());

    let rate = |run: &Run| {
        // This loads the weights.
        ask(&url, Run { reply: 1, ..*run }, vocabulary, 0)?;
        let start = Instant::now();
        let tokens: u64 = thread::scope(|scope| {
            let url = &url;
            let all: Vec<_> = (0..clients)
                .map(|number| scope.spawn(move || ask(url, *run, vocabulary, number)))
                .collect();
            all.into_iter()
                .map(|client| client.join().expect("a client does not panic"))
                .sum::<std::result::Result<_, sworn::Cause>>()
        })?;
        Ok(tokens as f64 / start.elapsed().as_secs_f64())
    };
    let rates = runs.iter().map(rate).collect::<std::result::Result<_, sworn::Cause>>();
    stop.request();
    serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    rates.map_err(Error::Client)
}

/// How many tokens the answer has.
fn ask(
    url: &str,
    run: Run,
    vocabulary: usize,
    number: usize,
) -> std::result::Result<u64, sworn::Cause> {
    let rule = run.decoding;
    let body = json!({
        "prompt": run.prompt_ids(vocabulary, number), "max_tokens": run.reply,
        "temperature": rule.temperature(), "seed": rule.seed(), "top_k": rule.top_k(), "top_p": rule.top_p(),
    });
    let request = ureq::post(url).config().proxy(None).http_status_as_error(false).build();
    let mut response = request.content_type("application/json").send(body.to_string())?;
    let answer: Value =
        serde_json::from_reader(io::BufReader::new(response.body_mut().as_reader()))?;
    Ok(answer["usage"]["completion_tokens"]
        .as_u64()
        .ok_or_else(|| answer["error"]["message"].to_string())?)
}
