//! The rule that picks each token.

use sworn_verifier::{Decoding as Rule, Sampling};

use crate::{Error, Result};

/// A proof states its temperature and its top-p in millionths.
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
        let rule =
            Rule::Sample(Sampling { temperature_millionths, seed, top_k, top_p_millionths: None });
        let checked = sworn_verifier::Rule::of(rule).check(sworn_verifier::Version::Two);
        checked.map(|()| Self(rule)).map_err(|problem| Error::Sampling(problem.into()))
    }

    /// Of the top-k, draws only among the fewest best that have this share of their mass.
    ///
    /// The share is above 0 and at most 1, and is rounded to millionths. Under a hiding commitment
    /// a share under 1 and the temperature must be multiples of 0.05. Greedy decoding stays as it is.
    pub fn with_top_p(self, top_p: f64) -> Result<Self> {
        let millionths = (top_p * MILLION).round();
        if !(1.0..=MILLION).contains(&millionths) {
            return Err(Error::Sampling("top-p is not between 0.000001 and 1".into()));
        }
        let top_p_millionths = (millionths < MILLION).then_some(millionths as u32);
        let limited = |sampling| Self(Rule::Sample(Sampling { top_p_millionths, ..sampling }));
        Ok(self.sampling().map_or(self, limited))
    }

    /// None if it is greedy, or the share is 1.
    pub fn top_p(self) -> Option<f64> {
        self.sampling()?.top_p_millionths.map(|share| f64::from(share) / MILLION)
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

    pub(crate) fn with_seed(self, seed: u64) -> Self {
        self.sampling().map_or(self, |sampling| Self(Rule::Sample(Sampling { seed, ..sampling })))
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

/// A temperature or a top-p as a proof would state it.
pub(crate) fn rounded(value: f64) -> f64 {
    (value * MILLION).round() / MILLION
}
