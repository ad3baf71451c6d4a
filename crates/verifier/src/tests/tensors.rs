//! What the verifier checks in the clear of a tensor program's statement.

use super::{commitment, proof};
use crate::{
    Commitment, FormatError, ProofOf, Provable, Rejection, TensorStatement, verify_tensors,
};

pub static COMMITMENT: &[u8] = include_bytes!("../../fixtures/2/tensors.commitment");
pub static PROOF: &[u8] = include_bytes!("../../fixtures/2/tensors.proof");

/// The fixture has six public inputs of 4 bits, then two outputs.
fn verdict_after(change: impl FnOnce(&mut TensorStatement)) -> Result<Vec<i64>, Rejection> {
    let mut proof = ProofOf::<TensorStatement>::with_header_limit(PROOF, u64::MAX).unwrap();
    change(&mut proof.header.statement);
    let verdict = verify_tensors(&Commitment::from_bytes(COMMITMENT).unwrap(), &proof.to_bytes());
    verdict.map(|statement| statement.public)
}

fn refused<T>(problem: &'static str) -> Result<T, Rejection> {
    Err(Rejection::Statement(problem))
}

#[test]
fn a_stored_proof_of_a_tensor_program_verifies() {
    assert_eq!(verdict_after(|_| ()).unwrap()[..6], [1, -2, 3, 7, 0, -1]);
}

#[test]
fn a_statement_must_fit_its_program() {
    let outside = refused("a public input is outside its range");
    assert_eq!(verdict_after(|statement| statement.public[5] = 8), outside);
    assert_eq!(verdict_after(|statement| statement.public[0] = -9), outside);
    assert_eq!(
        verdict_after(|statement| statement.public[6] = i64::MIN),
        Err(Rejection::Relations)
    );
    assert_eq!(verdict_after(|statement| statement.nonce = None), Err(Rejection::Relations));
    for len in [7, 9] {
        let verdict = verdict_after(|statement| statement.public.resize(len, 0));
        assert_eq!(verdict, refused("it has too few or too many values"));
    }
    let verdict = verdict_after(|statement| statement.model_id.0[0] ^= 1);
    assert!(matches!(verdict, Err(Rejection::OtherModel { .. })));
}

#[test]
fn a_statement_of_one_kind_is_refused_for_a_program_of_the_other() {
    let tensors = TensorStatement { model_id: commitment().id(), public: vec![], nonce: None };
    assert_eq!(tensors.check(&commitment()), refused("the commitment is of a language model"));
    let (of_tensors, mut text) =
        (Commitment::from_bytes(COMMITMENT).unwrap(), proof().header.statement);
    text.model_id = of_tensors.id();
    assert_eq!(text.check(&of_tensors), refused("the commitment is of a tensor program"));
}

#[test]
fn a_header_longer_than_the_program_allows_is_not_decoded() {
    let verdict = verdict_after(|statement| statement.public.resize(5000, 0));
    let Err(Rejection::Format(FormatError::TooLarge { limit, .. })) = verdict else { panic!() };
    assert_eq!(limit, 4096 + 10 * 8);
}
