//! Sampling by Gumbel's rule: the token is the best by logit + temperature · noise.
//!
//! The noise is public, so draws show differences of logits.

use std::cmp::Reverse;

use sworn_math::Axis;

use super::noise;
use crate::circuit::{Hint, Recipe, Source};
use crate::decoding::{best, id_bits};
use crate::lowering::Lowering;
use crate::{Graph, Range, Sampling};

/// The token at `position` of a text, or `None` where the proof's ranges would fail.
pub(crate) fn choose(
    graph: &Graph,
    sampling: Sampling,
    logits: &[i128],
    position: usize,
) -> Option<u32> {
    let mut candidates: Vec<_> = (0..logits.len()).collect();
    if let Some(count) = sampling.limit(graph) {
        let spread = logits.iter().max()?.abs_diff(*logits.iter().min()?);
        (spread >> graph.logit_gap_bits == 0).then_some(())?;
        candidates.select_nth_unstable_by_key(count, |id| (Reverse(logits[*id]), *id));
        candidates.truncate(count);
    }
    let factor = noise_factor(graph, sampling);
    let noise = noise::row(sampling.seed, position, logits.len());
    let score = |(logit, noise): (&i128, i32)| logit.checked_add(factor * i128::from(noise));
    let scores: Vec<_> = logits.iter().zip(noise).map(score).collect::<Option<_>>()?;
    best(&scores, candidates.into_iter(), lead_bits(graph, sampling))
}

/// The temperature, in logit units for each unit of noise.
fn noise_factor(graph: &Graph, sampling: Sampling) -> i128 {
    let unit = 1_000_000 << noise::FRACTION_BITS;
    ((i128::from(sampling.temperature_millionths) << graph.logit_fraction_bits) + unit / 2) / unit
}

/// Of the chosen token's lead over another's score.
fn lead_bits(graph: &Graph, sampling: Sampling) -> u32 {
    let factor_bits = i128::BITS - noise_factor(graph, sampling).leading_zeros();
    graph.logit_gap_bits.max(factor_bits + noise::SPREAD_BITS + 1)
}

impl Lowering<'_> {
    /// The chosen token is a candidate. Its score is at least every candidate's, and above those
    /// of lower ids.
    pub(crate) fn gumbel(&mut self, sampling: Sampling) {
        let (graph, logits) = (self.program.graph(), self.circuit.output());
        let (chosen, lead_terms) = self.lead_terms(logits);
        let noise = self.push(self.shape(logits), Source::NoiseLead { seed: sampling.seed });
        let candidates = sampling.limit(graph).map(|count| {
            let ids = self.push(self.shape(logits).filter(|axis| axis != Axis::TOKEN), Source::Ids);
            let ranks = self.linear(&[(1 << id_bits(graph), logits), (-1, ids)], 0);
            let hint = Hint { of: ranks, recipe: Recipe::Largest { rank: count } };
            let threshold = self.push(self.reply_rows(), Source::Hint(hint));
            let above = self.linear(&[(1, ranks), (-1, threshold)], 0);
            let reaches = self.is_not_negative(above, graph.logit_gap_bits + id_bits(graph));
            let reaching = self.sum(reaches);
            self.equal(reaching, count as i128);
            reaches
        });
        let noise_term = [(noise_factor(graph, sampling), noise)];
        let mut lead = self.linear(&[&lead_terms[..], &noise_term].concat(), 0);
        if let Some(candidates) = candidates {
            let is_candidate = self.push(self.reply_rows(), Source::Product(candidates, chosen));
            self.equal(is_candidate, 1);
            lead = self.entrywise_product(lead, candidates);
        }
        self.range(lead, Range::unsigned(lead_bits(graph, sampling)));
    }
}
