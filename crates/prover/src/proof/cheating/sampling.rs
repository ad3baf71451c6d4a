//! A sampled text can be proved only for its own seed, temperature and top-k.

use sworn_program::circuit::Recipe;
use sworn_verifier::{Decoding, Rejection, Sampling, Statement};

use super::forgery::{Forgery, Target};
use super::witnesses::{find, hint};
use crate::Prover;
use crate::tests::support::{self, Device, FAMILIES, Model};

const REJECTED: Result<(), Rejection> = Err(Rejection::Relations);
const HEAD: usize = 3;
const HOT: Sampling = Sampling { temperature_millionths: 50_000_000, seed: 5, top_k: None };
const TOP_4: Sampling = Sampling { top_k: Some(4), ..HOT };

fn sample(prover: &mut Prover<Device>, new_tokens: usize, sampling: Sampling) -> Statement {
    let request = support::request(prover, 3, new_tokens, Decoding::Sample(sampling));
    prover.generate(request, |_| ()).unwrap()
}

#[test]
fn a_sampled_text_verifies() {
    for config in FAMILIES {
        let mut prover = Model::tiny(config, 1).prover();
        let cold = Sampling { temperature_millionths: 1_000, top_k: Some(1), ..HOT };
        for sampling in [HOT, TOP_4, cold, Sampling { top_k: Some(u32::MAX), ..HOT }] {
            let statement = sample(&mut prover, 8, sampling);
            let layout = prover.layout(&statement).unwrap();
            let proof = prover.prove(&statement, &layout, support::SEEDED).unwrap();
            assert_eq!(support::verdict(&prover, &proof), Ok(statement));
        }
    }
}

#[test]
fn a_text_is_rejected_under_another_rule() {
    let mut prover = Model::tiny(FAMILIES[1], 1).prover();
    let honest = sample(&mut prover, 6, HOT);
    let cold = Sampling { temperature_millionths: 100_000, ..HOT };
    let others = [Sampling { seed: 6, ..HOT }, cold, TOP_4].map(Decoding::Sample);
    for decoding in others.into_iter().chain([Decoding::Greedy]) {
        let statement = Statement { decoding, ..honest.clone() };
        assert_eq!(Forgery::new(&prover, &statement).verdict(), REJECTED, "{decoding:?}");
    }
}

#[test]
fn only_the_drawn_token_is_accepted() {
    let mut prover = Model::tiny(FAMILIES[0], 1).prover();
    for sampling in [HOT, TOP_4] {
        let honest = sample(&mut prover, 1, sampling);
        let is_accepted = |token: &u32| {
            let mut forgery = Forgery::new(&prover, &honest);
            forgery.statement.tokens[3] = *token;
            forgery.verdict().is_ok()
        };
        let ids = 0..prover.program().graph().vocabulary as u32;
        assert_eq!(ids.filter(is_accepted).collect::<Vec<_>>(), honest.completion());
    }
}

#[test]
fn a_candidate_added_dropped_or_swapped_is_rejected() {
    let mut prover = Model::tiny(FAMILIES[1], 1).prover();
    let statement = sample(&mut prover, 1, TOP_4);
    let forgery = || Forgery::new(&prover, &statement);
    let circuit = forgery().circuit(HEAD);
    let threshold = find(&circuit, |recipe| matches!(recipe, Recipe::Largest { .. }));
    let mut ranks = forgery().entries(HEAD, hint(&circuit, threshold).unwrap().of);
    let chosen = ranks[statement.tokens[3] as usize];
    let unsorted = ranks.clone();
    ranks.sort_by_key(|rank| -rank);
    let on = |wire| Target::Tensor { stage: HEAD, wire };

    // A threshold is free between the fourth and the fifth, and nothing reads it.
    for (value, verdict) in [(ranks[4] + 1, Ok(())), (ranks[4], REJECTED), (ranks[3] + 1, REJECTED)]
    {
        assert_eq!(forgery().edit(on(threshold), |all| all[0] = value).verdict(), verdict);
    }

    let sign = circuit.hints().find(|wire| *wire > threshold).unwrap();
    let place = |rank| unsorted.iter().position(|other| *other == rank).unwrap();
    let rival = place(*ranks.iter().find(|rank| **rank != chosen).unwrap());
    for outsider in &ranks[4..8] {
        let swapped = forgery().edit(on(sign), |signs| signs.swap(rival, place(*outsider)));
        assert_eq!(swapped.verdict(), REJECTED);
    }
    // The count is right if the chosen token counts twice and a rival not at all.
    let doubled = forgery().edit(on(sign), |signs| (signs[rival], signs[place(chosen)]) = (-1, 1));
    assert_eq!(doubled.verdict(), REJECTED);
}
