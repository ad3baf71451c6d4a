//! The relations that leave one token to follow each row of logits.

use sworn_math::{Axis, Shape};

use super::Lowering;
use crate::circuit::{Hint, Recipe, Source, Wire};
use crate::decoding::id_bits;
use crate::{Decoding, Range};

impl Lowering<'_> {
    /// The chosen token's score is at least every candidate's, and above those of lower ids.
    pub(super) fn choice(&mut self, decoding: Decoding) {
        let (graph, logits) = (self.program.graph(), self.circuit.output());
        let chosen = self.push(self.shape(logits), Source::Chosen);
        let below = self.push(self.shape(logits), Source::BelowChosen);
        let best = self.push(self.rows(), Source::Product(logits, chosen));
        let mut terms = vec![(-1, logits), (1, best), (-1, below)];
        let mut candidates = None;
        if let Decoding::Sample(sampling) = decoding {
            let noise = self.push(self.shape(logits), Source::NoiseLead { seed: sampling.seed });
            terms.push((sampling.noise_factor(graph), noise));
            candidates = sampling.candidates(graph).map(|count| self.largest(logits, count));
        }
        let mut lead = self.linear(&terms, 0);
        if let Some(candidates) = candidates {
            let is_candidate = self.push(self.rows(), Source::Product(candidates, chosen));
            self.equal(is_candidate, 1);
            lead = self.entrywise_product(lead, candidates);
        }
        self.range(lead, decoding.lead_range(graph));
    }

    /// 1 at the `count` largest of each row. Any threshold that so many reach gives the same.
    fn largest(&mut self, logits: Wire, count: usize) -> Wire {
        let graph = self.program.graph();
        let ids = self.push(self.shape(logits).filter(|axis| axis != Axis::TOKEN), Source::Ids);
        let ranks = self.linear(&[(1 << id_bits(graph), logits), (-1, ids)], 0);
        let hint = Hint { of: ranks, recipe: Recipe::Largest { rank: count } };
        let threshold = self.push(self.rows(), Source::Hint(hint));
        let above = self.linear(&[(1, ranks), (-1, threshold)], 0);
        let sign = self.shift(above, graph.logit_gap_bits + id_bits(graph), 0);
        self.range(sign, Range::signed(1));
        let reaches = self.linear(&[(1, sign)], 1);
        let reaching = self.push(self.rows(), Source::Sum(reaches));
        self.equal(reaching, count as i128);
        reaches
    }

    fn rows(&self) -> Shape {
        Shape::new([(Axis::TOKEN, self.lengths.replies)])
    }
}
