//! `sworn eval`

use std::path::PathBuf;

use serde_json::{Value, json};
use sworn::{Prover, RangeUse};

use crate::error::Result;
use crate::files::{open_key, read_document};
use crate::options::machine::DeviceOption;
use crate::output::{Lines, Output};

#[derive(clap::Args)]
pub struct Options {
    /// The key that `sworn commit` wrote
    key: PathBuf,
    /// The text to score, as a UTF-8 file
    #[arg(long, value_name = "FILE")]
    text: PathBuf,
    /// How many tokens the model sees at once [default: 512, or the context]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let text = read_document(&options.text)?.replace("\r\n", "\n");
    let key = open_key(&options.key)?;
    let evaluation = Prover::new(key, options.device.open()?)?.evaluate(&text, options.window)?;

    let (tokens, window) = (evaluation.best_ids.len(), evaluation.window);
    let mut lines = Lines::default()
        .field("perplexity", format_args!("{:.4}", evaluation.perplexity))
        .field("tokens", format_args!("{tokens} scored, in windows of {window}"));
    let mut ranges = Vec::<Value>::new();
    for RangeUse { tensor, stage, share, .. } in &evaluation.ranges {
        let label = if ranges.is_empty() { "range used" } else { "" };
        lines = lines.field(label, format_args!("{:7.3}%  {tensor}, in {stage}", 100.0 * share));
        ranges.push(json!({ "tensor": tensor, "stage": stage, "share": share }));
    }
    let json = json!({
        "perplexity": evaluation.perplexity,
        "tokens": tokens,
        "window": window,
        "best_ids": evaluation.best_ids,
        "ranges": ranges,
    });
    Ok(output.either(&json, &lines)?)
}
