//! A text has the same tokens alone and in any company.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use sworn_backend::Weight;
use sworn_program::{Graph, Op, Program, Range, RowId, Stage};
use sworn_verifier::{Decoding, Sampling, Statement};

use super::every_operation;
use super::support::{Device, FAMILIES, Model, SEEDED, every_form, request, sampling, verdict};
use crate::{Error, Interrupt, Parties, Progress, Prover, Result};

pub type Answers = BTreeMap<u64, Result<Statement>>;

/// Request k joins before step `k · spacing`. `between` runs after each step.
fn together(
    prover: &mut Prover<Device>,
    requests: &[Statement],
    spacing: usize,
    mut between: impl FnMut(&mut Prover<Device>, usize),
) -> Answers {
    let (mut answers, mut streams) = (Answers::new(), vec![vec![]; requests.len()]);
    for step in 0..spacing * requests.len() + 200 {
        for (ticket, request) in requests.iter().enumerate().filter(|(at, _)| at * spacing == step)
        {
            prover.join(ticket as u64, request.clone(), Parties::default());
        }
        for (ticket, progress) in prover.step() {
            assert!(!answers.contains_key(&ticket));
            match progress {
                Progress::Found(_) => panic!("no text has a party"),
                Progress::Token(token) => streams[ticket as usize].push(token),
                Progress::Done(answer) => drop(answers.insert(ticket, answer.map(|whole| *whole))),
            }
        }
        between(prover, step);
    }
    for (ticket, answer) in &answers {
        answer.iter().for_each(|answer| assert_eq!(answer.completion(), streams[*ticket as usize]));
    }
    assert_eq!(prover.set_aside, 0);
    answers
}

pub fn assert_same_in_company(prover: &mut Prover<Device>, requests: &[Statement], spacing: usize) {
    let shown = |answer: Result<Statement>| answer.map_err(|error| error.to_string());
    let alone: Vec<_> =
        requests.iter().map(|own| shown(prover.generate(own.clone(), |_| ()))).collect();
    let answers = together(prover, requests, spacing, |_, _| ());
    assert_eq!(Vec::from_iter(answers.into_values().map(shown)), alone);
}

fn mixed(prover: &Prover<Device>, longest: usize) -> Vec<Statement> {
    let top_k = Sampling { top_k: Some(3), ..sampling(2.0, 5) };
    let rules = [Decoding::Greedy, Decoding::Sample(sampling(9.0, 1)), Decoding::Sample(top_k)];
    let lengths = [(1, longest - 1), (longest - 2, 2), (3, 1), (2, longest / 2), (longest / 2, 4)];
    let ask = |(at, (prompt, new)): (usize, (usize, usize))| {
        let mut own = request(prover, prompt, new, rules[at % 3]);
        own.tokens[0] = at as u32;
        own
    };
    lengths.into_iter().enumerate().map(ask).collect()
}

#[test]
fn each_family_writes_the_same_whenever_a_text_joins() {
    let models = every_form().map(|config| (Model::tiny(config, 2), 40));
    for (model, longest) in models.chain([(every_operation::model(), 8)]) {
        let mut prover = model.prover();
        let requests = mixed(&prover, longest.min(model.program.graph().context));
        [0, 3]
            .into_iter()
            .for_each(|spacing| assert_same_in_company(&mut prover, &requests, spacing));
    }
}

#[test]
fn long_prompts_go_through_in_stretches_beside_the_texts_that_are_being_written() {
    let mut prover = Model::tiny(&FAMILIES[1].replace(": 70", ": 700"), 2).prover();
    let ask = |(prompt, new)| request(&prover, prompt, new, Decoding::Sample(sampling(9.0, 1)));
    let requests = [(2, 9), (509, 3), (600, 2), (513, 2)].map(ask);
    assert_same_in_company(&mut prover, &requests, 0);

    prover.join(0, requests[0].clone(), Parties::default());
    prover.step();
    prover.join(1, requests[2].clone(), Parties::default());
    let tickets = |progress: Vec<(u64, Progress)>| Vec::from_iter(progress.iter().map(|own| own.0));
    assert_eq!([(); 2].map(|()| tickets(prover.step())), [vec![0], vec![1, 0]]);
}

#[test]
fn a_text_that_leaves_gets_no_more_and_changes_no_other() {
    let mut prover = Model::tiny(FAMILIES[1], 2).prover();
    let requests = mixed(&prover, 40);
    let answers = together(&mut prover, &requests, 2, |prover, step| {
        // One is running by then, and the other has only joined.
        [(5, 0), (7, 3)]
            .iter()
            .filter(|(at, _)| *at == step)
            .for_each(|(_, own)| prover.leave(*own));
    });
    assert_eq!(Vec::from_iter(answers.keys().copied()), [1, 2, 4]);
    for (ticket, answer) in answers {
        assert_eq!(
            answer.unwrap(),
            prover.generate(requests[ticket as usize].clone(), |_| ()).unwrap()
        );
    }
}

/// Its embedding of token 4 leaves its range, and it always writes token 0.
fn fragile() -> Model {
    let graph = every_operation::model().program.graph().clone();
    let (mut embedding, ids) = (Stage::default(), Graph::axis(graph.axes.len()));
    let table = embedding.push("table", Op::Weight { axes: vec![ids, graph.width] });
    let x = embedding.push("picked", Op::Embed { table, by: RowId::Token });
    embedding.push("small", Op::Shift { x, bits: 0, nearest: false, result: Range::signed(4) });
    let mut head = Stage::default();
    head.push(
        "logits",
        Op::Linear { terms: vec![], constant: 0, axes: vec![sworn_math::Axis::TOKEN, ids] },
    );
    let (axes, kinds) = ([&graph.axes[..], &[5]].concat(), vec![embedding, head]);
    let graph = Graph { vocabulary: 5, axes, kinds, stages: vec![0, 1], ..graph };
    let weight = |_, _, entries| {
        Weight::wide((0..entries).map(|at| 2 * (5 * at / entries) as i64).collect())
    };
    Model::new(Program::load(graph).unwrap(), weight)
}

#[test]
fn a_range_error_or_a_bad_request_fails_its_own_text_alone() {
    let mut prover = fragile().prover();
    let id = prover.key().commitment().id();
    let prompts = [vec![1], vec![2, 4], vec![3, 3], vec![4], vec![0, 1, 2], vec![5]];
    let requests = prompts.map(|prompt| Statement::request(id, prompt, 3));
    assert_same_in_company(&mut prover, &requests, 1);
    let answers = together(&mut prover, &requests, 0, |_, _| ());
    let is_fault = |answer: &Result<_>| matches!(answer, Err(Error::OutOfRange { .. }));
    assert_eq!(
        Vec::from_iter(answers.values().map(is_fault)),
        [false, true, false, true, false, false]
    );
    assert!(matches!(answers[&5], Err(Error::NotAllowed(_))));
}

#[test]
fn texts_wait_for_memory_and_a_proof_between_steps_takes_theirs_if_it_must() {
    let mut prover = Model::tiny(FAMILIES[1], 2).prover();
    let requests = mixed(&prover, 40);
    let alone: Vec<_> =
        requests.iter().map(|own| prover.generate(own.clone(), |_| ()).unwrap()).collect();
    let mut starved = Model::tiny(FAMILIES[1], 2).prover();
    starved.limit_memory(0);
    let Err(Error::TooLittleMemory { needed, .. }) = starved.layout(&alone[2]) else {
        panic!("it fits")
    };
    let mut most_stored = 0;
    let answers = together(&mut starved, &requests, 0, |prover, _| {
        most_stored = prover.set_aside.max(most_stored)
    });
    assert_eq!(Vec::from_iter(answers.into_values().map(Result::unwrap)), alone);
    assert_eq!(most_stored, 48 * starved.planner().stored_bytes_a_row());

    prover.limit_memory(needed);
    let answers = together(&mut prover, &requests, 0, |prover, step| {
        if step == 3 {
            assert!(
                prover.layout(&alone[2]).is_err() && prover.planner().check_fits(&alone[2]).is_ok()
            );
            let layout = prover.make_room(&alone[2], None).unwrap();
            let proof = prover.prove(&alone[2], &layout, SEEDED).unwrap();
            assert_eq!(verdict(prover, &proof).as_ref(), Ok(&alone[2]));
        }
    });
    assert_eq!(Vec::from_iter(answers.into_values().map(Result::unwrap)), alone);
}

/// The answer, and how many of its prompt's tokens were found.
fn as_party(prover: &mut Prover<Device>, request: Statement, party: u128) -> (Statement, usize) {
    prover.join(0, request, Parties { finds: Some(party), leaves: Some(party) });
    let mut found = 0;
    loop {
        for (_, progress) in prover.step() {
            match progress {
                Progress::Found(tokens) => found = tokens,
                Progress::Token(_) => {}
                Progress::Done(answer) => return (*answer.unwrap(), found),
            }
        }
    }
}

#[test]
fn a_next_turn_goes_on_from_its_own_partys_cache_with_the_same_tokens() {
    let mut prover = Model::tiny(FAMILIES[1], 2).prover();
    let decoding = Decoding::Sample(sampling(9.0, 1));
    let first = request(&prover, 30, 6, decoding);
    let (earlier, _) = as_party(&mut prover, first, 1);
    let mut text = earlier.tokens;
    // A party, the tokens that its prompt keeps of the last, and those that are found.
    for (party, kept, wanted) in [(2, 36, 0), (1, 36, 35), (1, 33, 33), (1, 10, 0), (1, 16, 15)] {
        let prompt = [&text[..kept], &[(text[kept.min(text.len() - 1)] + 1) % 5, 2]].concat();
        let next = Statement { decoding, ..Statement::request(earlier.model_id, prompt, 4) };
        let (answer, found) = as_party(&mut prover, next.clone(), party);
        assert_eq!((&answer, found), (&prover.generate(next, |_| ()).unwrap(), wanted));
        text = answer.tokens;
    }
}

#[test]
fn finished_texts_make_way_for_new_ones_within_the_memory() {
    let mut prover = Model::tiny(FAMILIES[1], 2).prover();
    prover.memory = 12 * 128 * prover.planner().stored_bytes_a_row();
    let (most, own) =
        (prover.planner().most_stored_rows(), request(&prover, 30, 2, Decoding::Greedy));
    let mut found = |party| as_party(&mut prover, own.clone(), party).1;
    assert!((0..most as u128 / 16).all(|party| found(party) == 0));
    assert_eq!([most as u128 / 16 - 1, 0].map(found), [29, 0]);
    assert!(prover.set_aside <= most * prover.planner().stored_bytes_a_row());
}

#[test]
fn steps_come_between_a_proofs_messages_unless_it_needs_all_of_the_memory() {
    for is_roomy in [true, false] {
        let mut prover = Model::tiny(FAMILIES[1], 2).prover();
        let requests = mixed(&prover, 40);
        let [long, proved] =
            [0, 2].map(|at| prover.generate(requests[at].clone(), |_| ()).unwrap());
        if !is_roomy {
            prover.memory = 0;
            let Err(Error::TooLittleMemory { needed, .. }) = prover.layout(&proved) else {
                panic!()
            };
            prover.memory = needed as usize;
        }
        prover.join(0, requests[0].clone(), Parties::default());
        let first = prover.step();
        let (mut other, layout) = prover.lend(&proved, None).unwrap();
        assert_eq!(prover.can_step(), is_roomy);

        let shared = Rc::new(RefCell::new((prover, first)));
        let step = |shared: &RefCell<(Prover<Device>, Vec<_>)>| {
            let (prover, all) = &mut *shared.borrow_mut();
            all.extend(prover.step());
        };
        let own = Rc::clone(&shared);
        let proof =
            Interrupt::interleave(move || step(&own), || other.prove(&proved, &layout, SEEDED));
        assert_eq!(proof.unwrap(), other.prove(&proved, &layout, SEEDED).unwrap());
        assert_eq!(shared.borrow().0.is_idle(), is_roomy);
        shared.borrow_mut().0.take_back(other);
        (0..40).for_each(|_| step(&shared));
        let last = shared.borrow_mut().1.pop();
        assert!(matches!(last, Some((0, Progress::Done(Ok(answer)))) if *answer == long));
    }
}
