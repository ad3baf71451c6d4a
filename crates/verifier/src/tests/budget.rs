//! A proof that comes to cost more could come to be refused, so its cost is pinned as its bytes are.

use super::{PROOF, SAMPLED, chain, commitment, delta_chain, pairs, tensors};
use crate::plan::{Outline, Passage};
use crate::{Commitment, Header, Provable, Rejection, Statement, TensorStatement, budget};

fn cost<S: Provable>(commitment: &Commitment, file: &[u8], past: &[Passage]) -> u64 {
    let Header { statement, layout, .. } = Header::<S>::read(file, u64::MAX).unwrap().header;
    let outline = Outline::new(commitment, &statement, &layout, past).unwrap();
    assert!(budget::least_allowance(&outline) < budget::allowance(commitment, file.len() as u64));
    let cost = budget::cost(&outline, u64::MAX).unwrap();
    assert_eq!(budget::cost(&outline, cost - 1), Err(Rejection::TooMuchWork));
    cost
}

#[test]
fn the_allowance_grows_with_the_proofs_bytes_and_the_weights_rows() {
    assert_eq!(budget::allowance(&commitment(), 1000), (1 << 26) + 64 * (1000 + 32 * 13));
}

#[test]
fn each_stored_proof_costs_what_it_did() {
    let (chained, [first, second]) = chain();
    let past =
        [(0, 2, 2), (2, 5, 3)].map(|(start, len, kept)| Passage { start, len, kept, row_bits: 4 });
    let costs = [
        cost::<Statement>(&commitment(), PROOF, &[]),
        cost::<Statement>(&commitment(), SAMPLED, &[]),
        cost::<Statement>(&pairs().0, pairs().1, &[]),
        cost::<Statement>(&chained, first, &[]),
        cost::<Statement>(&chained, second, &past),
        cost::<TensorStatement>(
            &Commitment::from_bytes(tensors::COMMITMENT).unwrap(),
            tensors::PROOF,
            &[],
        ),
    ];
    assert_eq!(costs, [508_470, 878_672, 563_664, 815_247, 620_809, 380_296]);

    let (recurrent, [first, second]) = delta_chain();
    let past =
        [(0, 4, 4), (4, 3, 1)].map(|(start, len, kept)| Passage { start, len, kept, row_bits: 7 });
    let costs = [(first, &[][..]), (second, &past)]
        .map(|(file, past)| cost::<Statement>(&recurrent, file, past));
    assert_eq!(costs, [975_625, 615_067]);
}
