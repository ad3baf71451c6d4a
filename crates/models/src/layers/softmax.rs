//! Softmax. In attention it divides once for each row and head, after the product with the values.

use sworn_math::{Axis, variables_for};
use sworn_program::{Decay, Op};

use crate::builder::{Builder, DEFAULT_CONTEXT, Fixed, rows};
use crate::precision::Format;
use crate::weights::{Formula, Part, Vector};

impl Builder {
    /// The heads' exact outputs. `value` has each row's own, and `sinks` names a tensor.
    pub(super) fn weigh_values(
        &mut self,
        scores: &Fixed,
        value: &Fixed,
        sinks: Option<&str>,
    ) -> Fixed {
        let heads = &scores.axes[..scores.axes.len() - 2];
        let weights = match self.precision.is_recipe_1 {
            true => self.tangents(scores),
            false => self.exponentials("gap between attention scores", scores),
        };
        let values = self.earlier("earlier values", value);
        let axes = rows(&[heads, &value.axes[value.axes.len() - 1..]].concat());
        let sum = self.einsum("weighted sum of values", &weights, &values, &axes);
        let total = self.push(
            "sum of attention weights",
            Op::Sum(weights.node),
            &rows(heads),
            weights.fraction,
        );
        let reciprocal = match sinks {
            Some(tensor) => self.reciprocal_with_sinks(tensor, &weights, &total),
            None => self.reciprocal_of_total("softmax reciprocal", &total),
        };
        self.multiply("weighted mean of values", &sum, &reciprocal)
    }

    /// exp(score − max) along the last axis, up to a common factor that the softmax cancels.
    pub(super) fn exponentials(&mut self, name: &str, scores: &Fixed) -> Fixed {
        let (format, value_bits) = (self.precision.score_gap, self.precision.exponential);
        let op = Op::Decay {
            x: scores.node,
            dropped_bits: scores.fraction - format.fraction,
            index_bits: format.unsigned().bits,
            decay: Decay { rate: 1 << (Decay::RATE_BITS - format.fraction), value_bits },
        };
        self.push(name, op, &scores.axes, value_bits)
    }

    /// For a sum of exponentials, as many as the context has tokens or the default one has.
    pub(super) fn reciprocal_of_total(&mut self, name: &str, exact: &Fixed) -> Fixed {
        // Contexts up to the default round alike, so a shorter one changes no output.
        let context_bits = variables_for(self.graph.context.max(DEFAULT_CONTEXT)) as u32;
        // Each weight is under 1, and the largest is a step under it.
        let (total, x_bits, spare_bit) = if self.precision.is_recipe_1 {
            let (total, bits) = self.rounded_total(exact, context_bits);
            (total, bits, 0)
        } else {
            (exact.clone(), context_bits + exact.fraction, 1)
        };
        let fraction = context_bits + self.precision.reciprocal_significant_bits;
        let op = Op::Reciprocal {
            x: total.node,
            numerator: 1 << (total.fraction + fraction),
            x_bits,
            result_bits: fraction + spare_bit,
        };
        self.push(name, op, &exact.axes, fraction)
    }

    /// 1 / (total + exp(sink − top)), where the weights are exp(score − top). A sink may be far above
    /// the top, so it is a / (a·total + b), for a and b in the ratio of exp(top) to exp(sink).
    fn reciprocal_with_sinks(&mut self, tensor: &str, weights: &Fixed, total: &Fixed) -> Fixed {
        let (axes, heads, side) = (&total.axes, &total.axes[1..], self.named_axis("side", 2));
        let both: Vec<Axis> = [&axes[..], &[side]].concat();
        let top = self.push(
            "top attention score",
            Op::Top(weights.node),
            axes,
            self.precision.score_gap.fraction,
        );
        let part = Part::Vector(Vector::new(tensor.into(), self.span(heads)));
        let sinks = self.weight("sinks", heads, Formula { part, fraction: self.precision.weight });
        let [first, second] =
            [0, 1].map(|own| self.constant("side", &[side], |at| (at == own).into()));
        let top = self.einsum("top attention score on its side", &top, &first, &both);
        let sinks = self.einsum("sinks on their side", &sinks, &second, &both[1..]);
        let rivals = self.add("top attention score and sink", &[&top, &sinks]);
        let rivals = self.exponentials("gap between attention's top and sink", &rivals);
        let [a, b] = [first, second].map(|side| self.einsum("one side", &rivals, &side, axes));

        let product = self.multiply("sum of attention weights beside the sink", total, &a);
        let denominator = self.add("sum of attention weights with the sink", &[&product, &b]);
        let reciprocal = self.reciprocal_of_total("softmax reciprocal with the sink", &denominator);
        let exact = self.multiply("exact softmax reciprocal", &reciprocal, &a);
        self.round("softmax reciprocal", &exact, Format { whole: 1, fraction: reciprocal.fraction })
    }
}
