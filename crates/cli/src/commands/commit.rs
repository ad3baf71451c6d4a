//! `sworn commit`

use std::path::{Path, PathBuf};

use indicatif::{BinaryBytes, HumanCount};
use serde_json::json;
use sworn::internal::{self, DryRun};
use sworn::{CommitOptions, Model, ModelOptions};

use crate::error::Result;
use crate::options::machine::{DeviceName, DeviceOption};
use crate::output::{Lines, Output};
use crate::phases::{Timed, time};

#[derive(clap::Args)]
pub struct Options {
    /// A checkpoint's or a LoRA adapter's folder, or its id on the Hugging Face Hub
    model: PathBuf,
    /// The two files' path, without a suffix
    #[arg(short, long, value_name = "NAME", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Only say whether the model would be taken, and what it needs. No weight is read, and MODEL
    /// may be a config.json
    #[arg(long)]
    dry_run: bool,
    /// The Hub's branch, tag or commit hash to take [default: main]
    #[arg(long, value_name = "REV")]
    revision: Option<String>,
    /// The most tokens in a prompt and its completion [default: the model's own, up to 8192]
    #[arg(long, value_name = "N")]
    context: Option<usize>,
    /// Hide nothing, so that anyone with the checkpoint can recompute the model id
    #[arg(long)]
    public: bool,
    /// Replace an existing key and commitment
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let Options { model, output: path, dry_run, revision, context, public, force, device } =
        options;
    let (mut how, mut which) = (CommitOptions::default(), ModelOptions::default());
    (how.public, how.force, which.context, which.revision) = (public, force, context, revision);
    let Some(path) = path.filter(|_| !dry_run) else {
        return report_dry_run(&model, &which, device.device, output);
    };
    how.check_destination(&path)?;
    let device = device.open()?;
    let (model, name) = (Model::open(model, &which)?, path.display());
    let Timed { value: commitment, seconds, .. } =
        time(|| sworn::commit(&model, &path, &how, &device))?;

    let (commitment_file, key_file) = (format!("{name}.commitment"), format!("{name}.key"));
    let lines = Lines::default()
        .field("model", commitment.id())
        .field("context", format_args!("{} tokens", commitment.context()))
        .field("publish", &commitment_file)
        .field("keep", format_args!("{key_file} (secret, and needed for every proof)"))
        .sentence(format_args!("Committed in {seconds:.1} s."));
    let json = json!({
        "model_id": commitment.id().to_string(),
        "seconds": seconds,
        "context": commitment.context(),
        "commitment": commitment_file,
        "key": key_file,
        "device": device.name(),
    });
    Ok(output.either(&json, &lines)?)
}

/// It opens no device, since the model is often meant for another machine.
fn report_dry_run(
    model: &Path,
    which: &ModelOptions,
    device: DeviceName,
    output: Output,
) -> Result<()> {
    let is_for_gpu = !matches!(device, DeviceName::Cpu);
    let DryRun {
        parameters,
        blocks,
        context,
        has_tokenizer,
        quantisation,
        commitment_bytes,
        key_bytes,
        largest_weight_bytes,
        memory_bytes,
    } = internal::dry_run(model, which, is_for_gpu)?;
    let parameters = u64::try_from(parameters).unwrap_or(u64::MAX);
    let [commitment, key, largest, memory] =
        [commitment_bytes, key_bytes, largest_weight_bytes, memory_bytes].map(BinaryBytes);
    let tokenizer = if has_tokenizer { "with its tokenizer" } else { "with no tokenizer" };
    let processor = if is_for_gpu { "GPU" } else { "CPU" };
    let lines = Lines::default()
        .field("parameters", HumanCount(parameters))
        .field("blocks", blocks)
        .field("context", format_args!("{context} tokens"))
        .field("commitment", format_args!("{commitment}, {tokenizer}"))
        .field("key", key)
        .field("memory", format_args!("to commit: one weight at a time, of up to {largest}"))
        .field("", format_args!("to prove {context} tokens on a {processor}: at least {memory}"))
        .field("", "for full speed: room for the key as well")
        .sentence(
            "This model would be taken. Its weights were not checked, and no key was written.",
        );
    let json = json!({
        "parameters": parameters,
        "blocks": blocks,
        "context": context,
        "has_tokenizer": has_tokenizer,
        "quantisation": quantisation,
        "commitment_bytes": commitment_bytes,
        "key_bytes": key_bytes,
        "largest_weight_bytes": largest_weight_bytes,
        "memory_bytes": memory_bytes,
    });
    Ok(output.either(&json, &lines)?)
}
