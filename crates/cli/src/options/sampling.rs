//! The options of the decoding rule.

use clap::{Arg, Args, Command, value_parser};
use sworn::Decoding;

use crate::error::{Error, Result};

/// Other programs' options, which must not be mistaken for typing errors.
const UNPROVED: [&str; 6] = [
    "min-p",
    "typical-p",
    "frequency-penalty",
    "presence-penalty",
    "repeat-penalty",
    "repetition-penalty",
];

#[derive(Args)]
pub struct SamplingOptions {
    /// Draw each token at this temperature, from 0.001 to 100; 0 is greedy
    #[arg(long, value_name = "T", value_parser = temperature, allow_negative_numbers = true)]
    pub temperature: Option<f64>,
    /// The seed of the draws, which the requester should choose
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub seed: Option<u64>,
    /// Draw only from the K likeliest tokens
    #[arg(long, value_name = "K", value_parser = value_parser!(u32).range(1..))]
    #[arg(allow_negative_numbers = true)]
    pub top_k: Option<u32>,
    /// Of those, draw only from the fewest likeliest that have this share of the probability
    #[arg(long, value_name = "P", value_parser = top_p, allow_negative_numbers = true)]
    pub top_p: Option<f64>,
}

impl SamplingOptions {
    pub fn decoding(self) -> Result<Decoding> {
        match self {
            Self { temperature: Some(0.0), .. }
            | Self { temperature: None, seed: None, top_k: None, top_p: None } => {
                Ok(Decoding::GREEDY)
            }
            Self { temperature: Some(temperature), seed: Some(seed), top_k, top_p } => {
                Ok(Decoding::sampled(temperature, seed, top_k)?.with_top_p(top_p.unwrap_or(1.0))?)
            }
            Self { temperature: None, .. } => Err(Error::NoTemperature),
            Self { seed: None, .. } => Err(Error::NoSeed),
        }
    }
}

fn temperature(text: &str) -> std::result::Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value| Decoding::sampled(*value, 0, None).is_ok());
    value.ok_or("write a number from 0.001 to 100, such as 0.7, or 0 for greedy decoding")
}

fn top_p(text: &str) -> std::result::Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value| Decoding::GREEDY.with_top_p(*value).is_ok());
    value.ok_or("write a number from 0.000001 to 1, such as 0.9")
}

/// Only for parsing: a shell would complete these too, though they are hidden.
pub fn refuse_unproved(command: Command) -> Command {
    let samples = command.get_arguments().any(|argument| argument.get_id() == "temperature");
    if samples { command.args(UNPROVED.map(refused)) } else { command }
}

fn refused(name: &'static str) -> Arg {
    let reason =
        "Sworn cannot prove this option; it proves --temperature, --seed, --top-k and --top-p";
    let refuse = move |_: &str| Err::<(), _>(reason);
    Arg::new(name).long(name).hide(true).allow_negative_numbers(true).value_parser(refuse)
}
