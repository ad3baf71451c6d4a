//! Embeds ids that the verifier does not know.
//!
//! The prover commits to each id as two vectors with a single 1 each, for its high and its low bits.
//! Their outer product, read as one axis, is 1 at the id alone, and the embedding is that times the
//! table. The id is under the vocabulary's size, so the outer product has nothing past the table's end.

use sworn_math::{Dim, Interval, Shape, variables_for};

use super::Lowering;
use crate::Range;
use crate::circuit::{HIGH_AXIS, Hint, LOW_AXIS, Recipe, RowValue, Slices, Source, Wire};
use crate::decoding::id_bits;

impl Lowering<'_> {
    /// `shape` is the embedding's.
    pub(super) fn embed_hidden(&mut self, table: Wire, shape: Shape) -> Wire {
        let (rows, slices) = (shape.dims[0], self.shape(table).dims[0]);
        let ids = self.ids(rows);
        let low_bits = variables_for(slices.len).div_ceil(2);
        let high = Dim { axis: HIGH_AXIS, len: slices.len.div_ceil(1 << low_bits) };
        let low = Dim { axis: LOW_AXIS, len: 1 << low_bits };

        let [(is_high, high_place), (is_low, low_place)] =
            [(high, low_bits), (low, 0)].map(|(dim, shift)| self.one_hot(ids, dim, shift as u32));
        let stray = self.linear(&[(1, ids), (-1 << low_bits, high_place), (-1, low_place)], 0);
        self.circuit.zeros.push(stray);

        let outer =
            self.push(Shape::from_iter([rows, high, low]), Source::Product(is_high, is_low));
        let selector = self.push(Shape::from_iter([rows, slices]), Source::Joined(outer));
        self.push(shape, Source::Product(selector, table))
    }

    /// Each row's id: the span's where it is hidden, and else the statement's. What the span's
    /// commitment holds at other positions counts for nothing.
    fn ids(&mut self, rows: Dim) -> Wire {
        let (graph, rows) = (self.program.graph(), Shape::from_iter([rows]));
        let span = self.push(self.program.span_shape(), Source::Span);
        let own = self.push(rows.clone(), Source::Gather(span, Slices::Positions));
        let is_hidden = self.push(rows.clone(), Source::Rows(RowValue::IsHidden));
        let hidden = self.entrywise_product(own, is_hidden);
        let shown = self.push(rows, Source::Rows(RowValue::ShownId));
        let ids = self.linear(&[(1, hidden), (1, shown)], 0);
        let room = self.linear(&[(-1, ids)], graph.vocabulary as i128 - 1);
        self.range(room, Range::unsigned(id_bits(graph)));
        ids
    }

    /// A vector with a single 1 for each row, and the place of that.
    fn one_hot(&mut self, ids: Wire, along: Dim, shift: u32) -> (Wire, Wire) {
        let shape = Shape::from_iter([self.shape(ids).dims[0], along]);
        let hint = Hint { of: ids, recipe: Recipe::OneHot { shift } };
        let vector = self.push(shape, Source::Hint(hint));
        self.limit(vector, Interval::new(0, 1));
        self.range(vector, Range::unsigned(1));
        let count = self.sum(vector);
        self.equal(count, 1);
        let places = self.push(Shape::from_iter([along]), Source::Ids);
        (vector, self.push(self.shape(ids), Source::Product(vector, places)))
    }
}
