//! The options that give a text to score.

use clap::Args;
use sworn::Continuation;

use super::prompt::token_ids;

#[derive(Args)]
#[group(id = "any_score", multiple = false)]
pub struct ScoreOptions {
    /// The log-probability of this exact text after the prompt, in place of a completion
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    score: Option<String>,
    /// The same, as token ids
    #[arg(long, value_name = "1,2,3", value_parser = |text: &str| token_ids(text).map(Continuation::Ids))]
    score_ids: Option<Continuation>,
}

impl ScoreOptions {
    pub fn read(self) -> Option<Continuation> {
        self.score.map(Continuation::Text).or(self.score_ids)
    }
}
