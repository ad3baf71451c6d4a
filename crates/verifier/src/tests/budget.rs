//! A proof that comes to cost more could come to be refused, so its cost is pinned as its bytes are.

use super::{PROOF, commitment, pairs, proof, tensors};
use crate::channel::Budget;
use crate::verify::verify_within;
use crate::{Commitment, Proof, ProofOf, Provable, Rejection, TensorStatement};

fn left(budget: Budget) -> usize {
    let bits = (0..usize::BITS).rev().map(|bit| 1 << bit);
    bits.filter(|amount| budget.spend(*amount).is_ok()).sum()
}

fn cost<S: Provable>(commitment: &Commitment, proof: ProofOf<S>) -> usize {
    let (budget, file) = (Budget::for_files(commitment, &[]), proof.to_bytes());
    assert!(verify_within(commitment, proof, &file, &budget).is_ok());
    left(Budget::for_files(commitment, &[])) - left(budget)
}

#[test]
fn the_budget_of_a_stored_proof_grows_with_its_bytes_and_the_weights_rows() {
    let budget = Budget::for_files(&commitment(), PROOF);
    assert_eq!(budget.spend(usize::MAX), Err(Rejection::TooMuchWork));
    assert_eq!(left(budget), (1 << 26) + 64 * (PROOF.len() + 32 * 13));
}

#[test]
fn each_stored_proof_costs_what_it_did() {
    let of_tensors = ProofOf::<TensorStatement>::with_header_limit(tensors::PROOF, u64::MAX);
    let costs = [
        cost(&commitment(), proof()),
        cost(&commitment(), Proof::from_bytes(super::SAMPLED).unwrap()),
        cost(&pairs().0, Proof::from_bytes(pairs().1).unwrap()),
        cost(&Commitment::from_bytes(tensors::COMMITMENT).unwrap(), of_tensors.unwrap()),
    ];
    assert_eq!(costs, [464_990, 509_701, 361_888, 345_912]);
}
