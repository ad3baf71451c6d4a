//! Witnesses with fractions in them, which only a bound on a hint rules out.
//!
//! A device holds integers alone, so these are judged by the circuit's relations over the field.

use sworn_math::field::{self, HALF, ZERO};
use sworn_math::{Index, Scalar};
use sworn_program::circuit::{Circuit, Recipe, Source, TableId, Wire};

use super::forgery::{Forgery, Target};
use super::witnesses::find;
use crate::tests::every_operation;
use crate::tests::support::{generate, thrifty_layout};

const BLOCK: usize = 1;

/// The tensors whose relation fails once `change` is made to one hint and expressions follow it.
fn broken(forgery: &Forgery, hint: Wire, change: impl Fn(&mut [Scalar])) -> Vec<Wire> {
    let circuit = forgery.circuit(BLOCK);
    let in_field = |entries: Vec<i128>| entries.into_iter().map(Scalar::from).collect();
    let integers = forgery.all_entries(BLOCK);
    let mut values: Vec<Vec<_>> = integers.iter().cloned().map(in_field).collect();
    let honest = values.clone();
    change(&mut values[hint]);
    for (wire, tensor) in circuit.tensors.iter().enumerate() {
        let entry = |index: Index| {
            let of = |wires: &[Wire]| sum_of_products(&circuit, &values, wire, &index, wires);
            match tensor.source {
                Source::Linear { ref terms, constant } => {
                    let terms =
                        terms.iter().map(|(factor, term)| Scalar::from(*factor) * of(&[*term]));
                    Some(Scalar::from(constant) + terms.sum::<Scalar>())
                }
                Source::Product(left, right) => Some(of(&[left, right])),
                Source::Sum(x) => Some(of(&[x])),
                _ => None,
            }
        };
        if let Some(entries) = tensor.shape.indices().map(entry).collect() {
            values[wire] = entries;
        }
    }
    let fails = circuit.lookups.iter().filter(|lookup| match lookup.table {
        TableId::Range { bits } => values[lookup.x].iter().any(|value| {
            let row = field::to_bytes(*value - Scalar::from(lookup.lowest));
            row[8..] != [0; 24] || u64::from_le_bytes(row.as_chunks().0[0]) >> bits != 0
        }),
        _ => values[lookup.x] != honest[lookup.x],
    });
    let nonzero =
        circuit.zeros.iter().filter(|wire| values[**wire].iter().any(|value| *value != ZERO));
    fails.map(|lookup| lookup.x).chain(nonzero.copied()).collect()
}

fn sum_of_products(
    circuit: &Circuit,
    values: &[Vec<Scalar>],
    of: Wire,
    index: &Index,
    wires: &[Wire],
) -> Scalar {
    let shape = |wire: Wire| &circuit.tensors[wire].shape;
    let summed = shape(wires[0]).filter(|axis| !shape(of).has(axis));
    let at = |wire: &Wire, inner: &Index| {
        let (outer, inner) =
            (shape(*wire).project(shape(of), index), shape(*wire).project(&summed, inner));
        let offset = shape(*wire).offset(&std::array::from_fn(|axis| outer[axis] + inner[axis]));
        offset.map_or(ZERO, |offset| values[*wire][offset])
    };
    summed
        .indices()
        .map(|inner| wires.iter().map(|wire| at(wire, &inner)).product::<Scalar>())
        .sum()
}

/// A top that is 2^−k too high adds 1 to each gap, which can move an index and so a weight.
#[test]
fn a_fractional_maximum_breaks_its_range_and_nothing_else() {
    let mut prover = every_operation::that_can_continue().prover();
    let statement = generate(&mut prover, 4, 1);
    let circuit = Forgery::new(&prover, &statement).circuit(BLOCK);
    let top = find(&circuit, |recipe| matches!(recipe, Recipe::Top { .. }));
    let gap = (top..).find(|wire| circuit.tensors[*wire].shape.is_pairs()).unwrap();
    let wider = Forgery::new(&prover, &statement)
        .edit(Target::Tensor { stage: BLOCK, wire: gap }, |gaps| {
            gaps.iter_mut().for_each(|gap| *gap += 1)
        });
    let a_step = Scalar::from(1) / Scalar::from(1 << 6);
    // The tensor before the gap is the top's lowest digit.
    assert_eq!(
        broken(&wider, top, |tops| tops.iter_mut().for_each(|top| *top += a_step)),
        [gap - 1]
    );
}

#[test]
fn two_quotients_that_are_off_by_a_half_break_the_projection_and_nothing_else() {
    let mut prover = every_operation::that_can_continue().prover();
    let statement = generate(&mut prover, 4, 1);
    let forgery = Forgery::new(&prover, &statement).with_layout(thrifty_layout(prover.program()));
    let circuit = forgery.circuit(BLOCK);
    let (output, late) = (circuit.output(), circuit.first_late);
    assert_eq!(broken(&forgery, output, |_| ()), [0; 0]);
    // Half a quotient is 2 of the remainder, which must stay under 4.
    let remainders = forgery.entries(BLOCK, output + 1);
    let halves = |quotients: &mut [Scalar]| {
        (0..2).for_each(|at| quotients[at] += if remainders[at] < 2 { -HALF } else { HALF });
    };
    let broken = broken(&forgery, output, halves);
    assert!(!broken.is_empty() && broken.iter().all(|wire| *wire >= late), "{broken:?}");
}
