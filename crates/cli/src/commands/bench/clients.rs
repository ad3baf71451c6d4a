//! Drives the real server over loopback, with many clients at once.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sworn::{Cause, Device, Key};
use sworn_server::{Access, Data, Keep, Model, Policy, Server, Settings, Wanted};

use super::Run;
use crate::error::{Error, Result};
use crate::output::{Lines, Output};

#[derive(Clone, Copy)]
pub struct Load {
    pub clients: usize,
    /// Whether each client then fetches its answer's proof.
    pub wants_proofs: bool,
}

/// The times are from the first request.
pub struct Served {
    /// The new tokens of all clients, over the time to the last answer.
    tokens_a_second: f64,
    /// The time to the last proof, over the number of clients.
    seconds_a_proved_answer: Option<f64>,
    /// The most between two steps of the answers, since the server's start.
    longest_pause_seconds: f64,
}

impl Served {
    pub fn report(
        &self,
        run: Run,
        Load { clients, .. }: Load,
        shape: &str,
        device: &str,
        output: Output,
    ) -> Result<()> {
        let (prompt, reply, rate) = (run.past + run.prompt, run.reply, self.tokens_a_second);
        let mut lines = Lines::default()
            .sentence("")
            .field(
                "served",
                format_args!("{rate:.0} tokens/s for {clients} clients of {prompt} + {reply}"),
            )
            .field("pause", format_args!("{:.3} s at most", self.longest_pause_seconds));
        if let Some(seconds) = self.seconds_a_proved_answer {
            lines = lines.field("proved", format_args!("{seconds:.3} s an answer"));
        }
        let json = json!({
            "shape": shape, "device": device, "prompt_tokens": prompt, "new_tokens": reply,
            "clients": clients, "served_tokens_a_second": rate,
            "longest_pause_seconds": self.longest_pause_seconds,
            "seconds_a_proved_answer": self.seconds_a_proved_answer,
        });
        Ok(output.either(&json, &lines)?)
    }
}

pub fn serve(
    key: Key,
    device: Device,
    max_memory: u64,
    runs: &[Run],
    load: Load,
) -> Result<Vec<Served>> {
    let folder = tempfile::tempdir().map_err(|cause| Error::Client(cause.into()))?;
    let (vocabulary, day) = (key.commitment().vocabulary(), Duration::from_secs(86_400));
    let settings = Settings {
        address: (Ipv4Addr::LOCALHOST, 0).into(),
        data: Data::Folder(folder.path().into()),
        answers: true,
        access: Access {
            api_keys: vec![],
            metrics_keys: vec![],
            origins: vec![],
            is_logged: false,
        },
        max_tokens: key.commitment().context(),
        greedy_only: false,
        logprobs: false,
        queue: 2 * load.clients,
        connections: 4 * load.clients,
        policy: Policy { proves: Some(Wanted::Asked), share: 50 },
        keep: Keep { jobs: day, proofs: day },
        drain: Duration::ZERO,
        max_memory,
    };
    let server =
        Server::open(vec![(Model { name: "bench".into(), key, prefix: None }, device)], settings)?;
    let (client, stop) = (Client::new(server.address(), vocabulary), server.stop());
    let serving = thread::spawn(|| server.run());
    let served = runs.iter().map(|run| client.measure(*run, load)).collect::<Outcome<_>>();
    stop.request();
    serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    served.map_err(Error::Client)
}

type Outcome<T> = std::result::Result<T, Cause>;

struct Client {
    agent: ureq::Agent,
    address: SocketAddr,
    vocabulary: usize,
}

impl Client {
    fn new(address: SocketAddr, vocabulary: usize) -> Self {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        Self { agent: config.build().into(), address, vocabulary }
    }

    fn measure(&self, run: Run, Load { clients, wants_proofs }: Load) -> Outcome<Served> {
        // This loads the weights, and with a proof the generators.
        let (_, first) =
            self.ask(Run { reply: if wants_proofs { run.reply } else { 1 }, ..run }, 0)?;
        wants_proofs.then(|| self.fetch_proof(&first)).transpose()?;

        let start = Instant::now();
        let one = |number| {
            let ((tokens, id), answered) = (self.ask(run, number)?, start.elapsed());
            wants_proofs.then(|| self.fetch_proof(&id)).transpose().map(|_| (tokens, answered))
        };
        let answers = thread::scope(|scope| {
            let all: Vec<_> = (0..clients).map(|number| scope.spawn(move || one(number))).collect();
            let ended =
                all.into_iter().map(|client| client.join().expect("a client does not panic"));
            ended.collect::<Outcome<Vec<_>>>()
        })?;
        let seconds = start.elapsed().as_secs_f64();
        let tokens: u64 = answers.iter().map(|(tokens, _)| tokens).sum();
        let last_answer = answers.iter().map(|(_, time)| time.as_secs_f64()).fold(0.0, f64::max);
        let metrics = self.get("metrics")?.into_body().read_to_string()?;
        let pause =
            metrics.lines().find_map(|line| line.strip_prefix("sworn_longest_pause_seconds "));
        Ok(Served {
            tokens_a_second: tokens as f64 / last_answer,
            seconds_a_proved_answer: wants_proofs.then_some(seconds / clients as f64),
            longest_pause_seconds: pause.unwrap_or_default().parse()?,
        })
    }

    /// How many tokens the answer has, and its id.
    fn ask(&self, run: Run, number: usize) -> Outcome<(u64, String)> {
        let rule = run.decoding;
        let body = json!({
            "prompt": run.prompt_ids(self.vocabulary, number), "max_tokens": run.reply,
            "temperature": rule.temperature(), "seed": rule.seed(), "top_k": rule.top_k(), "top_p": rule.top_p(),
        });
        let request = self.agent.post(format!("http://{}/v1/completions", self.address));
        let response = request.content_type("application/json").send(body.to_string())?;
        let answer: Value =
            serde_json::from_reader(io::BufReader::new(response.into_body().into_reader()))?;
        let found = answer["usage"]["completion_tokens"]
            .as_u64()
            .zip(answer["id"].as_str().map(Into::into));
        Ok(found.ok_or_else(|| answer["error"]["message"].to_string())?)
    }

    /// The server has verified it.
    fn fetch_proof(&self, id: &str) -> Outcome<()> {
        loop {
            let response = self.get(&format!("v1/proofs/{id}?wait=600"))?;
            match response.status().as_u16() {
                200 => {
                    return Ok(io::copy(&mut response.into_body().into_reader(), &mut io::sink())
                        .map(drop)?);
                }
                202 => {}
                _ => return Err(response.into_body().read_to_string()?.into()),
            }
        }
    }

    fn get(&self, path: &str) -> Outcome<ureq::http::Response<ureq::Body>> {
        Ok(self.agent.get(format!("http://{}/{path}", self.address)).call()?)
    }
}
