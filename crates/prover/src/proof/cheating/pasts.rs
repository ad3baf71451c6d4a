//! A proof can build only on what the proof that it names has proved, of the same text.

use sworn_program::circuit::Source;
use sworn_verifier::{Layout, Past, Proof, Rejection, Statement, Verified, verify_after};

use super::forgery::{Forgery, Target};
use super::liar::Truth;
use crate::tests::every_operation;
use crate::tests::support::{Device, SEEDED, generate, layout, verdict};
use crate::{Earlier, Prover, Randomness};

struct Parent {
    earlier: Earlier,
    verified: Verified,
}

fn parent(prover: &mut Prover<Device>, text: &Statement, randomness: Randomness) -> Parent {
    let file = prover.prove(text, &layout(prover.program()), randomness).unwrap();
    let verified = verify_after(prover.key().commitment(), &file, None).unwrap();
    Parent { earlier: prover.key().recall(&file).unwrap(), verified }
}

/// A parent of seven tokens, and an answer that keeps four of them.
fn family() -> (Prover<Device>, Parent, Statement) {
    let mut prover = every_operation::that_can_continue().prover();
    let first = generate(&mut prover, 5, 2);
    let parent = parent(&mut prover, &first, SEEDED);
    let prompt = [&first.tokens[..4], &[(first.tokens[4] + 1) % 7, 2, 5, 1]].concat();
    let request = Statement {
        past: parent.earlier.past_of(&prompt),
        ..Statement::request(first.model_id, prompt, 1)
    };
    let child = prover.generate(request, |_| ()).unwrap();
    (prover, parent, child)
}

fn forgery<'a>(prover: &'a Prover<Device>, parent: &Parent, child: &Statement) -> Forgery<'a> {
    let mut forgery = Forgery::new(prover, child);
    forgery.past = parent.earlier.notes_before(child.past_len());
    forgery
}

fn verdict_after(prover: &Prover<Device>, parent: &Parent, file: &[u8]) -> Result<(), Rejection> {
    verify_after(prover.key().commitment(), file, Some(&parent.verified)).map(drop)
}

#[test]
fn a_changed_key_of_the_past_or_of_an_earlier_passage_is_rejected() {
    let (prover, parent, child) = family();
    let in_passages = || {
        let layout = Layout { cuts: vec![5], ..layout(prover.program()) };
        forgery(&prover, &parent, &child).with_layout(layout)
    };
    assert_eq!(verdict_after(&prover, &parent, &in_passages().proof(&mut Truth)), Ok(()));
    let circuit = in_passages().circuit(2);
    let wire =
        circuit.tensors.iter().position(|x| matches!(x.source, Source::Earlier { .. })).unwrap();
    // Positions 3, 4 and 5 are the past's, the first passage's and the last one's own.
    for position in 3..6 {
        let edited =
            in_passages().edit(Target::Tensor { stage: 2, wire }, |keys| keys[5 * position] += 1);
        let file = edited.with_its_own_last_token().proof(&mut Truth);
        assert_eq!(verdict_after(&prover, &parent, &file), Err(Rejection::Relations), "{position}");
    }
}

/// Its exports are those of the parent's own token there, and the proof is true in all else.
#[test]
fn a_past_that_reaches_where_the_texts_differ_is_rejected() {
    let (prover, parent, mut child) = family();
    child.past = child.past.map(|past| Past { tokens: 5, ..past });
    let mut forgery = forgery(&prover, &parent, &child);
    let as_the_parent = [&parent.verified.statement().tokens[..5], &child.tokens[5..]].concat();
    forgery.witness_tokens = Some(as_the_parent);
    let mut forgery = forgery.with_its_own_last_token();
    forgery.witness_tokens.as_mut().unwrap()[8] = forgery.statement.tokens[8];
    let refused = Rejection::Statement("the past is not the earlier proof's text");
    assert_eq!(verdict_after(&prover, &parent, &forgery.proof(&mut Truth)), Err(refused));
}

#[test]
fn a_past_one_row_too_long_or_that_fills_the_prompt_is_rejected() {
    let (mut prover, parent, _) = family();
    let prompt = [&parent.verified.statement().tokens[..], &[1, 2]].concat();
    let request = Statement::request(prover.key().commitment().id(), prompt.clone(), 1);
    let child = prover
        .generate(Statement { past: parent.earlier.past_of(&prompt), ..request }, |_| ())
        .unwrap();
    let file = forgery(&prover, &parent, &child).proof(&mut Truth);
    let cases = [
        (6, Ok(())),
        (7, Err("the earlier proof does not cover the past")),
        (8, Err("the past is not the earlier proof's text")),
        (0, Err("the past is empty or fills the prompt")),
    ];
    for (tokens, expected) in cases {
        let mut proof = Proof::from_bytes(&file).unwrap();
        proof.header.statement.past = child.past.map(|past| Past { tokens, ..past });
        assert_eq!(
            verdict_after(&prover, &parent, &proof.to_bytes()),
            expected.map_err(Rejection::Statement)
        );
    }
    // No row of the proof would then give the logits of the first tokens of its completion.
    let mut proof = Proof::from_bytes(&file).unwrap();
    (proof.header.statement.prompt_len, proof.header.statement.max_new_tokens) = (6, 4);
    let refused = Rejection::Statement("the past is empty or fills the prompt");
    assert_eq!(verdict_after(&prover, &parent, &proof.to_bytes()), Err(refused));
}

#[test]
fn another_parent_is_rejected_even_with_the_same_text() {
    let (mut prover, first, mut child) = family();
    let twin = parent(&mut prover, first.verified.statement(), Randomness::System);
    let file = forgery(&prover, &first, &child).proof(&mut Truth);
    assert_eq!(
        verdict_after(&prover, &twin, &file),
        Err(Rejection::MissingPast(first.verified.id()))
    );

    child.past = twin.earlier.past_of(child.prompt());
    let file = forgery(&prover, &first, &child).proof(&mut Truth);
    assert_eq!(verdict_after(&prover, &twin, &file), Err(Rejection::Openings));
}

#[test]
fn a_parent_under_another_commitment_is_rejected() {
    let (prover, _, mut child) = family();
    let mut model = every_operation::that_can_continue();
    model.end_tokens = vec![99];
    let mut other = model.prover();
    let text = generate(&mut other, 5, 2);
    let stranger = parent(&mut other, &text, SEEDED);
    child.past = stranger.earlier.past_of(child.prompt());
    let file = forgery(&prover, &stranger, &child).proof(&mut Truth);
    assert_eq!(
        verdict_after(&prover, &stranger, &file),
        Err(Rejection::Statement("the past is another model's"))
    );
}

#[test]
fn a_passage_cannot_be_passed_off_as_a_whole_left_out_or_moved() {
    let mut prover = every_operation::that_can_continue().prover();
    let text = generate(&mut prover, 1, 9);
    let layout = Layout { cuts: vec![3, 6], ..layout(prover.program()) };
    let file = prover.prove(&text, &layout, SEEDED).unwrap();
    let changed = |change: fn(&mut Proof)| {
        let mut proof = Proof::from_bytes(&file).unwrap();
        change(&mut proof);
        verdict(&prover, &proof.to_bytes()).map(drop)
    };
    assert_eq!(changed(|_| ()), Ok(()));
    let first_alone = |proof: &mut Proof| {
        proof.passages.truncate(1);
        proof.header.layout.cuts.clear();
        proof.header.statement.tokens.truncate(4);
        proof.header.statement.max_new_tokens = 3;
    };
    assert_eq!(changed(first_alone), Err(Rejection::Relations));
    assert!(changed(|proof| drop(proof.passages.pop())).is_err());
    assert!(changed(|proof| proof.passages.swap(1, 2)).is_err());

    // Each reply is decoded in some passage, at the edges too.
    for at in 1..10 {
        let mut tokens = text.tokens[..=at].to_vec();
        tokens[at] = (tokens[at] + 1) % 7;
        let other = prover.generate(Statement { tokens, ..text.clone() }, |_| ()).unwrap();
        assert_eq!(
            Forgery::new(&prover, &other).with_layout(layout.clone()).verdict(),
            Err(Rejection::Relations)
        );
    }
}
