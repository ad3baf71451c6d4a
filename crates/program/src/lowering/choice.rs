//! The relations that leave one token to follow each row of logits.

use sworn_math::{Axis, Interval, Shape, variables_for};

use super::Lowering;
use super::decay::Weights;
use crate::circuit::{Hint, Recipe, SECRET_AXIS, Source, Wire};
use crate::decoding::{LOGIT_BITS, MILLION};
use crate::{Decoding, Range, Rule, SECRET_BITS, SECRET_LEN, Softmax, Version};

impl Lowering<'_> {
    pub(super) fn choice(&mut self, rule: Rule) {
        let logits = self.circuit.output();
        if rule.is_scored {
            self.score(logits);
            // A score names the best id, so such tokens are checked in the clear.
            if rule.takes_best() {
                return;
            }
        }
        let allowed = rule.constraint.map(|_| self.push(self.shape(logits), Source::Allowed));
        match (rule.decoding, self.program.version()) {
            (Decoding::Greedy, _) => self.greedy(logits, allowed),
            (Decoding::Sample(sampling), Version::One) => self.gumbel(sampling),
            (Decoding::Sample(sampling), Version::Two) => {
                let softmax = Softmax::new(self.program.graph(), sampling);
                let masses = self.candidates(logits, allowed, softmax);
                self.draw(masses, softmax);
            }
        }
    }

    /// The chosen token's logit is at least that of each allowed id, and above those of lower ids.
    /// That it is allowed itself is checked in the clear.
    fn greedy(&mut self, logits: Wire, allowed: Option<Wire>) {
        let (_, terms) = self.lead_terms(logits);
        let lead = self.linear(&terms, 0);
        let lead = allowed.map_or(lead, |allowed| self.entrywise_product(lead, allowed));
        self.range(lead, Range::unsigned(self.program.graph().logit_gap_bits));
    }

    /// The chosen token's indicator, and the terms of its lead over id v:
    /// −logit(v) + logit(chosen) − [v < chosen].
    pub(crate) fn lead_terms(&mut self, logits: Wire) -> (Wire, [(i128, Wire); 3]) {
        let chosen = self.push(self.shape(logits), Source::Chosen);
        let below = self.push(self.shape(logits), Source::BelowChosen);
        let best = self.push(self.reply_rows(), Source::Product(logits, chosen));
        (chosen, [(-1, logits), (1, best), (-1, below)])
    }

    /// Each token's mass, or zero if it is no candidate, and each row's total of that.
    fn candidates(&mut self, logits: Wire, allowed: Option<Wire>, softmax: Softmax) -> [Wire; 2] {
        let Softmax { dropped_bits, decay, id_bits, .. } = softmax;
        // Logits in their range give an index in this one at any temperature.
        let gap_bits = self.program.graph().logit_gap_bits.min(LOGIT_BITS + 1);
        let index_bits = gap_bits.saturating_sub(dropped_bits).max(decay.short_bits()) + 1;
        let Weights { values, gap } =
            self.decay(logits, allowed, [dropped_bits, index_bits], decay, true);
        if softmax.top_k.is_none() && softmax.top_p_millionths.is_none() {
            return [values, self.sum(values)];
        }

        // A gap that was cut down to the short table has no mass, and ranks after all that have.
        let ids = self.push(self.shape(logits).filter(|axis| axis != Axis::TOKEN), Source::Ids);
        let ranks = self.linear(&[(1 << id_bits, gap), (1, ids)], 0);
        let row_shift = softmax.row_shift();
        let rank_bits = row_shift + decay.short_bits();
        self.limit(ranks, Range::unsigned(rank_bits).interval());
        let up_to_threshold = |this: &mut Self, softmax| {
            let hint = Hint { of: ranks, recipe: Recipe::LastCandidate(softmax) };
            let threshold = this.push(this.reply_rows(), Source::Hint(hint));
            let room = this.linear(&[(-1, ranks), (1, threshold)], 0);
            let is_within = this.is_not_negative(room, rank_bits);
            (threshold, is_within, this.entrywise_product(values, is_within))
        };

        // Top-k: so many ranks are at or under a threshold.
        let mut masses = values;
        if let Some(count) = softmax.top_k {
            let is_within;
            (_, is_within, masses) =
                up_to_threshold(self, Softmax { top_p_millionths: None, ..softmax });
            let within = self.sum(is_within);
            self.equal(within, count as i128);
        }
        let total = self.sum(masses);
        let Some(top_p) = softmax.top_p_millionths.map(i128::from) else { return [masses, total] };

        // Top-p: held ≥ p·total > held − edge, where the edge is the mass at the threshold. No
        // candidate has less, so they would not reach p without their last.
        let (threshold, _, masses) = up_to_threshold(self, softmax);
        let held = self.sum(masses);
        let row = self.shift(threshold, row_shift, 0);
        let (edge, _) = self.look_up_decay(row, decay, decay.short_bits());
        let surplus = self.linear(&[(MILLION, held), (-top_p, total)], 0);
        let room = self.linear(&[(MILLION, edge), (-1, surplus)], -1);
        let range = Range::unsigned(decay.value_bits + variables_for(MILLION as usize) as u32);
        self.range(surplus, range);
        self.range(room, range);
        [masses, held]
    }

    /// below ≤ ⌊u·total / 2^32⌋ < below + own, for the chosen token's own mass and that of the ids
    /// below it.
    fn draw(&mut self, [masses, total]: [Wire; 2], softmax: Softmax) {
        let own_bits = softmax.decay.value_bits;
        let total_range = Range::unsigned(own_bits + softmax.id_bits);
        let uniform = self.uniform();
        let scaled = self.entrywise_product(uniform, total);
        let target = self.shift(scaled, u32::BITS, 0);
        self.range(target, total_range);

        // One product over the vocabulary gives both sums, as own + 2^(own bits)·below.
        let is_chosen = self.push(self.shape(masses), Source::Chosen);
        let is_below = self.push(self.shape(masses), Source::BelowChosen);
        let places = self.linear(&[(1, is_chosen), (1 << own_bits, is_below)], 0);
        let both = self.push(self.reply_rows(), Source::Product(masses, places));
        let (below, own) = self.split(both, own_bits, 0);
        self.range(below, total_range);

        let into = self.linear(&[(1, target), (-1, below)], 0);
        let room = self.linear(&[(1, own), (-1, into)], -1);
        self.range(into, Range::unsigned(own_bits));
        self.range(room, Range::unsigned(own_bits));
    }

    /// Bits 32 to 63 of ⟨a, s⟩ + b.
    fn uniform(&mut self) -> Wire {
        let secret = self.push(Shape::new([(SECRET_AXIS, SECRET_LEN)]), Source::Secret);
        self.range(secret, Range::unsigned(SECRET_BITS));
        let matrix = Shape::new([(Axis::TOKEN, self.lengths.replies), (SECRET_AXIS, SECRET_LEN)]);
        let factors = self.push(matrix, Source::ChanceFactors);
        let offsets = self.push(self.reply_rows(), Source::ChanceOffsets);
        let product = self.push(self.reply_rows(), Source::Product(factors, secret));
        let sum = self.linear(&[(1, product), (1, offsets)], 0);

        let carry_bits = SECRET_BITS + variables_for(SECRET_LEN) as u32 + 1;
        let high = self.shift(sum, u32::BITS, 0);
        self.limit(high, Range::signed(u32::BITS + carry_bits).interval());
        let (carry, uniform) = self.split(high, u32::BITS, 0);
        self.range(carry, Range::signed(carry_bits));
        uniform
    }

    /// 1 where x ≥ 0, and 0 elsewhere, for −2^bits ≤ x < 2^bits.
    pub(crate) fn is_not_negative(&mut self, x: Wire, bits: u32) -> Wire {
        let sign = self.shift(x, bits, 0);
        self.range(sign, Range::signed(1));
        let flag = self.linear(&[(1, sign)], 1);
        self.limit(flag, Interval::new(0, 1));
        flag
    }

    /// One entry for each row of the head.
    pub(crate) fn reply_rows(&self) -> Shape {
        Shape::new([(Axis::TOKEN, self.lengths.replies)])
    }
}
