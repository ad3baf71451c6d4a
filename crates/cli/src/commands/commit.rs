//! `sworn commit`

use std::path::PathBuf;

use serde_json::json;
use sworn::{CommitOptions, Model, ModelOptions};

use crate::arguments::DeviceOption;
use crate::error::Result;
use crate::output::{Lines, Output};
use crate::phases::{Timed, time};

#[derive(clap::Args)]
pub struct Options {
    /// A checkpoint's or a LoRA adapter's folder, or its id on the Hugging Face Hub
    model: PathBuf,
    /// The two files' path, without a suffix
    #[arg(short, long, value_name = "NAME")]
    output: PathBuf,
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
    let Options { model, output: path, revision, context, public, force, device } = options;
    let (mut how, mut which) = (CommitOptions::default(), ModelOptions::default());
    (how.public, how.force, which.context, which.revision) = (public, force, context, revision);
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
