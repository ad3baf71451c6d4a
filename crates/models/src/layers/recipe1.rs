//! Where the first recipe differs. Nothing is committed with it, but its programs are compiled
//! again to recognise the commitments that were.

use sworn_math::{Axis, variables_for};
use sworn_program::{Op, Range, RowId};

use super::Window;
use crate::builder::{Builder, Fixed, rows};
use crate::precision::Format;
use crate::tables::Function;

impl Builder {
    /// exp(score − max), up to a common factor. With max − score = step·index + rest, it is
    /// table[index]·(1 + step/2 − rest): the tangent at the middle of the step.
    pub(super) fn tangents(&mut self, scores: &Fixed) -> Fixed {
        let (format, axes, fraction) = (self.precision.score_gap, &scores.axes, scores.fraction);
        let op = Op::BelowMax { x: scores.node, bits: format.whole + fraction };
        let gap = self.push("gap between attention scores", op, axes, fraction);
        let index = self.floor("attention score index", &gap, format);
        let coarse = self.look_up("coarse attention weight", Function::Decay, &index);
        let step = 1 << (fraction - format.fraction);
        let op = Op::Linear {
            terms: vec![(-1, gap.node), (step, index.node)],
            constant: (1 << fraction) + step / 2,
            axes: axes.clone(),
        };
        let correction = self.push("attention weight correction", op, axes, fraction);
        self.multiply("attention weight", &coarse, &correction)
    }

    /// Each of those weights is under 2, and the largest is over 1.
    pub(super) fn rounded_total(&mut self, exact: &Fixed, context_bits: u32) -> (Fixed, u32) {
        let format = Format { whole: context_bits + 1, fraction: self.precision.exponential };
        (self.floor("softmax denominator", exact, format), format.unsigned().bits)
    }

    /// Scores that have the same softmax within the window, and a weight of exactly 0 outside it.
    ///
    /// Each row is moved so that its own score, which is always within, is a fixed margin. The
    /// scores outside become 0. That is at least the margin below the largest, where the
    /// exponential's table holds 0, whatever they were.
    pub(super) fn confine(&mut self, window: Window, scores: &Fixed, own: &Fixed) -> Fixed {
        let (axes, fraction) = (&scores.axes, scores.fraction);
        let margin = i128::from(self.precision.exponential + 1) << fraction;
        let terms = vec![(1, scores.node), (-1, own.node)];
        let op = Op::Linear { terms, constant: margin, axes: axes.clone() };
        let moved = self.push("attention score over its row's own", op, axes, fraction);
        let is_within = self.is_within(window);
        self.multiply("attention score in the window", &moved, &is_within)
    }

    /// 1 or 0 for each pair: the top bit of 2^bits + (window − 1) − (i − j). All heads share it.
    fn is_within(&mut self, window: Window) -> Fixed {
        let bits = variables_for(self.graph.context) as u32;
        let offset = (1 << bits) + window.len as i64 - 1;
        let later = self.by_position("window's start", window, |i| [offset - i, 1]);
        let earlier = self.by_position("position", window, |j| [1, j]);
        let earlier = self.earlier("earlier positions", &earlier);
        let pairs = [Axis::TOKEN, Axis::EARLIER];
        let x = self.einsum("place in the window", &later, &earlier, &pairs).node;
        let op = Op::Shift { x, bits, nearest: false, result: Range::unsigned(1) };
        self.push("window", op, &pairs, 0)
    }

    fn by_position(&mut self, name: &str, window: Window, row: impl Fn(i64) -> [i64; 2]) -> Fixed {
        let axes = window.mask_axes.expect("the first recipe's windows are masks");
        let values = (0..self.graph.context as i64).flat_map(row).collect();
        let op = Op::Constant { axes: axes.to_vec(), values };
        let table = self.push(&format!("table of each {name}"), op, &axes, 0).node;
        self.push(name, Op::Embed { table, by: RowId::Position }, &rows(&axes[1..]), 0)
    }
}
