//! `sworn prove`

use std::path::{Path, PathBuf};

use indicatif::BinaryBytes;
use sworn::internal::{FileKind, check_own, check_proof_destination, save_proof};
use sworn::{Key, Proof, Prover};

use crate::arguments::{DeviceOption, MemoryOption};
use crate::error::{Error, Result};
use crate::files::expect_kind;
use crate::output::{Lines, Output, answer_json};
use crate::phases::time;
use crate::request::RequestOptions;

#[derive(clap::Args)]
pub struct Options {
    /// The key that `sworn commit` wrote
    key: PathBuf,
    #[command(flatten)]
    request: RequestOptions,
    /// Text from the requester that the proof must carry, so that it cannot be an old one
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    nonce: Option<String>,
    /// An earlier proof by this key; what its text shares with the prompt's start is not proved again
    #[arg(long, value_name = "PROOF")]
    after: Option<PathBuf>,
    /// Where to write the proof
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
    let mut request = options.request.read()?;
    request.nonce = options.nonce;
    check_proof_destination(&options.output, options.force)?;
    request.after = options.after.map(|path| read_earlier(&path, &options.output)).transpose()?;
    let key = Key::open(expect_kind(&options.key, FileKind::Key)?)?;
    key.check(&request)?;
    let device = options.device.open()?;
    let device_name = device.name();
    let mut prover = Prover::new(key, device)?.with_max_memory(options.memory.bytes());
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
        "Generated in {:.1} s and proved in {:.1} s: {} ({}).",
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

fn read_earlier(path: &Path, output: &Path) -> Result<Proof> {
    let [earlier, new] = [path, output].map(|path| path.canonicalize().ok());
    if earlier.is_some() && earlier == new {
        return Err(Error::ReplacesEarlier(output.into()));
    }
    // No verdict was asked for, so a bad file is a fault of the input.
    Ok(Proof::open(expect_kind(path, FileKind::Proof)?).map_err(|error| match error {
        sworn::Error::Rejected(cause) => sworn::Error::After(cause.into()),
        other => other,
    })?)
}
