//! Lowers a range to lookups of its digits.

use sworn_math::Interval;

use super::Lowering;
use crate::circuit::{Lookup, Recipe, TableId, Wire};
use crate::{Range, limits};

impl Lowering<'_> {
    /// Proves that x is in `range`, unless later operations prove that it is in `implied`.
    pub(super) fn range_unless_implied(&mut self, x: Wire, range: Range, implied: Interval) {
        if !implied.is_within(range.interval()) {
            self.range(x, range);
        }
    }

    /// Commits all digits but the lowest, which is what they leave of x. The top digit carries
    /// the sign, and the widths add up to exactly the range's.
    pub(crate) fn range(&mut self, x: Wire, range: Range) {
        let width = self.method.digit_bits;
        if range.bits <= width {
            return self.digit(x, range);
        }
        self.limit(x, range.interval());
        let mut digits = Vec::new();
        for shift in (width..range.bits).step_by(width as usize) {
            let is_top = range.bits - shift <= width;
            let recipe = Recipe::Bits { offset: 0, shift, width: (!is_top).then_some(width) };
            let digit = self.hint(x, recipe);
            let top = Range { bits: range.bits - shift, signed: range.signed };
            self.digit(digit, if is_top { top } else { Range::unsigned(width) });
            digits.push((-1 << shift, digit));
        }
        let lowest = digits
            .rchunks(limits::TERMS - 1)
            .fold(x, |rest, digits| self.linear(&[&[(1, rest)], digits].concat(), 0));
        self.digit(lowest, Range::unsigned(width));
    }

    fn digit(&mut self, x: Wire, range: Range) {
        self.limit(x, range.interval());
        if range.bits == 0 {
            self.circuit.zeros.push(x);
        } else {
            let (table, lowest) =
                (TableId::Range { bits: range.bits }, range.interval().low as i64);
            self.circuit.lookups.push(Lookup { table, x, lowest, y: None, flag: None });
        }
    }
}
