//! Given texts, and what the model makes of each token.

use sworn_verifier::Score;

/// A text that is to be scored after a prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Continuation {
    /// It has the tokens that it adds to the prompt's when both are tokenised as one text. Where a
    /// token would span the two, it is tokenised alone.
    Text(String),
    /// Taken as they are.
    Ids(Vec<u32>),
}

impl From<&str> for Continuation {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Vec<u32>> for Continuation {
    fn from(ids: Vec<u32>) -> Self {
        Self::Ids(ids)
    }
}

/// The logarithms are natural ones, at temperature 1 over the whole vocabulary, in steps of 2^−12.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TokenScore {
    /// The token.
    pub id: u32,
    /// Of the token, after all before it.
    pub log_probability: f64,
    /// The token that greedy decoding picks in its place.
    pub best_id: u32,
    /// Of that one.
    pub best_log_probability: f64,
}

impl TokenScore {
    pub(crate) fn new(id: u32, Score { surprise, best, best_surprise }: Score) -> Self {
        let [log_probability, best_log_probability] =
            [surprise, best_surprise].map(|steps| Score::log_probability(steps.into()));
        Self { id, log_probability, best_id: best, best_log_probability }
    }
}

/// Which of a request's own tokens get scores, as a server's `logprobs` and `echo` ask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs, reason = "it is for the server")]
pub enum Logprobs {
    #[default]
    None,
    Completion,
    /// Those of the prompt too, but for its first.
    All,
}
