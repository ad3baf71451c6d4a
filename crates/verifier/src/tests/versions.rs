//! Files of format 1 verify as they did, and only under a commitment of their own version.

use sworn_program::{Graph, Op, Program};

use super::{chain, commitment};
use crate::{
    Commitment, Decoding, Proof, Provable, Rejection, Sampling, Statement, Version, verify,
    verify_tensors,
};

macro_rules! released {
    ($name:literal) => {
        &include_bytes!(concat!("../../fixtures/", $name))[..]
    };
}

fn toy() -> Commitment {
    Commitment::from_bytes(released!("toy.commitment")).unwrap()
}

#[test]
fn each_proof_of_format_1_verifies() {
    assert_eq!(verify(&toy(), released!("toy.proof")).unwrap().prompt(), [3, 1, 3, 4]);
    let sampling = Sampling {
        temperature_millionths: 700_000,
        seed: 1,
        top_k: Some(3),
        top_p_millionths: None,
    };
    assert_eq!(
        verify(&toy(), released!("sampled.proof")).unwrap().decoding,
        Decoding::Sample(sampling)
    );
    let pairs = Commitment::from_bytes(released!("pairs.commitment")).unwrap();
    assert_eq!(verify(&pairs, released!("pairs.proof")).unwrap().prompt_len, 6);
    let tensors = Commitment::from_bytes(released!("tensors.commitment")).unwrap();
    assert_eq!(verify_tensors(&tensors, released!("tensors.proof")).unwrap().public[..2], [1, -2]);
}

#[test]
fn a_statement_of_format_1_keeps_each_field() {
    let (id, toy) = (toy().id(), Proof::from_bytes(released!("toy.proof")).unwrap().header.layout);
    let statement = (id, vec![1_u32, 2], 1_usize, 3_usize, true, None::<()>, Some("nonce"));
    let layout = (toy.segments, toy.row_bits, toy.digit_bits, toy.tile_bits, toy.tree_bits);
    let mut file = released!("toy.proof")[..12].to_vec();
    crate::format::push_section(&mut file, &postcard::to_stdvec(&(statement, layout)).unwrap());
    let read = crate::Header::<Statement>::read(&file, u64::MAX).unwrap().header.statement;
    let (tokens, nonce) = (vec![1, 2], Some("nonce".into()));
    let request = Statement::request(id, vec![1], 3);
    assert_eq!(read, Statement { tokens, ignore_eos: true, nonce, ..request });
}

#[test]
fn a_commitment_of_version_1_has_no_scores_no_hidden_tokens_and_no_packs_that_sample() {
    let greedy = verify(&toy(), released!("toy.proof")).unwrap();
    let span = Some(crate::span::commit(&toy(), 0, greedy.prompt(), &[]));
    for request in [
        Statement { scored_from: Some(4), ..greedy.clone() },
        Statement { hidden_prompt: span.clone(), ..greedy.clone() },
        Statement { prefix: span, ..greedy.clone() },
    ] {
        let refused = "a commitment of version 1 has no scores and no hidden tokens";
        assert_eq!(request.check_request(&toy()), Err(Rejection::Statement(refused)));
    }
    let sampled = verify(&toy(), released!("sampled.proof")).unwrap();
    let can_share = [greedy, sampled].map(|text| crate::Pack::class_of(&toy(), &text).is_some());
    assert_eq!(can_share, [true, false]);
}

#[test]
fn a_proof_is_bound_to_its_format() {
    let again = Proof::from_bytes(released!("toy.proof")).unwrap().to_bytes();
    assert_eq!(verify(&toy(), &again), Err(Rejection::Relations));
}

#[test]
fn a_proof_of_format_1_is_refused_for_a_later_commitment() {
    let mut file = released!("sampled.proof").to_vec();
    file[16..48].copy_from_slice(&commitment().id().0);
    let refused = Rejection::Statement("its format is older than the commitment's");
    assert_eq!(verify(&commitment(), &file), Err(refused));
}

#[test]
fn a_commitment_of_version_1_keeps_its_sampling_rule_and_its_operations() {
    let statement = verify(&toy(), released!("sampled.proof")).unwrap();
    let Decoding::Sample(sampling) = statement.decoding else { panic!("it is sampled") };
    let decoding = Decoding::Sample(Sampling { top_p_millionths: Some(500_000), ..sampling });
    let refused = "a commitment of version 1 cannot sample with a top-p or a constraint";
    assert_eq!(
        Statement { decoding, ..statement }.check(&toy()),
        Err(Rejection::Statement(refused))
    );

    let graph: Graph = chain().0.program().graph().clone();
    assert!(graph.kinds[1].nodes.iter().any(|node| matches!(node.op, Op::Decay { .. })));
    let refusal = Program::load_as(Version::One, graph).unwrap_err();
    assert_eq!(refusal.problem, "is an operation that version 1 lacks");
}
