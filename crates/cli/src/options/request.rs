//! The options that make a request.

use clap::Args;
use sworn::Request;

use super::guidance::GuidanceOptions;
use super::prompt::PromptOptions;
use super::sampling::SamplingOptions;
use super::score::ScoreOptions;
use crate::error::Result;

/// The ids of the options that say how to answer one prompt. A file of requests has its own.
pub const OF_ONE_REQUEST: [&str; 17] = [
    "chat",
    "system",
    "max_new_tokens",
    "ignore_eos",
    "temperature",
    "seed",
    "top_k",
    "top_p",
    "stop",
    "json_schema",
    "chat_template_kwargs",
    "score",
    "score_ids",
    "hide_prompt",
    "salt",
    "nonce",
    "after",
];

#[derive(Args)]
#[command(mut_group("any_prompt", |group| group.required(true)))]
pub struct RequestOptions {
    #[command(flatten)]
    prompt: PromptOptions,
    /// The token limit [default: 128, or the room left in the context]
    #[arg(long, value_name = "N")]
    max_new_tokens: Option<usize>,
    /// Go on past the end-of-text token
    #[arg(long)]
    ignore_eos: bool,
    #[command(flatten)]
    sampling: SamplingOptions,
    /// End the completion at this exact text; up to 16 times
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    #[command(flatten)]
    guidance: GuidanceOptions,
    #[command(flatten)]
    score: ScoreOptions,
}

impl RequestOptions {
    pub fn read(self) -> Result<Request> {
        let mut request = Request::new(self.prompt.read()?.expect("the parser requires a prompt"));
        request.max_new_tokens = self.max_new_tokens;
        request.ignore_eos = self.ignore_eos;
        request.decoding = self.sampling.decoding()?;
        request.stop_strings = self.stop;
        request.guidance = self.guidance.read()?;
        request.score = self.score.read();
        Ok(request)
    }
}
