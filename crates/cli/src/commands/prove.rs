//! `sworn prove`

use std::path::{Path, PathBuf};

use indicatif::BinaryBytes;
use sworn::internal::fields::answer_json;
use sworn::internal::{self, check_own, check_proof_destination, save_proof};
use sworn::{Proof, Prover, Request};

use super::certificate;

use crate::error::{Error, Result};
use crate::files::{open_key, read_earlier};
use crate::options::machine::{DeviceOption, MemoryOption};
use crate::options::request::{OF_ONE_REQUEST, RequestOptions};
use crate::options::secrecy::SecrecyOptions;
use crate::output::{Lines, Output};
use crate::phases::time;

#[derive(clap::Args)]
pub struct Options {
    /// The key that `sworn commit` wrote
    key: PathBuf,
    #[command(flatten)]
    request: RequestOptions,
    /// Prove each request of this file, which has a JSON object on each line, in one certificate
    #[arg(long, value_name = "FILE", group = "any_prompt")]
    #[arg(conflicts_with_all = OF_ONE_REQUEST, conflicts_with = "no_check")]
    requests: Option<PathBuf>,
    #[command(flatten)]
    secrecy: SecrecyOptions,
    /// Text from the requester that the proof must carry, so that it cannot be an old one
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    nonce: Option<String>,
    /// A prefix that the prompt follows, or an earlier proof by this key; what its text shares with the prompt's start is not proved again
    #[arg(long, value_name = "PROOF")]
    after: Option<PathBuf>,
    /// Where to write the proof or the certificate
    #[arg(short, long, value_name = "PROOF")]
    output: PathBuf,
    /// Replace a file that is no proof; a key or a commitment is never replaced
    #[arg(long)]
    force: bool,
    /// Write the proof without verifying it first
    #[arg(long)]
    no_check: bool,
    #[command(flatten)]
    memory: MemoryOption,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let load = |key| {
        let device = options.device.open()?;
        let name = device.name();
        Ok::<_, Error>((Prover::new(key, device)?.with_max_memory(options.memory.bytes()), name))
    };
    if let Some(path) = &options.requests {
        let requests = Request::read_all(path)?;
        internal::check_certificate_destination(&options.output, options.force)?;
        let key = open_key(&options.key)?;
        internal::check_requests(&key, &requests)?;
        return certificate::prove(load(key)?, &requests, &options.output, options.force, output);
    }
    let mut request = options.request.read()?;
    request.salt = options.secrecy.read()?;
    request.nonce = options.nonce;
    request.after = options.after.map(|path| read_other(&path, &options.output)).transpose()?;
    check_proof_destination(&options.output, options.force)?;
    let key = open_key(&options.key)?;
    key.check(&request)?;
    let (mut prover, device_name) = load(key)?;
    prover.prepare(&request)?;

    let answer = time(|| prover.generate(&request, |_| ()))?;
    let proof = time(|| prover.prove_unchecked(&answer.value))?;
    if !options.no_check {
        check_own(&mut prover, &answer.value, &proof.value)?;
    }
    save_proof(&proof.value, &options.output, options.force)?;

    let bytes = proof.value.as_bytes().len();
    let mut lines = Lines::default().answer(&answer.value);
    if request.after.is_some() && answer.value.past().is_none() {
        lines = lines.field("reused", "0 tokens, so this proof needs no other");
    }
    let lines = lines.sentence(format_args!(
        "{} in {:.1} s and proved in {:.1} s: {} ({}).",
        if request.score.is_some() { "Scored" } else { "Generated" },
        answer.seconds,
        proof.seconds,
        options.output.display(),
        BinaryBytes(bytes as u64)
    ));
    let mut json = answer_json(&answer.value);
    json["generate_seconds"] = answer.seconds.into();
    json["prove_seconds"] = proof.seconds.into();
    json["proof_bytes"] = bytes.into();
    json["proof_id"] = proof.value.id().to_string().into();
    json["device"] = device_name.into();
    Ok(output.either(&json, &lines)?)
}

fn read_other(path: &Path, output: &Path) -> Result<Proof> {
    let [earlier, new] = [path, output].map(|path| path.canonicalize().ok());
    if earlier.is_some() && earlier == new {
        return Err(Error::ReplacesEarlier(output.into()));
    }
    read_earlier(path)
}
