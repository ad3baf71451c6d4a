//! Tests that need no prover. Its crate has the forgeries, and writes the fixtures.

mod budget;
mod files;
mod hidden_tokens;
mod hostile_programs;
mod packs;
mod pasts;
mod scores;
mod screen;
mod simulator;
mod statements;
mod tensors;
mod texts;
mod versions;

use crate::{Commitment, Decoding, Past, Proof, Rejection, Statement, verify, verify_after};

static COMMITMENT: &[u8] = include_bytes!("../../fixtures/2/toy.commitment");
static PROOF: &[u8] = include_bytes!("../../fixtures/2/toy.proof");
static SAMPLED: &[u8] = include_bytes!("../../fixtures/2/sampled.proof");
/// These five are under the commitment of the chain. The second continues the first.
static PREFIX: &[u8] = include_bytes!("../../fixtures/2/prefix.proof");
static HIDDEN: &[u8] = include_bytes!("../../fixtures/2/hidden.proof");
static PACK: &[u8] = include_bytes!("../../fixtures/2/two.pack");
static SAMPLED_PACK: &[u8] = include_bytes!("../../fixtures/2/sampled.pack");
static SCORED_PACK: &[u8] = include_bytes!("../../fixtures/2/scored.pack");

static DELTA_PACK: &[u8] = include_bytes!("../../fixtures/2/delta.pack");

fn commitment() -> Commitment {
    Commitment::from_bytes(COMMITMENT).unwrap()
}

fn proof() -> Proof<'static> {
    Proof::from_bytes(PROOF).unwrap()
}

/// A commitment, and a proof whose pairs are cut into pieces.
fn pairs() -> (Commitment, &'static [u8]) {
    let commitment = Commitment::from_bytes(include_bytes!("../../fixtures/2/pairs.commitment"));
    (commitment.unwrap(), include_bytes!("../../fixtures/2/pairs.proof"))
}

/// A commitment, a proof, and one that continues it.
fn chain() -> (Commitment, [&'static [u8]; 2]) {
    let commitment = Commitment::from_bytes(include_bytes!("../../fixtures/2/chain.commitment"));
    let first = include_bytes!("../../fixtures/2/chain-first.proof");
    (commitment.unwrap(), [first, include_bytes!("../../fixtures/2/chain-second.proof")])
}

/// The same for a program with a delta rule.
fn delta_chain() -> (Commitment, [&'static [u8]; 2]) {
    let commitment = Commitment::from_bytes(include_bytes!("../../fixtures/2/delta.commitment"));
    let first = include_bytes!("../../fixtures/2/delta-first.proof");
    (commitment.unwrap(), [first, include_bytes!("../../fixtures/2/delta-second.proof")])
}

#[test]
fn a_stored_pack_of_a_delta_rule_verifies() {
    let pack = crate::verify_pack(&delta_chain().0, DELTA_PACK);
    assert_eq!(pack.unwrap().texts().len(), 2);
}

#[test]
fn a_stored_proof_of_experts_verifies() {
    let commitment = Commitment::from_bytes(include_bytes!("../../fixtures/2/experts.commitment"));
    let proof = include_bytes!("../../fixtures/2/experts.proof");
    assert_eq!(verify(&commitment.unwrap(), proof).unwrap().prompt_len, 4);
}

#[test]
fn a_stored_proof_of_many_projected_quotients_verifies() {
    let commitment = include_bytes!("../../fixtures/2/quotients.commitment");
    let proof = include_bytes!("../../fixtures/2/quotients.proof");
    assert_eq!(verify(&Commitment::from_bytes(commitment).unwrap(), proof).unwrap().prompt_len, 2);
}

#[test]
fn a_stored_chain_verifies_link_by_link() {
    for (commitment, [first, second]) in [chain(), delta_chain()] {
        let first = verify_after(&commitment, first, None).unwrap();
        assert_eq!(verify(&commitment, second), Err(Rejection::MissingPast(first.id())));
        let second = verify_after(&commitment, second, Some(&first)).unwrap();
        assert_eq!(second.statement().past, Some(Past { proof: first.id(), tokens: 5 }));
    }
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
