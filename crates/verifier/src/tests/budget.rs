//! A proof that comes to cost more could come to be refused, so its cost is pinned as its bytes are.

use super::{
    DELTA_PACK, HIDDEN, PROOF, SAMPLED, SAMPLED_PACK, SCORED_PACK, chain, commitment, delta_chain,
    pairs, tensors, texts,
};
use crate::plan::{Outline, Passage};
use crate::{
    Commitment, Header, Layout, Listing, Pack, Provable, Rejection, Statement, TensorStatement,
    budget,
};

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
    assert_eq!(costs, [508_470, 878_672, 563_664, 815_247, 615_721, 380_296]);

    let (recurrent, [first, second]) = delta_chain();
    let past =
        [(0, 4, 4), (4, 3, 1)].map(|(start, len, kept)| Passage { start, len, kept, row_bits: 7 });
    let costs = [(first, &[][..]), (second, &past)]
        .map(|(file, past)| cost::<Statement>(&recurrent, file, past));
    assert_eq!(costs, [975_625, 615_067]);
}

#[test]
fn constraints_hidden_tokens_and_packs_cost_what_they_did() {
    let prefix = [Passage { start: 0, len: 3, kept: 3, row_bits: 11 }];
    let costs = [
        cost::<Statement>(&texts::spelt(), texts::GREEDY, &[]),
        cost::<Statement>(&texts::spelt(), texts::SAMPLED, &[]),
        cost::<Statement>(&chain().0, HIDDEN, &prefix),
        cost::<Pack>(&chain().0, SAMPLED_PACK, &[]),
        cost::<Pack>(&chain().0, SCORED_PACK, &[]),
        cost::<Pack>(&delta_chain().0, DELTA_PACK, &[]),
    ];
    assert_eq!(costs, [485_968, 794_746, 1_608_072, 828_862, 552_801, 532_103]);
}

/// The edges of their texts can cut each tile.
#[test]
fn the_pairs_of_a_long_pack_cost_what_they_did() {
    let commitment = super::hostile_programs::windowed_commitment();
    let request = Statement::request(commitment.id(), vec![0; 200], 1);
    let texts = vec![Statement { tokens: vec![0; 201], ..request }; 2];
    let pack = Pack::new(Listing { list: [0; 32], count: 2, places: vec![0, 1] }, texts);
    let layout = Layout::plain(vec![3], [8, 8, 8, 30]);
    let outline = Outline::new(&commitment, &pack, &layout, &[]).unwrap();
    assert_eq!(budget::cost(&outline, u64::MAX), Ok(233_200));
}

/// Tiles of each size and form cut a window's edges in ways of their own.
#[test]
fn a_long_window_costs_what_it_did() {
    let commitment = super::hostile_programs::windowed_commitment();
    let costs = [(1, 3), (1, 8), (1, 11), (700, 3), (700, 9), (990, 9)].map(|(cut, row_bits)| {
        let request = Statement::request(commitment.id(), vec![0; 1000], 1);
        let text = Statement { tokens: vec![0; 1001], ..request };
        let plain = Layout::plain(vec![3], [row_bits, 8, 8, 30]);
        let layout = Layout { exports: true, cuts: vec![cut], ..plain };
        budget::cost(&Outline::new(&commitment, &text, &layout, &[]).unwrap(), u64::MAX).unwrap()
    });
    assert_eq!(costs, [768_847, 263_359, 271_999, 791_112, 290_312, 282_760]);
}
