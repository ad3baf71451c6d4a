//! The interval that a tensor is expected in. It picks a storage type, and proves nothing.

use sworn_math::{Axis, Dim, Interval};
use sworn_program::circuit::{Circuit, Hint, Recipe, RowValue, Source, Wire};
use sworn_program::version1::noise;
use sworn_program::{Program, Range, SECRET_BITS, limits};

use super::{SpreadWires, is_joined};

/// `of` gives the bounds of the tensors that it is computed from.
pub(crate) fn expected(
    program: &Program,
    circuit: &Circuit,
    wire: Wire,
    of: impl Fn(Wire) -> Interval,
) -> Interval {
    let tensor = &circuit.tensors[wire];
    // The context stands for the earlier rows, so that each step of decoding has the same bounds.
    let terms = |operand: Wire| {
        let summed = circuit.tensors[operand].shape.filter(|axis| !tensor.shape.has(axis));
        let len =
            |dim: &Dim| if dim.axis == Axis::EARLIER { program.graph().context } else { dim.len };
        Interval::new(1, summed.dims.iter().map(len).product::<usize>() as i128)
    };
    let bounds = match tensor.source {
        Source::Linear { ref terms, constant } => {
            let terms =
                terms.iter().map(|(factor, term)| of(*term).times(Interval::point(*factor)));
            terms.fold(Interval::point(constant), Interval::plus)
        }
        Source::Product(selector, table) if is_joined(circuit, selector) => of(table),
        Source::Product(left, right) => match SpreadWires::routed_at(circuit, wire) {
            // Only one expert's terms count.
            Some((spread, _)) => {
                of(spread.selector).times(of(spread.x)).times(of(right)).times(terms(spread.x))
            }
            None => of(left).times(of(right)).times(terms(left)),
        },
        Source::Sum(x) => of(x).times(terms(x)),
        Source::Earlier { own: Some(x), .. } | Source::View(x) | Source::Gather(x, _) => of(x),
        Source::Earlier { own: None, .. } => Range::signed(limits::STATE_BITS).interval(),
        Source::Pick(x, _) => Interval::around([of(x).low, of(x).high, 0]),
        Source::Hint(Hint {
            of: x,
            recipe: Recipe::Max | Recipe::Largest { .. } | Recipe::LastCandidate(_),
        }) => of(x),
        Source::Hint(Hint {
            recipe: Recipe::FirstZero | Recipe::TopK | Recipe::OneHot { .. },
            ..
        })
        | Source::Joined(_)
        | Source::Best
        | Source::BelowBest
        | Source::Rows(RowValue::IsHidden)
        | Source::Triangle
        | Source::Allowed
        | Source::Chosen
        | Source::BelowChosen => Interval::new(0, 1),
        Source::Hint(Hint { recipe: Recipe::Table(_), .. }) => {
            Interval::new(i32::MIN.into(), i32::MAX.into())
        }
        Source::NoiseLead { .. } => Range::signed(noise::SPREAD_BITS + 1).interval(),
        Source::Secret => Range::unsigned(SECRET_BITS).interval(),
        Source::Span | Source::Rows(RowValue::ShownId) => {
            Interval::new(0, program.graph().vocabulary as i128 - 1)
        }
        Source::ChanceFactors | Source::ChanceOffsets | Source::Rows(_) => {
            Range::signed(64).interval()
        }
        Source::Projection { .. } => Interval::new(-1, 1),
        Source::Ids => Interval::new(0, tensor.shape.entries() as i128),
        Source::Constant(ref values) => Interval::around(values.iter().map(|&value| value.into())),
        Source::Rotation(rotation) => {
            Interval::new(-1 << rotation.fraction_bits, 1 << rotation.fraction_bits)
        }
        // Every other hint, and each input, has a range, which is in its limits.
        Source::Hint(_)
        | Source::Input
        | Source::Weight(_)
        | Source::Public { .. }
        | Source::Private { .. } => Interval::ALL,
    };
    bounds.intersect(tensor.limits)
}
