//! `sworn prefix`

use std::path::PathBuf;

use clap::ArgGroup;
use indicatif::BinaryBytes;
use serde_json::json;
use sworn::Prover;
use sworn::internal::{check_proof_destination, save_proof};

use crate::error::Result;
use crate::files::{open_key, read_text};
use crate::options::machine::{DeviceOption, MemoryOption};
use crate::output::{Lines, Output};
use crate::phases::time;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("text").args(["system", "system_file"]).required(true))]
pub struct Options {
    /// The key that `sworn commit` wrote
    key: PathBuf,
    /// The system prompt, as exact text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// The system prompt, as a UTF-8 file; a final line break is part of it
    #[arg(long, value_name = "FILE")]
    system_file: Option<PathBuf>,
    /// Where to write the prefix
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace an older prefix, or a file that is no proof; a key or a commitment is never replaced
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    memory: MemoryOption,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let from_file = options.system_file.as_deref().map(read_text).transpose()?;
    let system = options.system.or(from_file).expect("the parser requires one");
    check_proof_destination(&options.output, options.force)?;
    let key = open_key(&options.key)?;
    key.check_prefix(&system)?;
    let mut prover =
        Prover::new(key, options.device.open()?)?.with_max_memory(options.memory.bytes());
    let proof = time(|| prover.prefix(&system))?;
    save_proof(&proof.value, &options.output, options.force)?;

    let (claim, id, bytes) = (proof.value.claim()?, proof.value.id(), proof.value.as_bytes().len());
    let lines = Lines::default()
        .field("model", claim.model_id)
        .field("prefix", id)
        .prefix(claim.prefix_len)
        .sentence(format_args!(
            "Proved in {:.1} s: {} ({}). Publish it beside the commitment.",
            proof.seconds,
            options.output.display(),
            BinaryBytes(bytes as u64)
        ));
    let json = json!({
        "model_id": claim.model_id.to_string(),
        "proof_id": id.to_string(),
        "prefix_tokens": claim.prefix_len,
        "prove_seconds": proof.seconds,
        "proof_bytes": bytes,
    });
    Ok(output.either(&json, &lines)?)
}
