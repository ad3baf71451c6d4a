//! `sworn prove`

use std::path::PathBuf;

use indicatif::BinaryBytes;
use sworn::internal::{FileKind, check_new, check_proof_destination, save_proof};
use sworn::{Key, Prover};

use crate::arguments::{DeviceOption, MemoryOption};
use crate::error::Result;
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
    let key = Key::open(expect_kind(&options.key, FileKind::Key)?)?;
    request.check(key.commitment())?;
    let device = options.device.open()?;
    let device_name = device.name();
    let mut prover = Prover::new(key, device)?.with_max_memory(options.memory.bytes());
    prover.prepare(&request)?;

    let answer = time(|| prover.generate(&request, |_| ()))?;
    let proof = time(|| prover.prove_unchecked(&answer.value))?;
    if !options.no_check {
        check_new(prover.commitment(), &proof.value)?;
    }
    save_proof(&proof.value, &options.output, options.force)?;

    let bytes = proof.value.as_bytes().len();
    let lines = Lines::default().answer(&answer.value).sentence(format_args!(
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
    json["device"] = device_name.into();
    Ok(output.either(&json, &lines)?)
}
