//! The relations that leave one [`Score`] for each row of logits.
//!
//! The statement names each row's best id. Every id's gap is 2^u·(best logit − logit) − [id < best],
//! and the lookup of its mass shows that it is not negative. So the best id is that of greedy
//! decoding, and no top is committed.

use super::Lowering;
use crate::circuit::{RowValue, Source, Wire};
use crate::decoding::id_bits;
use crate::{Range, Score};

impl Lowering<'_> {
    pub(super) fn score(&mut self, logits: Wire) {
        let (graph, decay) = (self.program.graph(), Score::DECAY);
        let [scale_bits, step_bits] = Score::units(graph);
        let scale = 1 << scale_bits;
        let logit_at = |this: &mut Self, ids| {
            let is_picked = this.push(this.shape(logits), ids);
            this.push(this.reply_rows(), Source::Product(logits, is_picked))
        };
        let public = |this: &mut Self, value| this.push(this.reply_rows(), Source::Rows(value));

        let best = logit_at(self, Source::Best);
        let below = self.push(self.shape(logits), Source::BelowBest);
        let gap = self.linear(&[(-scale, logits), (scale, best), (-1, below)], 0);
        let (masses, _) = self.weigh(gap, [step_bits, Score::GAP_BITS], decay, decay.short_bits());

        // The total is among those that have the stated logarithm.
        let total = self.sum(masses.values);
        for (sign, bound) in [(1, RowValue::LeastTotal), (-1, RowValue::MostTotal)] {
            let bound = public(self, bound);
            let room = self.linear(&[(sign, total), (-sign, bound)], 0);
            self.range(room, Range::unsigned(decay.value_bits + id_bits(graph)));
        }

        // 0 ≤ 2^u·(best logit − the token's) − 2^k·(its stated gap) < 2^k.
        let (own, steps) = (logit_at(self, Source::Chosen), public(self, RowValue::Gap));
        let rest = self.linear(&[(scale, best), (-scale, own), (-1 << step_bits, steps)], 0);
        self.range(rest, Range::unsigned(step_bits));
    }
}
