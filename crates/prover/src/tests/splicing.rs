//! An honest proof holds for its own statement and commitment, and with its own parts in order.

use sworn_math::field::{self, ONE};
use sworn_verifier::{FormatError, Layout, Proof, Rejection, Statement, verify};

use super::every_operation;
use super::support::{FAMILIES, Model, SEEDED, generate, layout, prove, verdict};
use crate::{Blinding, Randomness};

fn changed<'a>(file: &'a [u8], change: impl FnOnce(&mut Proof<'a>)) -> Vec<u8> {
    let mut proof = Proof::from_bytes(file).unwrap();
    change(&mut proof);
    proof.to_bytes()
}

#[test]
fn a_proof_is_rejected_for_any_other_statement() {
    for config in FAMILIES {
        let mut prover = Model::tiny(config, 1).prover();
        let statement = Statement { nonce: Some("one".into()), ..generate(&mut prover, 4, 5) };
        let proof = prove(&mut prover, &statement);
        let restated = |change: &dyn Fn(&mut Statement)| {
            verdict(&prover, &changed(&proof, |proof| change(&mut proof.header.statement)))
        };
        assert_eq!(restated(&|_| ()).as_ref(), Ok(&statement));
        for at in 0..statement.tokens.len() {
            let other =
                |statement: &mut Statement| statement.tokens[at] = (statement.tokens[at] + 1) % 37;
            assert_eq!(restated(&other), Err(Rejection::Relations), "token {at}");
        }
        let cut_short = Err(Rejection::Statement("the completion is cut short"));
        assert_eq!(restated(&|statement| statement.tokens.truncate(8)), cut_short);
        assert_eq!(
            restated(&|statement| statement.nonce = Some("two".into())),
            Err(Rejection::Relations)
        );
        assert_eq!(restated(&|statement| statement.nonce = None), Err(Rejection::Relations));
        assert_eq!(restated(&|statement| statement.ignore_eos = true), Err(Rejection::Relations));
        let shorter = |statement: &mut Statement| {
            statement.tokens.pop();
            statement.max_new_tokens -= 1;
        };
        assert!(restated(&shorter).is_err());
    }
}

#[test]
fn a_proof_is_rejected_under_another_commitment_to_the_same_weights() {
    let model = Model::tiny(FAMILIES[0], 1);
    let mut prover = model.prover();
    let statement = generate(&mut prover, 3, 2);
    let proof = prove(&mut prover, &statement);
    let other = model.key(Blinding::Hiding(Randomness::System));
    let commitment = other.commitment();
    let mismatch = Rejection::OtherModel { proof: statement.model_id, commitment: commitment.id() };
    assert_eq!(verify(commitment, &proof), Err(mismatch));
    let renamed = changed(&proof, |proof| proof.header.statement.model_id = commitment.id());
    assert_eq!(verify(commitment, &renamed), Err(Rejection::Relations));
}

#[test]
fn a_segment_that_is_dropped_repeated_swapped_or_from_another_proof_is_rejected() {
    let mut model = Model::tiny(FAMILIES[1], 1);
    // Twin blocks, whose segments have one size.
    model.weights[2] = model.weights[1].clone();
    let mut prover = model.prover();
    let statement = generate(&mut prover, 3, 2);
    let layout = Layout { segments: vec![1; 4], ..layout(&model.program) };
    let proof = prover.prove(&statement, &layout, SEEDED).unwrap();
    assert!(verdict(&prover, &proof).is_ok());

    let dropped = changed(&proof, |proof| proof.passages[0].segments.truncate(3));
    assert_eq!(verdict(&prover, &dropped), Err(FormatError::Truncated.into()));
    let added = changed(&proof, |proof| proof.passages[0].segments.extend_from_within(3..));
    assert_eq!(verdict(&prover, &added), Err(FormatError::TrailingBytes.into()));
    let repeated =
        changed(&proof, |proof| proof.passages[0].segments[2] = proof.passages[0].segments[1]);
    let swapped = changed(&proof, |proof| proof.passages[0].segments.swap(1, 2));

    // The first has other blinders; the second has the same shared rows, for another nonce.
    let renonced = Statement { nonce: Some("other".into()), ..statement.clone() };
    let others =
        [(&statement, Randomness::System), (&renonced, SEEDED)].map(|(statement, seed)| {
            let other = prover.prove(statement, &layout, seed).unwrap();
            changed(&proof, |proof| {
                proof.passages[0].segments[1] =
                    Proof::from_bytes(&other).unwrap().passages[0].segments[1]
            })
        });
    for forged in [repeated, swapped].iter().chain(&others) {
        assert_eq!(verdict(&prover, forged), Err(Rejection::Relations));
    }
}

/// A short segment ends in its blinder and its vector z, and draws no challenge after them.
#[test]
fn errors_in_two_segments_cannot_cancel() {
    let mut prover = every_operation::model().prover();
    let statement = generate(&mut prover, 1, 1);
    let layout = Layout { segments: vec![1, 3, 1], row_bits: 4, ..layout(prover.program()) };
    let proof = prover.prove(&statement, &layout, SEEDED).unwrap();
    let z_len = (1 << prover.key().commitment().row_bits()) + 512;
    let [first, last] = [(0, ONE), (2, -ONE)].map(|(segment, change)| {
        let mut messages =
            Proof::from_bytes(&proof).unwrap().passages[0].segments[segment].to_vec();
        let blinder = messages.as_chunks_mut().0.iter_mut().nth_back(z_len).unwrap();
        *blinder = field::to_bytes(field::from_bytes(blinder).unwrap() + change);
        messages
    });
    let forged = changed(&proof, |proof| {
        let segments = &mut proof.passages[0].segments;
        (segments[0], segments[2]) = (&first, &last);
    });
    assert_eq!(verdict(&prover, &forged), Err(Rejection::Openings));
}
