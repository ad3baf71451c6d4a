//! No committed tensor can hold another value.

use rayon::prelude::*;
use sworn_math::Interval;
use sworn_program::circuit::{Circuit, Hint, Recipe, Source, Wire};
use sworn_verifier::{Layout, Rejection};

use super::forgery::{Forgery, Target};
use crate::tests::every_operation;
use crate::tests::support::{self, FAMILIES, MAIN_FAMILIES, Model, generate};

const REJECTED: Result<(), Rejection> = Err(Rejection::Relations);

pub fn hint(circuit: &Circuit, wire: Wire) -> Option<Hint> {
    match circuit.tensors[wire].source {
        Source::Hint(hint) => Some(hint),
        _ => None,
    }
}

/// The first hint of a circuit with such a recipe.
pub fn find(circuit: &Circuit, is_wanted: impl Fn(Recipe) -> bool) -> Wire {
    circuit.hints().find(|wire| is_wanted(hint(circuit, *wire).unwrap().recipe)).unwrap()
}

/// A name, and for each tensor to edit the new value of one entry.
pub type Cheat = (&'static str, Vec<(Wire, Box<dyn Fn(i128) -> i128>)>);

pub fn cheats(circuit: &Circuit, wire: Wire) -> Vec<Cheat> {
    let limits = Some(circuit.tensors[wire].limits).filter(|limits| *limits != Interval::ALL);
    let Interval { low, high } = limits.unwrap_or(Interval::new(-1 << 62, 1 << 62));
    let mut cheats: Vec<Cheat> = vec![
        ("one more", vec![(wire, Box::new(|x| x + 1))]),
        ("one less", vec![(wire, Box::new(|x| x - 1))]),
        ("just past its range", vec![(wire, Box::new(move |_| high + 1))]),
        ("wrapped below its range", vec![(wire, Box::new(move |x| x - (high - low + 1)))]),
    ];
    if let Some(Hint { recipe: Recipe::Bits { width: Some(width), .. }, .. }) = hint(circuit, wire)
    {
        let borrow: Box<dyn Fn(i128) -> i128> = Box::new(move |x| x + (1 << width));
        cheats.push((
            "borrowed from the next digit",
            vec![(wire, borrow), (wire + 1, Box::new(|x| x - 1))],
        ));
    }
    cheats
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Each cheat on each hint.
    All,
    /// One cheat on each node's first hint. The others, its digits, are the same in any family.
    Results,
}

/// Walks the program, so a new operation or family is covered with no change here.
fn assert_every_hint_is_bound(model: &Model, reach: Reach) {
    assert_every_hint_is_bound_under(model, reach, 3, &support::layout(&model.program));
}

fn assert_every_hint_is_bound_under(model: &Model, reach: Reach, prompt: usize, layout: &Layout) {
    let statement = generate(&mut model.prover(), prompt, 1);
    let (program, stages) = (&model.program, &model.program.graph().stages);
    let mut hints = Vec::new();
    for kind in 0..program.graph().kinds.len() {
        let alike: Vec<_> = (0..stages.len()).filter(|stage| stages[*stage] == kind).collect();
        let prover = model.prover();
        let circuit =
            Forgery::new(&prover, &statement).with_layout(layout.clone()).circuit(alike[0]);
        let mut wires: Vec<_> = circuit.hints().collect();
        if reach == Reach::Results {
            wires.dedup_by_key(|wire| circuit.tensors[*wire].node);
        }
        hints.extend(wires.into_iter().zip(alike.into_iter().cycle()));
    }
    let share = hints.len().div_ceil(rayon::current_num_threads());
    hints.par_chunks(share).for_each(|hints| {
        let prover = model.prover();
        let honest = || Forgery::new(&prover, &statement).with_layout(layout.clone());
        assert_eq!(honest().with_its_own_last_token().verdict(), Ok(()));
        for &(wire, stage) in hints {
            let circuit = honest().circuit(stage);
            let cheats = cheats(&circuit, wire).into_iter().enumerate();
            let is_tried = |number| reach == Reach::All || number == wire % 2;
            for (number, (name, edits)) in cheats.filter(|(number, _)| is_tried(*number)) {
                let last = circuit.tensors[wire].shape.entries() - 1;
                let at = [last, 0, last / 2][number % 3];
                let forgery = edits.into_iter().fold(honest(), |forgery, (wire, edit)| {
                    forgery.edit(Target::Tensor { stage, wire }, move |all| all[at] = edit(all[at]))
                });
                let node = &program.stage(stage).nodes[circuit.tensors[wire].node].name;
                let verdict = forgery.with_its_own_last_token().verdict();
                assert_eq!(verdict, REJECTED, "tensor {wire} of `{node}` in stage {stage}, {name}");
            }
        }
    });
}

#[test]
fn every_hint_is_bound_where_pairs_are_cut_into_pieces_and_keys_into_many_trees() {
    let model = every_operation::with_pairs_for_each_channel();
    let layout = Layout { tree_bits: 8, ..support::layout(&model.program) };
    assert_every_hint_is_bound_under(&model, Reach::All, 7, &layout);
}

#[test]
fn every_hint_of_every_operation_is_bound() {
    assert_every_hint_is_bound(&every_operation::model(), Reach::All);
}

#[test]
fn every_hint_of_a_decay_a_window_and_a_projection_is_bound() {
    let model = every_operation::that_can_continue();
    for layout in [support::layout(&model.program), support::thrifty_layout(&model.program)] {
        assert_every_hint_is_bound_under(&model, Reach::All, 6, &layout);
    }
}

#[test]
fn every_hint_of_a_choice_of_experts_is_bound() {
    assert_every_hint_is_bound(&every_operation::with_experts(), Reach::All);
}

#[test]
fn every_hint_of_gpt2_and_llama_is_bound() {
    for config in &FAMILIES[..2] {
        assert_every_hint_is_bound(&Model::tiny(config, 1), Reach::All);
    }
}

#[test]
fn every_result_of_the_other_families_is_bound() {
    for config in &FAMILIES[2..] {
        assert_every_hint_is_bound(&Model::tiny(config, 1), Reach::Results);
    }
}

#[test]
fn a_wrong_count_of_any_table_is_rejected() {
    let mut prover = every_operation::model().prover();
    let statement = generate(&mut prover, 3, 1);
    let lookups = Forgery::new(&prover, &statement).circuit(1).lookups;
    for table in std::collections::BTreeSet::from_iter(lookups.iter().map(|lookup| lookup.table)) {
        let forgery = || Forgery::new(&prover, &statement);
        assert_eq!(
            forgery().edit(Target::Counts(table), |counts| counts[0] += 1).verdict(),
            REJECTED
        );
        let moved = |counts: &mut [i128]| {
            counts[0] -= 1;
            counts[1] += 1;
        };
        assert_eq!(forgery().edit(Target::Counts(table), moved).verdict(), REJECTED);
    }
}

#[test]
fn a_maximum_too_high_or_too_low_is_rejected_whatever_the_selector() {
    let mut prover = every_operation::model().prover();
    let statement = generate(&mut prover, 4, 1);
    let forgery = || Forgery::new(&prover, &statement);
    let circuit = forgery().circuit(1);
    let [max, selector] =
        [Recipe::Max, Recipe::FirstZero].map(|wanted| find(&circuit, |recipe| recipe == wanted));
    let [on_max, on_selector] = [max, selector].map(|wire| Target::Tensor { stage: 1, wire });

    // No gap is zero, so the selector is empty, or else it picks a gap of 1.
    let too_high = || forgery().edit(on_max, |max| max[3] += 1);
    assert_eq!(too_high().with_its_own_last_token().verdict(), REJECTED);
    let honest = forgery().entries(1, selector);
    let selecting = too_high().edit(on_selector, |selector| selector.copy_from_slice(&honest));
    assert_eq!(selecting.with_its_own_last_token().verdict(), REJECTED);

    // The second largest is attained, but one gap is negative.
    let mut scores = forgery().entries(1, hint(&circuit, max).unwrap().of).split_off(6);
    scores.sort();
    assert!(scores[2] < scores[3]);
    let too_low = forgery().edit(on_max, |max| max[3] = scores[2]);
    assert_eq!(too_low.with_its_own_last_token().verdict(), REJECTED);
}

/// An owner has no say in a decay's table, so a second flag can only be one that the table lacks.
#[test]
fn a_top_too_high_is_rejected_with_no_flag_or_a_flag_on_another_row() {
    let mut prover = every_operation::that_can_continue().prover();
    let statement = generate(&mut prover, 4, 1);
    let forgery = || Forgery::new(&prover, &statement);
    let circuit = forgery().circuit(1);
    let top = find(&circuit, |recipe| matches!(recipe, Recipe::Top { .. }));
    let flags = find(&circuit, |recipe| recipe == Recipe::IsZero);
    let honest = forgery().entries(1, flags);
    let too_high = || forgery().edit(Target::Tensor { stage: 1, wire: top }, |tops| tops[3] += 1);
    assert_eq!(too_high().with_its_own_last_token().verdict(), REJECTED);
    let flagged = too_high()
        .edit(Target::Tensor { stage: 1, wire: flags }, |all| all.copy_from_slice(&honest));
    assert_eq!(flagged.with_its_own_last_token().verdict(), REJECTED);
}

#[test]
fn a_reciprocal_or_a_root_off_by_one_is_rejected() {
    let mut prover = Model::tiny(FAMILIES[1], 1).prover();
    let statement = generate(&mut prover, 3, 1);
    let circuit = Forgery::new(&prover, &statement).circuit(1);
    let reciprocal = find(&circuit, |recipe| matches!(recipe, Recipe::Reciprocal { .. }));
    let root = find(&circuit, |recipe| matches!(recipe, Recipe::InverseRoot { .. }));
    for (wire, by) in [(reciprocal, 1), (reciprocal, -1), (root, 1), (root, -1)] {
        let forgery = Forgery::new(&prover, &statement);
        let forgery = forgery.edit(Target::Tensor { stage: 1, wire }, |values| values[1] += by);
        assert_eq!(forgery.with_its_own_last_token().verdict(), REJECTED);
    }
}

/// The forgery counts each key in the table that has it, so only the tables' tags differ.
#[test]
fn a_row_from_another_table_is_rejected() {
    let model = Model::tiny(FAMILIES[1], 1);
    let mut prover = model.prover();
    let statement = generate(&mut prover, 3, 1);
    let forgery = || Forgery::new(&prover, &statement);
    let circuit = forgery().circuit(1);
    let wire = find(&circuit, |recipe| matches!(recipe, Recipe::Decay(_)));
    let rows = forgery().entries(1, hint(&circuit, wire).unwrap().of);
    // Row 0 would differ by its flag too.
    let at = rows.iter().position(|row| *row > 0).unwrap();
    let of_other_function = model.program.graph().tables[0].row(rows[at] as usize).into();
    let of_a_range = 0;
    for value in [of_other_function, of_a_range] {
        let forgery =
            forgery().edit(Target::Tensor { stage: 1, wire }, |values| values[at] = value);
        assert_eq!(forgery.with_its_own_last_token().verdict(), REJECTED);
    }
}

#[test]
fn a_boundary_that_differs_between_neighbours_is_rejected() {
    let mut prover = Model::tiny(FAMILIES[0], 1).prover();
    let statement = generate(&mut prover, 3, 1);
    for (segments, rejection) in
        [(vec![2, 2], Rejection::Openings), (vec![4], Rejection::Relations)]
    {
        let mut forgery = Forgery::new(&prover, &statement);
        forgery.layout.segments = segments;
        assert_eq!(forgery.verdict(), Ok(()));
        let input = Target::Tensor { stage: 2, wire: forgery.circuit(2).results[0] };
        let forgery = forgery.edit(input, |values| values[7] += 1).with_its_own_last_token();
        assert_eq!(forgery.verdict(), Err(rejection));
    }
}

#[test]
fn a_proof_made_with_any_weight_changed_by_one_step_is_rejected() {
    for config in MAIN_FAMILIES {
        let model = Model::tiny(config, 1);
        let mut prover = model.prover();
        let statement = generate(&mut prover, 3, 1);
        for stage in [0, 2, 3] {
            for slot in 0..model.weights[stage].len() {
                let honest = prover.weights[&stage][slot].clone();
                let mut entries = model.weights[stage][slot].entries();
                // The text need not even read this entry.
                *entries.last_mut().unwrap() += 1;
                prover.weights.get_mut(&stage).unwrap()[slot] =
                    super::forgery::upload(&prover, &entries, honest.shape.clone());
                let verdict = Forgery::new(&prover, &statement).with_its_own_last_token().verdict();
                assert_eq!(verdict, Err(Rejection::Openings), "weight {slot} of stage {stage}");
                prover.weights.get_mut(&stage).unwrap()[slot] = honest;
            }
        }
    }
}
