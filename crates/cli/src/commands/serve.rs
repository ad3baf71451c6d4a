//! `sworn serve`

use std::env::{self, VarError};
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use serde_json::json;
use sworn::Key;
use sworn::internal::FileKind;
use sworn_server::{Server, Settings};

use crate::arguments::{DeviceOption, MemoryOption};
use crate::error::{Error, Result};
use crate::files::expect_kind;
use crate::output::{Lines, Output};
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "If SWORN_API_KEY is set, each request must carry it as a bearer token.")]
pub struct Options {
    /// The key that `sworn commit` wrote; its name without the extension is the model's
    key: PathBuf,
    /// The address to listen on; 0.0.0.0 is every one of this machine
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,
    /// The folder of the jobs and the proofs [default: KEY, with the extension .data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The most new tokens that a request may ask for; at least 128, which it gets by default
    #[arg(long, value_name = "N", default_value_t = 2048)]
    #[arg(value_parser = value_parser!(u32).range(128..))]
    max_tokens: u32,
    /// Refuse a temperature, since many sampled answers show probabilities
    #[arg(long)]
    greedy_only: bool,
    /// The most requests that may wait for an answer or a proof
    #[arg(long, value_name = "N", default_value_t = 64)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    queue: u32,
    /// How long a proof can be fetched once it is made
    #[arg(long, value_name = "SECONDS", default_value_t = 86_400)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    keep_proofs: u32,
    #[command(flatten)]
    memory: MemoryOption,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let api_key = match env::var("SWORN_API_KEY") {
        Err(VarError::NotPresent) => None,
        Ok(key) if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()) => Some(key),
        _ => return Err(Error::ApiKey),
    };
    if api_key.is_none() && !options.host.is_loopback() {
        progress::note("note: SWORN_API_KEY is not set, so anyone who reaches the port is served");
    }
    let key = Key::open(expect_kind(&options.key, FileKind::Key)?)?;
    let name = options.key.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let settings = Settings {
        address: (options.host, options.port).into(),
        data: options.data.unwrap_or_else(|| options.key.with_extension("data")),
        name: name.clone(),
        api_key,
        max_tokens: options.max_tokens as usize,
        greedy_only: options.greedy_only,
        queue: options.queue as usize,
        keep_proofs: Duration::from_secs(options.keep_proofs.into()),
        max_memory: options.memory.bytes(),
    };
    let server = Server::open(key, options.device.open()?, settings)?;
    progress::turn_off();
    let url = format!("http://{}/v1", server.address());
    let lines = Lines::default().sentence(format_args!("Serving the model `{name}` at {url}"));
    output.either(&json!({ "url": url, "model": name }), &lines)?;
    Ok(server.run()?)
}
