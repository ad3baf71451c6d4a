//! How well the integer model predicts a text.

use sworn_prover::Measurements;

use crate::{Commitment, Error, Result};

const TEXT_BYTES: usize = 4 << 20;
const DEFAULT_WINDOW: usize = 512;

/// What [`Prover::evaluate`](crate::Prover::evaluate) measured. It comes from the weights, so it
/// shows more of them than a proof does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The exponential of the mean of −ln p over the scored tokens.
    pub perplexity: f64,
    /// The most tokens in a window.
    pub window: usize,
    /// For each scored token, the one that greedy decoding would have put in its place.
    pub best_ids: Vec<u32>,
    /// One for each name of a rounded tensor, the fullest first.
    pub ranges: Vec<RangeUse>,
}

/// How close a tensor came to leaving its fixed-point range.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RangeUse {
    /// Its name in the program, such as `residual`.
    pub tensor: String,
    /// Where it came closest, such as `block 11`.
    pub stage: String,
    /// Its largest magnitude over the range's, from 0 to 1.
    pub share: f64,
}

/// A text's ids, and how many of them make a window.
pub(crate) fn tokenize(
    commitment: &Commitment,
    text: &str,
    window: Option<usize>,
) -> Result<(Vec<u32>, usize)> {
    let (context, vocabulary) = (commitment.context(), commitment.vocabulary());
    let window = window.unwrap_or(DEFAULT_WINDOW.min(context));
    if !(2..=context).contains(&window) {
        return Err(Error::Window { window, context });
    }
    let ids = commitment.require_tokenizer()?.encode(text, "text", TEXT_BYTES)?;
    if let Some(&id) = ids.iter().find(|&&id| id as usize >= vocabulary) {
        return Err(Error::UnknownToken { id, vocabulary });
    }
    if ids.len() < 2 {
        return Err(Error::NothingToScore);
    }
    Ok((ids, window))
}

impl Evaluation {
    pub(crate) fn new(commitment: &Commitment, window: usize, measured: Measurements) -> Self {
        let Measurements { surprise, best_ids, ranges } = measured;
        let program = commitment.inner().program();
        let named =
            |(tensor, (share, stage))| RangeUse { tensor, stage: program.stage_name(stage), share };
        let mut ranges: Vec<_> = ranges.into_iter().map(named).collect();
        ranges.sort_by(|a, b| b.share.total_cmp(&a.share).then_with(|| a.tensor.cmp(&b.tensor)));
        Self { perplexity: (surprise / best_ids.len() as f64).exp(), window, best_ids, ranges }
    }
}
