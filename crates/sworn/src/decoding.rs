//! The rule that picks each token.

use sworn_verifier::{Decoding as Rule, Sampling};

use crate::{Error, Result};

/// A proof states its temperature in millionths.
const MILLION: f64 = 1e6;

/// Greedy, which is the default, or sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoding(pub(crate) Rule);

impl Decoding {
    /// Takes the largest logit.
    pub const GREEDY: Self = Self(Rule::Greedy);

    /// Draws from the softmax of the logits over the temperature, among the `top_k` largest.
    ///
    /// A temperature is from 0.001 to 100, and is rounded to millionths; 0 gives
    /// [`GREEDY`](Self::GREEDY). The requester should choose the seed: a prover who chose it could
    /// try many.
    pub fn sampled(temperature: f64, seed: u64, top_k: Option<u32>) -> Result<Self> {
        if temperature == 0.0 {
            return Ok(Self::GREEDY);
        }
        let temperature_millionths = (temperature * MILLION).round() as u32;
        let rule = Rule::Sample(Sampling { temperature_millionths, seed, top_k });
        rule.check().map(|()| Self(rule)).map_err(|problem| Error::Sampling(problem.into()))
    }

    /// None if it is greedy.
    pub fn temperature(self) -> Option<f64> {
        self.sampling().map(|sampling| f64::from(sampling.temperature_millionths) / MILLION)
    }

    /// None if it is greedy.
    pub fn seed(self) -> Option<u64> {
        self.sampling().map(|sampling| sampling.seed)
    }

    /// None if it is greedy, or draws among all tokens.
    pub fn top_k(self) -> Option<u32> {
        self.sampling()?.top_k
    }

    fn sampling(self) -> Option<Sampling> {
        match self.0 {
            Rule::Greedy => None,
            Rule::Sample(sampling) => Some(sampling),
        }
    }
}

impl Default for Decoding {
    fn default() -> Self {
        Self::GREEDY
    }
}

/// A temperature as a proof would state it.
pub(crate) fn rounded(temperature: f64) -> f64 {
    (temperature * MILLION).round() / MILLION
}
