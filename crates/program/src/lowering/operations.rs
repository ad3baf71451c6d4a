//! The relations of each operation.

use sworn_math::{Axis, Interval, bits_below};

use super::Lowering;
use crate::circuit::{Hint, Lookup, Recipe, Slices, Source, TableId, Wire};
use crate::graph::rounding_offset;
use crate::{Horizon, Op, Picks, Port, Range, RowId};

impl<'p> Lowering<'p> {
    pub(super) fn operation(&mut self, op: &'p Op, implied: Interval) -> Wire {
        let shape = self.program.unbanded_shape(self.stage, self.node, self.within_horizon);
        let shape = shape.with_band(self.band.clone());
        let operands: Vec<_> = op.operands().iter().map(|x| self.circuit.results[*x]).collect();
        match *op {
            Op::Input => {
                let input =
                    self.push(self.program.boundary_shape(self.lengths.rows), Source::Input);
                if self.program.is_head(self.stage) {
                    return self.push(shape, Source::Gather(input, Slices::Replies));
                }
                input
            }
            Op::Weight { .. } => {
                let tensors = self.circuit.tensors.iter();
                let before = tensors.filter(|tensor| matches!(tensor.source, Source::Weight(_)));
                self.push(shape, Source::Weight(before.count()))
            }
            Op::Constant { ref values, .. } => self.push(shape, Source::Constant(values.into())),
            Op::Embed { by: RowId::Token, .. } if self.hides_ids => {
                self.embed_hidden(operands[0], shape)
            }
            Op::Embed { by, .. } => {
                let slices = if by == RowId::Token { Slices::Tokens } else { Slices::Positions };
                self.push(shape, Source::Gather(operands[0], slices))
            }
            Op::Rotation(ref rotation) => self.push(shape, Source::Rotation(rotation)),
            Op::Earlier(x) => self.earlier_rows(x, self.horizon),
            Op::Recent { x, taps } => {
                let len = self.program.axis_len(taps);
                let earlier = self.earlier_rows(x, Horizon::Rows(len - 1));
                let leading = [(Axis::TOKEN, self.lengths.rows), (taps, len)];
                self.pick(earlier, Picks::Recent { taps: len }, &leading)
            }
            Op::DeltaRule(ref rule) => self.delta_rule(rule, shape),
            Op::Linear { ref terms, constant, .. } => {
                let terms = terms.iter().map(|(factor, _)| *factor).zip(operands).collect();
                self.push(shape, Source::Linear { terms, constant })
            }
            Op::Einsum { .. } => self.push(shape, Source::Product(operands[0], operands[1])),
            Op::Sum(_) => self.push(shape, Source::Sum(operands[0])),
            Op::Shift { bits, nearest, result, .. } => {
                let y = self.shift(operands[0], bits, rounding_offset(bits, nearest));
                self.bound_quotient(y, result, implied);
                y
            }
            Op::Divide { divisor, result, .. } => {
                let y = self.divide(operands[0], divisor);
                self.range_unless_implied(y, result, implied);
                y
            }
            Op::Table { table, .. } => self.table(operands[0], table),
            Op::BelowMax { bits, .. } => {
                let gap = self.below_max(operands[0]);
                self.range_unless_implied(gap, Range::unsigned(bits), implied);
                gap
            }
            Op::Reciprocal { numerator, x_bits, result_bits, .. } => {
                let y = self.reciprocal(operands[0], numerator, x_bits);
                self.range(y, Range::unsigned(result_bits));
                y
            }
            Op::InverseRoot { numerator, x_bits, result_bits, .. } => {
                let y = self.inverse_root(operands[0], numerator, x_bits);
                self.range(y, Range::unsigned(result_bits));
                y
            }
            Op::Public { .. } => self.public(),
            Op::Private { range, .. } => {
                let x = self.push(shape, Source::Private { start: self.port().entries.start });
                self.limit(x, range.interval());
                self.range_unless_implied(x, range, implied);
                x
            }
            Op::Output(_) => {
                let (x, claimed) = (operands[0], self.public());
                self.limit(x, self.port().interval);
                let difference = self.linear(&[(1, x), (-1, claimed)], 0);
                self.circuit.zeros.push(difference);
                x
            }
            Op::View { .. } => self.push(shape, Source::View(operands[0])),
            Op::Triangle(_) => self.push(shape, Source::Triangle),
            Op::Decay { dropped_bits, index_bits, decay, .. } => {
                // A short table leaves the index some slack, and a tensor program's range is a claim.
                let is_short = self.method.short_decays && self.program.graph().is_model();
                self.decay(operands[0], None, [dropped_bits, index_bits], decay, is_short).values
            }
            Op::Top(decay) => self.top_of(decay),
            Op::TopK { bits, .. } => self.top_k(operands[0], shape, bits),
        }
    }

    fn port(&self) -> Port<'p> {
        let port = self.program.ports().into_iter().find(|port| port.node == self.node);
        port.expect("the node is an input or an output")
    }

    fn public(&mut self) -> Wire {
        let Port { shape, interval, entries, .. } = self.port();
        let x = self.push(shape, Source::Public { start: entries.start });
        self.limit(x, interval);
        x
    }

    /// The quotient of [`split`](Self::split).
    pub(super) fn shift(&mut self, x: Wire, bits: u32, offset: i128) -> Wire {
        self.split(x, bits, offset).0
    }

    /// y and r with x + offset = 2^bits·y + r and 0 ≤ r < 2^bits. The caller must bound y.
    pub(super) fn split(&mut self, x: Wire, bits: u32, offset: i128) -> (Wire, Wire) {
        let y = self.hint(x, Recipe::Bits { offset, shift: bits, width: None });
        let remainder = self.linear(&[(1, x), (-1 << bits, y)], offset);
        self.range(remainder, Range::unsigned(bits));
        (y, remainder)
    }

    /// 0 ≤ x − divisor·y < divisor.
    fn divide(&mut self, x: Wire, divisor: u64) -> Wire {
        let range = Range::unsigned(bits_below(divisor));
        let divisor = divisor.into();
        let y = self.hint(x, Recipe::Divide { divisor });
        let remainder = self.linear(&[(1, x), (-divisor, y)], 0);
        let room = self.linear(&[(-1, remainder)], divisor - 1);
        self.range(remainder, range);
        self.range(room, range);
        y
    }

    pub(super) fn table(&mut self, x: Wire, table: usize) -> Wire {
        let y = self.hint(x, Recipe::Table(table));
        let lowest = self.program.graph().tables[table].lowest.into();
        self.circuit.lookups.push(Lookup {
            table: TableId::Function(table),
            x,
            lowest,
            y: Some(y),
            flag: None,
        });
        y
    }

    /// The gap m − x is zero wherever a selector is not, and the selector sums to 1.
    fn below_max(&mut self, x: Wire) -> Wire {
        let max = self.push(self.reduced(x), Source::Hint(Hint { of: x, recipe: Recipe::Max }));
        let gap = self.linear(&[(-1, x), (1, max)], 0);
        let selector = self.hint(gap, Recipe::FirstZero);
        let selected = self.sum(selector);
        self.equal(selected, 1);
        let selected_gap = self.entrywise_product(selector, gap);
        self.circuit.zeros.push(selected_gap);
        gap
    }

    /// 0 ≤ numerator − x·y < x.
    fn reciprocal(&mut self, x: Wire, numerator: i128, x_bits: u32) -> Wire {
        self.limit(x, Interval::new(1, 1 << x_bits));
        let y = self.hint(x, Recipe::Reciprocal { numerator });
        let xy = self.entrywise_product(x, y);
        let remainder = self.linear(&[(-1, xy)], numerator);
        let room = self.linear(&[(1, x), (-1, remainder)], -1);
        self.range(remainder, Range::unsigned(x_bits));
        self.range(room, Range::unsigned(x_bits));
        y
    }

    /// x ≥ 1 and x·y² ≤ numerator < x·(y + 1)².
    fn inverse_root(&mut self, x: Wire, numerator: i128, x_bits: u32) -> Wire {
        self.limit(x, Interval::new(1, 1 << x_bits));
        let above_one = self.linear(&[(1, x)], -1);
        self.range(above_one, Range::unsigned(x_bits));
        let y = self.hint(x, Recipe::InverseRoot { numerator });
        let xy = self.entrywise_product(x, y);
        let xyy = self.entrywise_product(xy, y);
        let remainder = self.linear(&[(-1, xyy)], numerator);
        let room = self.linear(&[(2, xy), (1, x), (-1, remainder)], -1);
        // Both are under (2y + 1)·x ≤ 2·√(numerator·x) + x.
        let root_bits = (numerator.ilog2() + 1 + x_bits).div_ceil(2);
        let range = Range::unsigned((root_bits + 1).max(x_bits) + 1);
        self.range(remainder, range);
        self.range(room, range);
        y
    }
}
