//! Finds the products that go through a choice of experts.
//!
//! A program writes one as two einsums, (selector·x)·weight, and a verifier sees no more than that.
//! The prover takes both at once, so that its cost follows the experts that were chosen.

use sworn_backend::{Forward, Spread, Tensor};
use sworn_math::Dim;
use sworn_program::circuit::{Circuit, Hint, Recipe, Source, Wire};

/// The operands of a tensor that is a [`Spread`], or one's sum over the choices.
#[derive(Clone, Copy)]
pub(crate) struct SpreadWires {
    pub selector: Wire,
    pub x: Wire,
}

impl SpreadWires {
    pub fn of(circuit: &Circuit, wire: Wire) -> Option<Self> {
        let Source::Product(selector, x) = circuit.tensors[wire].source else { return None };
        let Source::Hint(Hint { recipe: Recipe::TopK, .. }) = circuit.tensors[selector].source
        else {
            return None;
        };
        let (&[row, choice, expert], &[.., term]) = (dims(circuit, selector), dims(circuit, x))
        else {
            return None;
        };
        // A batch's flat pairs look like rows, but there are always more of them.
        let forms: [[&[Dim]; 2]; 3] = [
            [&[row, term], &[row, choice, expert, term]],
            [&[row, choice, term], &[row, choice, expert, term]],
            [&[row, choice, term], &[row, expert, term]],
        ];
        forms.contains(&[dims(circuit, x), dims(circuit, wire)]).then_some(Self { selector, x })
    }

    /// The left operand of a product that [`Forward::routed`] can compute.
    pub fn routed(circuit: &Circuit, [left, right]: [Wire; 2], result: &[Dim]) -> Option<Self> {
        let spread = Self::of(circuit, left)?;
        let (rows, &[expert, term]) = dims(circuit, left).split_last_chunk()?;
        let (result_rows, &[output]) = result.split_last_chunk()?;
        let is_match = result_rows == rows
            && dims(circuit, right) == [expert, output, term]
            && output != dims(circuit, spread.selector)[1];
        is_match.then_some(spread)
    }

    /// That, and the weight, for any tensor.
    pub fn routed_at(circuit: &Circuit, wire: Wire) -> Option<(Self, Wire)> {
        let Source::Product(left, right) = circuit.tensors[wire].source else { return None };
        Some((Self::routed(circuit, [left, right], dims(circuit, wire))?, right))
    }

    pub fn tensors<'t, B: Forward>(self, at: impl Fn(Wire) -> &'t Tensor<B>) -> Spread<'t, B> {
        Spread { selector: at(self.selector), x: at(self.x) }
    }
}

fn dims<'c>(circuit: &'c Circuit, wire: Wire) -> &'c [Dim] {
    &circuit.tensors[wire].shape.dims
}
