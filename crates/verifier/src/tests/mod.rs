//! Tests that need no prover. Its crate has the forgeries, and writes the fixtures.

mod budget;
mod files;
mod hostile_programs;
mod screen;
mod simulator;
mod statements;
mod tensors;

use crate::{Commitment, Decoding, Proof, Rejection, Statement, verify};

static COMMITMENT: &[u8] = include_bytes!("../../fixtures/toy.commitment");
static PROOF: &[u8] = include_bytes!("../../fixtures/toy.proof");
static SAMPLED: &[u8] = include_bytes!("../../fixtures/sampled.proof");

fn commitment() -> Commitment {
    Commitment::from_bytes(COMMITMENT).unwrap()
}

fn proof() -> Proof<'static> {
    Proof::from_bytes(PROOF).unwrap()
}

/// A commitment, and a proof whose pairs are cut into pieces.
fn pairs() -> (Commitment, &'static [u8]) {
    let commitment = Commitment::from_bytes(include_bytes!("../../fixtures/pairs.commitment"));
    (commitment.unwrap(), include_bytes!("../../fixtures/pairs.proof"))
}

fn verdict_after(change: impl FnOnce(&mut Proof)) -> Result<Statement, Rejection> {
    let mut proof = proof();
    change(&mut proof);
    verify(&commitment(), &proof.to_bytes())
}

#[test]
fn a_stored_proof_verifies() {
    let statement = verify(&commitment(), PROOF).unwrap();
    assert_eq!((statement.prompt(), statement.completion().len()), (&[3, 1, 3, 4][..], 3));
    assert_eq!(statement.model_id.to_string(), blake3::hash(COMMITMENT).to_hex().as_str());
}

#[test]
fn a_stored_proof_of_a_sampled_text_verifies() {
    let statement = verify(&commitment(), SAMPLED).unwrap();
    assert!(matches!(statement.decoding, Decoding::Sample(sampling) if sampling.top_k == Some(3)));
}
