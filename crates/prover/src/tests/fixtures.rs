//! The verifier's fixtures of format 2 are seeded proofs. That format is released, so the stored ones
//! must go on verifying. `SWORN_WRITE_FIXTURES=1` writes them, for a new one or after a change in how
//! the prover draws its secrets. Those of format 1 never change.

use std::path::Path;

use sworn_backend::plain::Plain;
use sworn_operators::{Builder, Softmax};
use sworn_verifier::{Decoding, Layout, Sampling, Statement, TensorStatement};

use super::every_operation;
use super::support::{
    Model, SEEDED, after_prefix, constraint, generate, hiding, pack, prefix, request, sampling,
    to_score, wide_layout,
};
use crate::{Blinding, Prover};

fn assert_stored(name: &str, bytes: &[u8]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../verifier/fixtures/2").join(name);
    if std::env::var_os("SWORN_WRITE_FIXTURES").is_some() {
        std::fs::write(&path, bytes).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == bytes, "{name} has changed");
}

fn layout(segments: &[usize]) -> Layout {
    Layout::plain(segments.into(), [4, 8, 3, 11])
}

#[test]
fn a_models_files_are_the_stored_ones() {
    let mut model = every_operation::model();
    model.end_tokens = vec![0];
    let mut prover = model.prover();
    assert_stored("toy.key", &model.key_file(Blinding::Hiding(SEEDED)));
    assert_stored("toy.commitment", prover.key().commitment_bytes());

    let greedy = generate(&mut prover, 4, 3);
    assert_stored("toy.proof", &prover.prove(&greedy, &layout(&[4, 1]), SEEDED).unwrap());
    let sampling = Sampling { top_k: Some(3), top_p_millionths: Some(900_000), ..sampling(0.7, 1) };
    let request = request(&prover, 2, 3, Decoding::Sample(sampling));
    let sampled = prover.generate(request, |_| ()).unwrap();
    // With its blocks of pads, the inner product folds to exactly the longest that is sent.
    let layout = Layout { row_bits: 10, ..layout(&[5]) };
    assert_stored("sampled.proof", &prover.prove(&sampled, &layout, SEEDED).unwrap());
}

#[test]
fn the_files_of_constrained_texts_are_the_stored_ones() {
    let mut prover = Model { end_tokens: vec![0], ..every_operation::model() }.prover();
    let sampled = Decoding::Sample(Sampling { top_k: Some(3), ..sampling(50.0, 2) });
    for (name, decoding) in [("constrained", Decoding::Greedy), ("constrained-sampled", sampled)] {
        let (constraint, stop_strings) = (Some(constraint()), vec!["abab".into()]);
        let request = Statement { constraint, stop_strings, ..request(&prover, 2, 5, decoding) };
        let text = prover.generate(request, |_| ()).unwrap();
        let layout = Layout { row_bits: 8, ..layout(&[5]) };
        assert_stored(&format!("{name}.proof"), &prover.prove(&text, &layout, SEEDED).unwrap());
    }
}

/// Two texts with a top-p, a seed each and scores; and alone, a given text after a hidden prompt.
#[test]
fn the_files_of_packs_with_scores_are_the_stored_ones() {
    let mut prover = every_operation::that_can_continue().prover();
    let layout = Layout { exports: false, ..wide_layout(prover.program()) };
    let sampled = [(3, 1), (2, 2)].map(|(len, seed)| {
        let sampling = Sampling { top_p_millionths: Some(900_000), ..sampling(0.05, seed) };
        Statement { scored_from: Some(len), ..request(&prover, len, 2, Decoding::Sample(sampling)) }
    });
    let given = hiding(&prover, to_score(&prover, vec![4, 2, 6, 1], 2), 1);
    for (name, requests) in [("sampled.pack", &sampled[..]), ("scored.pack", &[given])] {
        let texts = requests.iter().map(|it| prover.generate(it.clone(), |_| ()).unwrap());
        let pack = pack(texts.collect());
        assert_stored(name, &prover.prove_with(&pack, &[], &layout, SEEDED).unwrap());
    }
}

#[test]
fn the_files_of_many_projected_quotients_are_the_stored_ones() {
    let mut prover = every_operation::with_many_quotients().prover();
    assert_stored("quotients.commitment", prover.key().commitment_bytes());
    let statement = generate(&mut prover, 2, 1);
    let layout = Layout { least_projected: Some(1), row_bits: 9, tree_bits: 20, ..layout(&[5]) };
    assert_stored("quotients.proof", &prover.prove(&statement, &layout, SEEDED).unwrap());
}

/// Both proofs sample with no top-k. The second drops two tokens of the first.
#[test]
fn the_files_of_a_chain_are_the_stored_ones() {
    let mut prover = every_operation::that_can_continue().prover();
    assert_stored("chain.commitment", prover.key().commitment_bytes());
    let request = request(&prover, 4, 4, Decoding::Sample(sampling(0.05, 1)));
    let first = prover.generate(request.clone(), |_| ()).unwrap();
    let exporting = Layout { exports: true, cuts: vec![2], ..layout(&[4, 1]) };
    let file = prover.prove(&first, &exporting, SEEDED).unwrap();
    assert_stored("chain-first.proof", &file);

    let earlier = prover.key().recall(&file).unwrap();
    let tokens = [&first.tokens[..5], &[(first.tokens[5] + 1) % 7, 2, 6]].concat();
    let request = Statement { past: earlier.past_of(&tokens), prompt_len: 8, tokens, ..request };
    let second = prover.generate(request, |_| ()).unwrap();
    let thrifty = Layout {
        exports: true,
        short_decays: true,
        least_projected: Some(5),
        row_bits: 7,
        ..layout(&[5])
    };
    assert_stored(
        "chain-second.proof",
        &prover.prove_after(&second, Some(&earlier), &thrifty, SEEDED).unwrap(),
    );
}

/// The second proof's past ends within a chunk and drops two rows, and its states are projected.
#[test]
fn the_files_of_a_delta_rule_are_the_stored_ones() {
    let mut prover = every_operation::with_a_delta_rule().prover();
    assert_stored("delta.commitment", prover.key().commitment_bytes());
    let first = generate(&mut prover, 5, 3);
    let exporting = Layout { exports: true, cuts: vec![4], row_bits: 7, ..layout(&[5]) };
    let file = prover.prove(&first, &exporting, SEEDED).unwrap();
    assert_stored("delta-first.proof", &file);

    let earlier = prover.key().recall(&file).unwrap();
    let tokens = [&first.tokens[..5], &[(first.tokens[5] + 1) % 7, 2, 6]].concat();
    let request = Statement {
        past: earlier.past_of(&tokens),
        ..Statement::request(first.model_id, tokens, 3)
    };
    let second = prover.generate(request, |_| ()).unwrap();
    let projecting = Layout { least_projected: Some(5), cuts: vec![], row_bits: 9, ..exporting };
    let file = prover.prove_after(&second, Some(&earlier), &projecting, SEEDED).unwrap();
    assert_stored("delta-second.proof", &file);

    let pack = pack(vec![generate(&mut prover, 4, 2), generate(&mut prover, 1, 4)]);
    let layout = Layout { row_bits: 7, ..layout(&[5]) };
    assert_stored("delta.pack", &prover.prove_with(&pack, &[], &layout, SEEDED).unwrap());
}

/// A prefix; after it a hidden prompt whose sampled answer has scores and a passage for each token;
/// and a pack.
#[test]
fn the_files_of_hidden_tokens_and_of_a_pack_are_the_stored_ones_on_the_plain_back_end_too() {
    let model = every_operation::that_can_continue();
    let (mut prover, layout) = (model.prover(), wide_layout(&model.program));
    let mut plain = Prover::load(Plain::default(), model.key(Blinding::Hiding(SEEDED))).unwrap();
    let prefix = prefix(&prover, &[5, 2, 6]);
    let file = prover.prove(&prefix, &layout, SEEDED).unwrap();
    assert_stored("prefix.proof", &file);
    assert!(plain.prove(&prefix, &layout, SEEDED).unwrap() == file);

    let earlier = prover.key().recall(&file).unwrap();
    let sampled = request(&prover, 2, 2, Decoding::Sample(sampling(0.7, 1)));
    let scored = after_prefix(&earlier, Statement { scored_from: Some(2), ..sampled });
    let text = prover.generate(hiding(&prover, scored, 1), |_| ()).unwrap();
    assert_eq!(plain.score(text.clone()).unwrap(), text);
    let cut = Layout { cuts: vec![5], ..layout.clone() };
    assert_stored(
        "hidden.proof",
        &prover.prove_after(&text, Some(&earlier), &cut, SEEDED).unwrap(),
    );

    let pack = pack(vec![generate(&mut prover, 4, 2), generate(&mut prover, 1, 3)]);
    let layout = Layout { exports: false, ..layout };
    let file = prover.prove_with(&pack, &[], &layout, SEEDED).unwrap();
    assert_stored("two.pack", &file);
    assert!(plain.prove_with(&pack, &[], &layout, SEEDED).unwrap() == file);
}

#[test]
fn the_files_of_pairs_in_pieces_are_the_stored_ones() {
    let mut prover = every_operation::with_pairs_for_each_channel().prover();
    assert_stored("pairs.commitment", prover.key().commitment_bytes());
    let statement = generate(&mut prover, 6, 2);
    let layout = Layout { row_bits: 5, tree_bits: 8, ..layout(&[5]) };
    assert_stored("pairs.proof", &prover.prove(&statement, &layout, SEEDED).unwrap());
}

#[test]
fn the_files_of_experts_are_the_stored_ones_on_the_plain_back_end_too() {
    let model = every_operation::with_experts();
    let (mut prover, layout) = (model.prover(), layout(&[5]));
    assert_stored("experts.commitment", prover.key().commitment_bytes());
    let statement = generate(&mut prover, 4, 2);
    let proof = prover.prove(&statement, &layout, SEEDED).unwrap();
    assert_stored("experts.proof", &proof);
    let mut plain = Prover::load(Plain::default(), model.key(Blinding::Hiding(SEEDED))).unwrap();
    assert!(plain.prove(&statement, &layout, SEEDED).unwrap() == proof);
}

#[test]
fn a_tensor_programs_files_are_the_stored_ones_on_the_plain_back_end_too() {
    let mut builder = Builder::new();
    let q = builder.public_input("q", &[2, 3], 4).unwrap();
    let k = builder.private_input("k", &[3, 3], 4).unwrap();
    let v = builder.weight("v", &[3, 1], 6).unwrap();
    let y = builder.causal_attention([q, k, v], &Softmax::new(4.0)).unwrap();
    builder.output("y", y).unwrap();
    let program = builder.finish().unwrap().loaded().clone();
    let model = Model::new(program, |_, _, _| sworn_backend::Weight::wide(vec![-30, 7, 31]));

    let mut prover = model.prover();
    let (model_id, public) = (prover.key().commitment().id(), vec![1, -2, 3, 7, 0, -1, 0, 0]);
    let mut statement = TensorStatement { model_id, public, nonce: Some("nonce".into()) };
    let (private, layout) =
        ([1, 0, 2, -1, 1, 3, 1, -8, 1], Layout { row_bits: 13, ..layout(&[1]) });
    prover.write_outputs(&mut statement, &private).unwrap();
    assert_stored("tensors.commitment", prover.key().commitment_bytes());
    let proof = prover.prove_with(&statement, &private, &layout, SEEDED).unwrap();
    assert_stored("tensors.proof", &proof);
    let mut plain = Prover::load(Plain::default(), model.key(Blinding::Hiding(SEEDED))).unwrap();
    assert!(plain.prove_with(&statement, &private, &layout, SEEDED).unwrap() == proof);
}
