//! A softmax's weights, exp(x − max x), with no product for each entry.
//!
//! The prover commits to a *top* M for each run along the last axis, and
//!
//! 2^k·M − x = 2^k·index + r, with 0 ≤ r < 2^k.
//!
//! One lookup shows that the index is not negative, gives its value, and binds a *flag* to
//! [index = 0]. Each run has a flag. Two solutions differ in bounded integers, so their r agree, and
//! every index moves by the change in M. Both have a least index of 0, so M does not change. Without
//! its range check, M could be a fraction.

use sworn_math::{Interval, variables_for};

use super::Lowering;
use crate::circuit::{Hint, Lookup, Recipe, Source, TableId, Tensor, Wire};
use crate::decoding::LOGIT_BITS;
use crate::{Decay, NodeId, Range};

pub(crate) const TOP_RANGE: Range = Range::signed(64);

pub(super) struct Weights {
    pub values: Wire,
    /// 2^k·index + r. Where the value is zero it may be any gap whose value is.
    pub gap: Wire,
}

impl Lowering<'_> {
    /// An entry that is not `allowed` has no part in the top, and the value zero.
    pub(super) fn decay(
        &mut self,
        x: Wire,
        allowed: Option<Wire>,
        [dropped_bits, index_bits]: [u32; 2],
        decay: Decay,
        is_short: bool,
    ) -> Weights {
        let step = 1 << dropped_bits;
        let table_bits = if is_short { index_bits.min(decay.short_bits()) } else { index_bits };
        let top = self.top(x, allowed, dropped_bits);
        let mut gap = self.linear(&[(-1, x), (step, top)], 0);
        if let Some(allowed) = allowed {
            // gap = allowed·(gap − last) + last, where `last` is the gap of the table's last row.
            let last_row = step * ((1 << table_bits) - 1);
            let from_last_row = self.linear(&[(1, gap)], -last_row);
            let masked = self.entrywise_product(from_last_row, allowed);
            gap = self.linear(&[(1, masked)], last_row);
        }
        let (weights, flags) = self.weigh(gap, [dropped_bits, index_bits], decay, table_bits);

        let count = self.sum(flags);
        let others = self.linear(&[(1, count)], -1);
        let longest_run = self.shape(x).dims.last().expect("a tensor has an axis").len;
        self.range(others, Range::unsigned(variables_for(longest_run) as u32));
        weights
    }

    /// Shows that no gap is negative, and gives each its value and its flag.
    pub(super) fn weigh(
        &mut self,
        mut gap: Wire,
        [dropped_bits, index_bits]: [u32; 2],
        decay: Decay,
        table_bits: u32,
    ) -> (Weights, Wire) {
        self.limit(gap, Range::unsigned(dropped_bits + index_bits).interval());

        // A gap past a short table sheds quarters of the table until it is in the last, which is
        // all zeros. No other gap may shed any: excess·value = 0.
        let excess = (table_bits < index_bits).then(|| {
            let quarter_bits = dropped_bits + table_bits - 2;
            let excess = self.hint(gap, Recipe::Excess { shift: quarter_bits, over: 3 });
            self.range(excess, Range::unsigned(index_bits + 2 - table_bits));
            gap = self.linear(&[(1, gap), (-1 << quarter_bits, excess)], 0);
            self.limit(gap, Range::unsigned(dropped_bits + table_bits).interval());
            excess
        });
        let index = self.shift(gap, dropped_bits, 0);
        let (values, flags) = self.look_up_decay(index, decay, table_bits);
        if let Some(excess) = excess {
            let misplaced = self.entrywise_product(excess, values);
            self.circuit.zeros.push(misplaced);
        }
        (Weights { values, gap }, flags)
    }

    /// The values and the flags.
    pub(super) fn look_up_decay(&mut self, index: Wire, decay: Decay, bits: u32) -> (Wire, Wire) {
        self.limit(index, Range::unsigned(bits).interval());
        let values = self.hint(index, Recipe::Decay(decay));
        self.limit(values, Range::unsigned(decay.value_bits).interval());
        let flags = self.hint(index, Recipe::IsZero);
        self.limit(flags, Interval::new(0, 1));
        let table = TableId::Decay { decay, bits };
        let lookup = Lookup { table, x: index, lowest: 0, y: Some(values), flag: Some(flags) };
        self.circuit.lookups.push(lookup);
        (values, flags)
    }

    /// A copy of the top that a decay's node has committed.
    pub(super) fn top_of(&mut self, decay: NodeId) -> Wire {
        let is_top = |tensor: &Tensor| {
            let is_a_top =
                matches!(tensor.source, Source::Hint(Hint { recipe: Recipe::Top { .. }, .. }));
            tensor.node == decay && is_a_top
        };
        let top = self.circuit.tensors.iter().position(is_top).expect("the node is a decay");
        self.linear(&[(1, top)], 0)
    }

    /// ⌈max / 2^k⌉. Only the honest prover reads what it is made of.
    fn top(&mut self, x: Wire, allowed: Option<Wire>, dropped_bits: u32) -> Wire {
        let (of, lift) = allowed.map_or((x, 0), |allowed| {
            let positive = self.linear(&[(1, x)], 1 << LOGIT_BITS);
            (self.entrywise_product(positive, allowed), 1 << LOGIT_BITS)
        });
        let recipe = Recipe::Top { offset: (1 << dropped_bits) - 1 - lift, shift: dropped_bits };
        let top = self.push(self.reduced(x), Source::Hint(Hint { of, recipe }));
        self.range(top, TOP_RANGE);
        top
    }
}
