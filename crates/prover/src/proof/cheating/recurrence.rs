//! No state, update or clock of a delta rule can hold another value, even if all that follows fits it.

use sworn_models::presets::TINY_LINEAR;
use sworn_program::circuit::{Circuit, Recipe, Source, Wire};
use sworn_program::{Carry, ChunkPicks, Horizon, Picks};
use sworn_verifier::{Layout, Rejection};

use super::forgery::{Forgery, Target};
use super::witnesses::{find, hint};
use crate::tests::support::{Model, generate, layout, thrifty_layout};

const STAGE: usize = 1;
/// That of the tiny models.
const CHUNK: usize = 4;

/// A hint, and the tensor that shows what it lacks, in units of 2^`bits`.
struct Equation {
    hint: Wire,
    rest: Wire,
    bits: u32,
}

fn equations(circuit: &Circuit) -> Vec<Equation> {
    let is_solved = |wire: Wire| {
        hint(circuit, wire)
            .is_some_and(|own| matches!(own.recipe, Recipe::DeltaRule | Recipe::Carry(_)))
    };
    let equation = |rest: Wire| {
        let Source::Linear { ref terms, constant } = circuit.tensors[rest].source else {
            return None;
        };
        let (factor, hint) = *terms.iter().find(|(_, term)| is_solved(*term))?;
        let is_rounding = constant > 0 && factor == -2 * constant;
        (is_rounding || circuit.zeros.contains(&rest)).then(|| Equation {
            hint,
            rest,
            bits: factor.abs().ilog2(),
        })
    };
    (0..circuit.tensors.len()).filter_map(equation).collect()
}

/// Adds to one entry of a hint, and then solves for all others again, so that one equation is false.
fn with_one_false<'a>(honest: Forgery<'a>, (wire, at): (Wire, usize), change: i128) -> Forgery<'a> {
    let (circuit, target) = (honest.circuit(STAGE), |wire| Target::Tensor { stage: STAGE, wire });
    let equations = equations(&circuit);
    assert_eq!(equations.len(), 5);
    let mut forgery = honest.edit(target(wire), move |all| all[at] += change);
    loop {
        let (entries, mut is_settled) = (forgery.all_entries(STAGE), true);
        for &Equation { hint, rest, bits } in &equations {
            let sign = if circuit.zeros.contains(&rest) { -1 } else { 1 };
            let mut lacking =
                Vec::from_iter(entries[rest].iter().map(|rest| sign * (rest >> bits)));
            if hint == wire {
                assert_ne!(std::mem::take(&mut lacking[at]), 0);
            }
            is_settled &= lacking.iter().all(|own| *own == 0);
            let mend =
                move |all: &mut [i128]| all.iter_mut().zip(&lacking).for_each(|(x, own)| *x += own);
            forgery = forgery.edit(target(hint), mend);
        }
        if is_settled {
            return forgery.with_its_own_last_token();
        }
    }
}

#[test]
fn a_changed_state_update_stamp_clock_or_result_is_rejected() {
    let model = Model::tiny(TINY_LINEAR[0], 1);
    let mut prover = model.prover();
    let text = generate(&mut prover, 2 * CHUNK + 2, 1);
    let in_passages = Layout { cuts: vec![CHUNK + 1], ..thrifty_layout(&model.program) };
    for (layout, last_of_chunk) in [(layout(&model.program), CHUNK - 1), (in_passages, CHUNK - 2)] {
        let honest = || Forgery::new(&prover, &text).with_layout(layout.clone());
        assert_eq!(honest().verdict(), Ok(()));
        let circuit = honest().circuit(STAGE);
        for recipe in Carry::ALL.map(Recipe::Carry).into_iter().chain([Recipe::DeltaRule]) {
            let wire = find(&circuit, |own| own == recipe);
            let shape = &circuit.tensors[wire].shape;
            let (slices, slice) = (shape.dims[0].len, shape.entries() / shape.dims[0].len);
            // On both sides of a chunk's edge, or in the first and the last state.
            let is_state = recipe == Recipe::Carry(Carry::States);
            let places =
                if is_state { [0, slices - 1] } else { [last_of_chunk, last_of_chunk + 1] };
            for (place, change) in places.into_iter().zip([1, -1]) {
                let forgery = with_one_false(honest(), (wire, place * slice + 1), change);
                assert_eq!(forgery.verdict(), Err(Rejection::Relations), "{recipe:?} at {place}");
            }
        }
    }
}

/// The witness reads other slices than were committed, and is true to those.
#[test]
fn what_crosses_a_chunks_or_a_passages_edge_cannot_be_changed_on_the_way() {
    let model = Model::tiny(TINY_LINEAR[0], 1);
    let mut prover = model.prover();
    let text = generate(&mut prover, 2 * CHUNK + 2, 1);
    let layout = Layout { cuts: vec![CHUNK - 1, CHUNK + 2], ..layout(&model.program) };
    let honest = || Forgery::new(&prover, &text).with_layout(layout.clone());
    let (circuit, mut moved) = (honest().circuit(STAGE), 0);
    for (wire, tensor) in circuit.tensors.iter().enumerate() {
        let is_moved = match tensor.source {
            Source::Earlier { horizon, .. } => horizon.cached() != Horizon::Text,
            // No witness is made of this one, so a change of it is no lie.
            Source::Pick(_, Picks::Chunks(_, ChunkPicks::IfLast)) => false,
            ref source => matches!(source, Source::Pick(..)),
        };
        if is_moved {
            let slice = tensor.shape.entries() / tensor.shape.dims[0].len;
            let edit = move |all: &mut [i128]| all[..slice].iter_mut().for_each(|x| *x += 1);
            let forgery = honest().edit(Target::Tensor { stage: STAGE, wire }, edit);
            let verdict = forgery.with_its_own_last_token().verdict();
            assert_eq!(verdict, Err(Rejection::Relations), "{:?}", tensor.source);
            moved += 1;
        }
    }
    assert!(moved >= 20, "{moved}");
}
