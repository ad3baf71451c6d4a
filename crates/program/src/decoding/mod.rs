//! How a token is picked from its logits.

mod chance;
mod constraint;
mod score;
mod softmax;
mod trie;

use std::cmp::Reverse;

pub use chance::{Chance, SECRET_BITS, SECRET_LEN};
pub use constraint::{Constraint, Lexicon, Mask, Spelling, State, is_in};
pub use score::Score;
use serde::{Deserialize, Serialize};
pub(crate) use softmax::MILLION;
pub use softmax::Softmax;
use sworn_math::variables_for;
pub use trie::Trie;

use crate::{Graph, Packing, Program, Span, Version, version1};

/// A logit's magnitude is under 2^this.
pub const LOGIT_BITS: u32 = 62;

/// Of tokens with equal logits, the one with the lower id counts as the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decoding {
    /// The best token.
    Greedy,
    /// A draw from the softmax, by the rule of the commitment's version.
    Sample(Sampling),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampling {
    pub temperature_millionths: u32,
    pub seed: u64,
    /// Only so many best tokens can be drawn.
    pub top_k: Option<u32>,
    /// Of those, only the fewest best that have this part of their mass. All of it is `None`.
    pub top_p_millionths: Option<u32>,
}

/// All of a statement that decides its tokens and its circuits, beside the text and its lengths.
#[derive(Clone, Copy, Debug)]
pub struct Rule<'a> {
    pub decoding: Decoding,
    pub constraint: Option<&'a Constraint>,
    /// Where the constraint starts to hold.
    pub prompt_len: usize,
    /// Hidden tokens that lie in the past.
    pub prefix: Option<&'a Span>,
    /// Hidden tokens that this proof embeds.
    pub span: Option<&'a Span>,
    /// Whether each row of the head has a [`Score`].
    pub is_scored: bool,
    /// For a proof of many texts.
    pub packing: Option<&'a Packing>,
}

impl Rule<'_> {
    pub const GREEDY: Self = Self::of(Decoding::Greedy);

    /// With nothing else.
    pub const fn of(decoding: Decoding) -> Self {
        Self {
            decoding,
            constraint: None,
            prompt_len: 0,
            prefix: None,
            span: None,
            is_scored: false,
            packing: None,
        }
    }

    /// Whether each token is the best of all ids.
    pub fn takes_best(self) -> bool {
        self.decoding == Decoding::Greedy && self.constraint.is_none()
    }

    pub fn check(self, version: Version) -> Result<(), &'static str> {
        self.constraint.map_or(Ok(()), Constraint::check)?;
        // The loader of version 1 did not bound these circuits' degrees.
        if version == Version::One && (self.is_scored || self.span.or(self.prefix).is_some()) {
            return Err("a commitment of version 1 has no scores and no hidden tokens");
        }
        let Decoding::Sample(sampling) = self.decoding else { return Ok(()) };
        if !(1_000..=100_000_000).contains(&sampling.temperature_millionths) {
            return Err("the temperature is not between 0.001 and 100");
        }
        if sampling.top_k == Some(0) {
            return Err("top-k is zero");
        }
        if sampling.top_p_millionths.is_some_and(|top_p| !(1..1_000_000).contains(&top_p)) {
            return Err("top-p is not above 0 and under 1");
        }
        let is_new = sampling.top_p_millionths.is_some() || self.constraint.is_some();
        if version == Version::One && is_new {
            return Err("a commitment of version 1 cannot sample with a top-p or a constraint");
        }
        Ok(())
    }
}

/// What picks one token, beside the rule and the logits.
#[derive(Clone, Copy, Default)]
pub struct Occasion<'a> {
    /// The token's place in the text.
    pub position: usize,
    /// [`Chance::uniform`], for a draw under a commitment of version 2.
    pub uniform: u32,
    /// Under a constraint: the [`Mask`] of the ids that may come. One may.
    pub allowed: Option<&'a [u32]>,
}

impl Occasion<'_> {
    fn ids(self, vocabulary: usize) -> impl Iterator<Item = usize> + Clone {
        (0..vocabulary).filter(move |id| self.allowed.is_none_or(|allowed| is_in(allowed, *id)))
    }
}

impl Decoding {
    /// The next token, or `None` where the logits leave their range.
    ///
    /// From version 2 on that depends on the logits alone. An error that a parameter could cause
    /// would tell of them without any noise.
    pub fn choose(self, program: &Program, logits: &[i128], occasion: Occasion) -> Option<u32> {
        let graph = program.graph();
        let (least, most) = (*logits.iter().min()?, *logits.iter().max()?);
        let fits = least.unsigned_abs().max(most.unsigned_abs()) >> LOGIT_BITS == 0;
        let fits = fits && (most - least) >> graph.logit_gap_bits == 0;
        match (program.version(), self) {
            (Version::One, Self::Sample(sampling)) => {
                version1::gumbel::choose(graph, sampling, logits, occasion.position)
            }
            (Version::One, Self::Greedy) => {
                best(logits, occasion.ids(logits.len()), graph.logit_gap_bits)
            }
            _ if !fits => None,
            (_, Self::Greedy) => best(logits, occasion.ids(logits.len()), graph.logit_gap_bits),
            (_, Self::Sample(sampling)) => Softmax::new(graph, sampling).draw(logits, occasion),
        }
    }
}

/// The best of these ids, if its lead over each has so many bits. A lower id counts as ½ more.
pub(crate) fn best(
    scores: &[i128],
    mut ids: impl Iterator<Item = usize> + Clone,
    lead_bits: u32,
) -> Option<u32> {
    let best = ids.clone().max_by_key(|id| (scores[*id], Reverse(*id)))?;
    let lead = |id: usize| scores[best].abs_diff(scores[id]) - u128::from(id < best);
    ids.all(|id| lead(id) >> lead_bits == 0).then_some(best as u32)
}

impl Sampling {
    /// `top_k`, if it leaves any token out.
    pub(crate) fn limit(self, graph: &Graph) -> Option<usize> {
        self.top_k.map(|count| count as usize).filter(|count| *count < graph.vocabulary)
    }
}

/// A score is shifted by so many bits to make room for its id, so that no two ranks are equal.
pub(crate) fn id_bits(graph: &Graph) -> u32 {
    variables_for(graph.vocabulary) as u32
}
