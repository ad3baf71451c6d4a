//! A text can be proved only for its own decoding rule, with the committed secret.

use rayon::prelude::*;
use sworn_math::Scalar;
use sworn_program::circuit::{Recipe, Source, Wire};
use sworn_verifier::{Commitment, Decoding, Rejection, Sampling, Statement};

use super::forgery::{Forgery, Target, upload};
use super::witnesses::{cheats, find, hint};
use crate::tests::every_operation;
use crate::tests::support::{self, Device, Model, constraint, sampling};
use crate::{Blinding, Key, Prover};

const REJECTED: Result<(), Rejection> = Err(Rejection::Relations);
const HEAD: usize = 4;
const IDS: u32 = 7;

/// Its logits are a few units apart, so that many tokens have some mass.
fn model() -> Model {
    let model = every_operation::that_can_continue();
    let graph = sworn_program::Graph { logit_fraction_bits: 10, ..model.program.graph().clone() };
    Model { program: sworn_program::Program::load(graph).unwrap(), end_tokens: vec![0], ..model }
}

/// Each way in which a token is picked.
fn requests(prover: &Prover<Device>, seed: u64) -> Vec<Statement> {
    let plain = sampling(0.5, seed);
    let limits = [(None, None), (Some(4), None), (None, Some(800_000)), (Some(4), Some(800_000))];
    let sampled =
        limits.map(|(top_k, top_p_millionths)| Sampling { top_k, top_p_millionths, ..plain });
    let rules = sampled.map(Decoding::Sample).into_iter().chain([Decoding::Greedy]);
    let requests = rules.map(|decoding| support::request(prover, 3, 1, decoding));
    requests
        .flat_map(|free| [Statement { constraint: Some(constraint()), ..free.clone() }, free])
        .collect()
}

/// Whether or not the key would admit their requests, since a cheat need not ask it.
fn answers(prover: &mut Prover<Device>, seed: u64) -> Vec<Statement> {
    let requests = requests(prover, seed);
    let logits = prover.logits(&[requests[0].prompt()]).unwrap().remove(0);
    let answer = |mut text: Statement| {
        let token = prover.key().choose(text.rule(), &text.tokens, &logits).unwrap();
        text.tokens.push(token);
        text
    };
    requests.into_iter().map(answer).collect()
}

fn on(wire: Wire) -> Target {
    Target::Tensor { stage: HEAD, wire }
}

/// The last tokens with which a forgery is accepted.
fn accepted<'a>(forgery: impl Fn() -> Forgery<'a>) -> Vec<u32> {
    let is_accepted = |token: &u32| {
        let mut forgery = forgery();
        *forgery.statement.tokens.last_mut().unwrap() = *token;
        forgery.verdict().is_ok()
    };
    (0..IDS).filter(is_accepted).collect()
}

#[test]
fn only_the_drawn_token_is_accepted_under_each_rule() {
    (0..4).into_par_iter().for_each(|seed| {
        let mut prover = model().prover();
        for honest in answers(&mut prover, seed) {
            assert_eq!(
                accepted(|| Forgery::new(&prover, &honest)),
                honest.completion(),
                "{honest:?}"
            );
        }
    });
}

#[test]
fn every_hint_of_the_head_is_bound_under_each_rule() {
    answers(&mut model().prover(), 1).into_par_iter().for_each(|honest| {
        let prover = model().prover();
        let circuit = Forgery::new(&prover, &honest).circuit(HEAD);
        for wire in circuit.hints() {
            // These have room to move, which the next tests use.
            if matches!(
                hint(&circuit, wire).unwrap().recipe,
                Recipe::LastCandidate(_) | Recipe::Excess { .. }
            ) {
                continue;
            }
            let (name, edits) = cheats(&circuit, wire).swap_remove(wire % 4);
            let forgery =
                edits.into_iter().fold(Forgery::new(&prover, &honest), |forgery, (wire, edit)| {
                    forgery.edit(on(wire), move |all| all[0] = edit(all[0]))
                });
            assert_eq!(forgery.verdict(), REJECTED, "tensor {wire}, {name}, of {honest:?}");
        }
    });
}

#[test]
fn a_threshold_that_lets_another_set_in_is_rejected_for_every_token() {
    let mut prover = model().prover();
    for honest in [3, 5, 7].map(|rule| answers(&mut prover, 2).swap_remove(rule)) {
        let forgery = || Forgery::new(&prover, &honest);
        let (circuit, entries) = (forgery().circuit(HEAD), forgery().all_entries(HEAD));
        let is_threshold =
            |wire: &Wire| matches!(hint(&circuit, *wire).unwrap().recipe, Recipe::LastCandidate(_));
        for wire in circuit.hints().filter(is_threshold) {
            let mut ranks = entries[hint(&circuit, wire).unwrap().of].clone();
            ranks.sort();
            let last = ranks.binary_search(&entries[wire][0]).unwrap();
            for other in [ranks[last] - 1, ranks[last + 1]] {
                assert_eq!(
                    accepted(|| forgery().edit(on(wire), move |all| all[0] = other)),
                    [0; 0]
                );
            }
        }
    }
}

/// It would take a token's mass away, or give some to one that is far below the best.
#[test]
fn a_gap_cannot_be_moved_into_the_short_table_or_within_it() {
    let mut prover = model().prover();
    let request = support::request(&prover, 3, 1, Decoding::Sample(sampling(0.001, 1)));
    let honest = prover.generate(request, |_| ()).unwrap();
    let forgery = || Forgery::new(&prover, &honest);
    let wire = find(&forgery().circuit(HEAD), |recipe| matches!(recipe, Recipe::Excess { .. }));
    let far = forgery().entries(HEAD, wire).iter().position(|excess| *excess > 0).unwrap();
    assert_eq!(accepted(|| forgery().edit(on(wire), |excess| excess[far] += 3)), [0; 0]);
    let best = honest.completion()[0] as usize;
    assert_eq!(accepted(|| forgery().edit(on(wire), |excess| excess[best] -= 3)), [0; 0]);
}

#[test]
fn a_text_is_rejected_under_another_seed_temperature_or_limit() {
    let mut prover = model().prover();
    let hot = sampling(50.0, 5);
    let request = support::request(&prover, 2, 10, Decoding::Sample(hot));
    let honest = prover.generate(Statement { ignore_eos: true, ..request }, |_| ()).unwrap();
    let others = [
        Sampling { seed: 6, ..hot },
        Sampling { temperature_millionths: 50_000_001, ..hot },
        Sampling { top_k: Some(6), ..hot },
        Sampling { top_p_millionths: Some(999_999), ..hot },
    ];
    for decoding in others.map(Decoding::Sample).into_iter().chain([Decoding::Greedy]) {
        let statement = Statement { decoding, ..honest.clone() };
        assert_eq!(Forgery::new(&prover, &statement).verdict(), REJECTED, "{decoding:?}");
    }
    // These spell the same request, so they must not be a new draw.
    let whole = Decoding::Sample(Sampling { top_k: Some(IDS), ..hot });
    let respelt = Statement {
        decoding: whole,
        nonce: Some("n".into()),
        prompt_len: 5,
        max_new_tokens: 7,
        ..honest
    };
    assert_eq!(Forgery::new(&prover, &respelt).verdict(), Ok(()));
}

#[test]
fn another_secret_or_another_set_of_ids_is_rejected() {
    let mut prover = model().prover();
    let honest = answers(&mut prover, 1).swap_remove(0);
    let forgery = || Forgery::new(&prover, &honest);
    let circuit = forgery().circuit(HEAD);
    let wire_of =
        |is_it: fn(&Source) -> bool| circuit.tensors.iter().position(|x| is_it(&x.source)).unwrap();
    let secret = wire_of(|source| matches!(source, Source::Secret));
    assert_eq!(accepted(|| forgery().edit(on(secret), |all| all[9] ^= 1)), [0; 0]);
    let allowed = wire_of(|source| matches!(source, Source::Allowed));
    let only_one = |ids: &mut [i128]| ids.copy_from_slice(&[0, 1, 0, 0, 0, 0, 0]);
    assert_eq!(accepted(|| forgery().edit(on(allowed), only_one)), [0; 0]);
}

/// The owner of a public commitment puts a secret of its own choice in its key, with no blinders.
#[test]
fn a_committed_secret_is_accepted_within_its_range_alone() {
    let model = model();
    let (file, honest) = (model.key_file(Blinding::Public), model.prover());
    let commitment = Key::from_bytes(file.clone().into()).unwrap().commitment_bytes().to_vec();
    let end = file.windows(commitment.len()).position(|part| part == commitment).unwrap()
        + commitment.len();
    let tiling = Commitment::secret_tiling(honest.key().commitment().row_bits());
    for (entry, tokens) in [(65_535, 1), (65_536, 0), (-1, 0)] {
        let mut secret = vec![0; tiling.shape.entries()];
        secret[3] = entry;
        let tensor = upload(&honest, &secret, tiling.shape.clone());
        let zeros = vec![Scalar::from(0); tiling.tiles()];
        let rows =
            honest.commit(tiling.tile_bits(), &[(&tensor, &tiling)], &zeros).unwrap().concat();
        let mut body = [&file[..end - rows.len()], &rows, &file[end..file.len() - 32]].concat();
        body.extend(blake3::hash(&body).as_bytes());
        let prover =
            Prover::load(Device::new(), Key::from_bytes(body.into()).unwrap().into()).unwrap();

        let mut statement = support::request(&prover, 3, 1, Decoding::Sample(sampling(0.5, 1)));
        statement.tokens.push(0);
        let circuit = Forgery::new(&prover, &statement).circuit(HEAD);
        let wire = circuit.tensors.iter().position(|x| matches!(x.source, Source::Secret)).unwrap();
        let forgery = || Forgery::new(&prover, &statement).edit(on(wire), |all| all[3] = entry);
        assert_eq!(accepted(forgery).len(), tokens, "{entry}");
    }
}
