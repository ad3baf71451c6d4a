//! Under a commitment of version 1, a text can be proved only for its own seed, temperature and
//! top-k.

use sworn_program::circuit::Recipe;
use sworn_verifier::{Decoding, Rejection, Sampling, Statement};

use super::forgery::{Forgery, Target};
use super::witnesses::{find, hint};
use crate::Prover;
use crate::tests::support::{self, Device, first_release};

const REJECTED: Result<(), Rejection> = Err(Rejection::Relations);
const HEAD: usize = 4;
const HOT: Sampling =
    Sampling { temperature_millionths: 50_000_000, seed: 5, top_k: None, top_p_millionths: None };
const TOP_4: Sampling = Sampling { top_k: Some(4), ..HOT };

/// As the first release answered, for a server that stored the answer and has yet to prove it.
fn sample(prover: &mut Prover<Device>, new_tokens: usize, sampling: Sampling) -> Statement {
    let request = support::request(prover, 3, new_tokens, Decoding::Sample(sampling));
    let mut statement = Statement { ignore_eos: true, ..request };
    for _ in 0..new_tokens {
        let logits = prover.logits(&[&statement.tokens]).unwrap().remove(0);
        statement
            .tokens
            .push(prover.key.choose(statement.rule(), &statement.tokens, &logits).unwrap());
    }
    statement
}

#[test]
fn a_sampled_text_verifies() {
    let mut prover = first_release();
    let cold = Sampling { temperature_millionths: 1_000, top_k: Some(1), ..HOT };
    for sampling in [HOT, TOP_4, cold, Sampling { top_k: Some(u32::MAX), ..HOT }] {
        let statement = sample(&mut prover, 8, sampling);
        let layout = prover.layout(&statement).unwrap();
        let proof = prover.prove(&statement, &layout, support::SEEDED).unwrap();
        assert_eq!(support::verdict(&prover, &proof), Ok(statement));
    }
}

#[test]
fn a_text_is_rejected_under_another_rule() {
    let mut prover = first_release();
    let honest = sample(&mut prover, 8, HOT);
    let cold = Sampling { temperature_millionths: 1_000, ..HOT };
    let others = [Sampling { seed: 6, ..HOT }, cold, TOP_4].map(Decoding::Sample);
    for decoding in others.into_iter().chain([Decoding::Greedy]) {
        let statement = Statement { decoding, ..honest.clone() };
        assert_eq!(Forgery::new(&prover, &statement).verdict(), REJECTED, "{decoding:?}");
    }
}

#[test]
fn only_the_drawn_token_is_accepted() {
    let mut prover = first_release();
    for sampling in [HOT, TOP_4] {
        let honest = sample(&mut prover, 1, sampling);
        let is_accepted = |token: &u32| {
            let mut forgery = Forgery::new(&prover, &honest);
            forgery.statement.tokens[3] = *token;
            forgery.verdict().is_ok()
        };
        assert_eq!((0..7).filter(is_accepted).collect::<Vec<_>>(), honest.completion());
    }
}

#[test]
fn a_candidate_added_dropped_or_swapped_is_rejected() {
    let mut prover = first_release();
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
    for outsider in &ranks[4..] {
        let swapped = forgery().edit(on(sign), |signs| signs.swap(rival, place(*outsider)));
        assert_eq!(swapped.verdict(), REJECTED);
    }
    // The count is right if the chosen token counts twice and a rival not at all.
    let doubled = forgery().edit(on(sign), |signs| (signs[rival], signs[place(chosen)]) = (-1, 1));
    assert_eq!(doubled.verdict(), REJECTED);
}
