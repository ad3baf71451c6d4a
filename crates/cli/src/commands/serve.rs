//! `sworn serve`

use std::env::{self, VarError};
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ValueEnum, value_parser};
use serde_json::json;
use sworn::Device;
use sworn::internal::batch::Prefix;
use sworn_server::{Access, Data, Keep, Model, Policy, Server, Settings, Wanted};

use crate::error::{Error, Result};
use crate::files::{open_key, read_earlier};
use crate::options::machine::{DeviceOption, MemoryOption};
use crate::output::{Lines, Output};
use crate::{process, progress};

const VARIABLES: &str = "If SWORN_API_KEY is set, each request must carry one of its \
    space-separated keys as a bearer token. /metrics then needs one of SWORN_METRICS_KEY.";
/// For downloads, waits for proofs and idle clients, beside those of `--queue`.
const SPARE_CONNECTIONS: u64 = 1024;

#[derive(clap::Args)]
#[command(after_help = VARIABLES)]
pub struct Options {
    /// The keys that `sworn commit` wrote; the first answers a request that names no model
    #[arg(value_name = "KEY", required = true)]
    keys: Vec<PathBuf>,
    /// What requests call the model; give it once for each KEY [default: KEY, without the extension]
    #[arg(long, value_name = "NAME")]
    name: Vec<String>,
    /// A hidden system prompt from `sworn prefix`, which each prompt to its model follows; once for each model
    #[arg(long, value_name = "PREFIX")]
    after: Vec<PathBuf>,
    /// The address to listen on; 0.0.0.0 is every one of this machine
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,
    /// The folder of the jobs and the proofs, or a postgres:// URL that servers share [default: KEY, with the extension .data]
    #[arg(long, value_name = "DIR|URL")]
    data: Option<PathBuf>,
    /// Do only this part of the work, and leave the other to servers with the same database
    #[arg(long, value_enum, value_name = "PART")]
    role: Option<Role>,
    /// The most new tokens that a request may ask for, and a chat's default; at least 128
    #[arg(long, value_name = "N", default_value_t = 2048)]
    #[arg(value_parser = value_parser!(u32).range(128..))]
    max_tokens: u32,
    /// Refuse a temperature, since many sampled answers show probabilities
    #[arg(long)]
    greedy_only: bool,
    /// Give `logprobs` with hidden weights or a hidden system prompt too, though they show much of both
    #[arg(long)]
    logprobs: bool,
    /// The most requests that are answered at once or wait for that
    #[arg(long, value_name = "N", default_value_t = 256)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    queue: u32,
    /// Which answers are proved
    #[arg(long, value_enum, value_name = "WHICH", default_value_t = Prove::All)]
    prove: Prove,
    /// The part of a busy device's time that goes to the proofs that are asked for
    #[arg(long, value_name = "PERCENT", default_value_t = 50)]
    #[arg(value_parser = value_parser!(u32).range(1..=100))]
    proof_share: u32,
    /// How long an answer with no proof is kept, and can still be proved
    #[arg(long, value_name = "SECONDS", default_value_t = 30 * 86_400)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    keep_jobs: u32,
    /// How long a proof can be fetched once it is made
    #[arg(long, value_name = "SECONDS", default_value_t = 86_400)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    keep_proofs: u32,
    /// How long the answers that have begun may go on after SIGTERM or Ctrl-C
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    drain: u32,
    /// Let the web pages of this origin call the server, or with * those of any; it may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Write a line for each response to standard error
    #[arg(long)]
    access_log: bool,
    #[command(flatten)]
    memory: MemoryOption,
    #[command(flatten)]
    device: DeviceOption,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Prove {
    /// Those that are asked for first, and the rest in idle time
    All,
    /// Only those that are asked for
    OnDemand,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Role {
    /// Answer requests, and make no proof
    Answer,
    /// Make proofs, and answer no request
    Prove,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let settings = options.settings()?;
    if settings.access.api_keys.is_empty() && !options.host.is_loopback() {
        progress::note("note: SWORN_API_KEY is not set, so anyone who reaches the port is served");
    }
    let names = options.names()?;
    let open = |(path, name): (&PathBuf, &String)| {
        let key = open_key(path)?;
        Ok((Model { name: name.clone(), key, prefix: None }, options.device.open()?))
    };
    let mut models = options.keys.iter().zip(&names).map(open).collect::<Result<Vec<_>>>()?;
    options.after.iter().try_for_each(|path| add_prefix(&mut models, path))?;
    let server = Server::open(models, settings)?;
    let stop = server.stop();
    process::stop_in_order(move || stop.request());
    progress::turn_off();
    let (url, name) = (format!("http://{}/v1", server.address()), &names[0]);
    let lines = Lines::default().sentence(format_args!("Serving the model `{name}` at {url}"));
    output.either(&json!({ "url": url, "model": name }), &lines)?;
    Ok(server.run()?)
}

fn add_prefix(models: &mut [(Model, Device)], path: &Path) -> Result<()> {
    let proof = read_earlier(path)?;
    let id = proof.claim().map_err(|cause| sworn::Error::After(cause.into()))?.model_id;
    let own =
        models.iter_mut().map(|(model, _)| model).filter(|model| model.key.commitment().id() == id);
    let own: Vec<_> = own.collect();
    if own.is_empty() || own[0].prefix.is_some() {
        return Err(Error::Serve(
            "each --after must be a prefix of one of the keys, and no key may have two",
        ));
    }
    for model in own {
        model.prefix = Some(Prefix::new(&model.key, &proof)?);
    }
    Ok(())
}

impl Options {
    fn names(&self) -> Result<Vec<String>> {
        let stem =
            |key: &PathBuf| key.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        match self.name.len() {
            0 => Ok(self.keys.iter().map(stem).collect()),
            count if count == self.keys.len() => Ok(self.name.clone()),
            _ => Err(Error::Serve("give --name once for each key, in their order, or not at all")),
        }
    }

    fn settings(&self) -> Result<Settings> {
        let data = match (&self.data, &self.keys[..]) {
            (Some(data), _) => {
                match data.to_str().and_then(|text| Some((text, text.split_once("://")?.0))) {
                    Some((url, "postgres" | "postgresql")) => Data::Postgres(url.into()),
                    Some(_) => {
                        return Err(Error::Serve(
                            "--data is a folder, or a URL that starts with postgres://",
                        ));
                    }
                    None => Data::Folder(data.clone()),
                }
            }
            (None, [key]) => Data::Folder(key.with_extension("data")),
            // Any default would leave one key's stored proofs unserved.
            (None, _) => {
                return Err(Error::Serve("several keys share one folder; name it with --data"));
            }
        };
        let proves = match (self.role, &data, self.prove) {
            (Some(Role::Answer), Data::Folder(_), _) => {
                let problem = "with --role answer other servers make the proofs, so --data must be a postgres:// URL";
                return Err(Error::Serve(problem));
            }
            (Some(Role::Answer), ..) => None,
            (.., Prove::All) => Some(Wanted::Any),
            (.., Prove::OnDemand) => Some(Wanted::Asked),
        };
        let (api_keys, metrics_keys) = (keys("SWORN_API_KEY")?, keys("SWORN_METRICS_KEY")?);
        if metrics_keys.iter().any(|key| api_keys.contains(key)) {
            return Err(Error::Serve("SWORN_METRICS_KEY must differ from each API key"));
        }
        let (origins, is_logged) = (self.allow_origin.clone(), self.access_log);
        let seconds = |count: u32| Duration::from_secs(count.into());
        Ok(Settings {
            address: (self.host, self.port).into(),
            data,
            answers: self.role != Some(Role::Prove),
            access: Access { api_keys, metrics_keys, origins, is_logged },
            max_tokens: self.max_tokens as usize,
            greedy_only: self.greedy_only,
            logprobs: self.logprobs,
            queue: self.queue as usize,
            connections: allow_connections(u64::from(self.queue) + SPARE_CONNECTIONS) as usize,
            policy: Policy { proves, share: self.proof_share },
            keep: Keep { jobs: seconds(self.keep_jobs), proofs: seconds(self.keep_proofs) },
            drain: seconds(self.drain),
            max_memory: self.memory.bytes(),
        })
    }
}

fn keys(variable: &'static str) -> Result<Vec<String>> {
    let is_key = |key: &str| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
    match env::var(variable) {
        Err(VarError::NotPresent) => Ok(vec![]),
        Ok(keys) if keys.split(' ').all(is_key) => Ok(keys.split(' ').map(Into::into).collect()),
        _ => Err(Error::ApiKey(variable)),
    }
}

/// Raises the limit on open files, and returns how many of these connections it then allows.
#[cfg(unix)]
fn allow_connections(wanted: u64) -> u64 {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    /// The database, the keys and a GPU's driver need some.
    const OTHER_FILES: u64 = 128;

    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return wanted };
    let raised = (wanted + OTHER_FILES).clamp(soft, hard);
    let files = setrlimit(Resource::RLIMIT_NOFILE, raised, hard).map_or(soft, |()| raised);
    wanted.min(files - OTHER_FILES.min(files / 2))
}

#[cfg(not(unix))]
fn allow_connections(wanted: u64) -> u64 {
    wanted
}
