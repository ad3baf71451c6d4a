//! The model is given just the ids that a span commits to.

use sworn_program::circuit::{Hint, Recipe, Source};
use sworn_verifier::{Decoding, Rejection, Span, Statement, span, verify_after};

use super::forgery::{Forgery, Target};
use super::liar::Truth;
use crate::Prover;
use crate::tests::every_operation;
use crate::tests::support::{Device, after_prefix, generate, hiding, prefix, prove, request};

/// The vocabulary has 7 ids, so an id has a high vector of 2 entries and a low one of 4.
fn hidden(ids: &[u32]) -> (Prover<Device>, Statement) {
    let mut prover = every_operation::that_can_continue().prover();
    let request = Statement::request(prover.key().commitment().id(), ids.into(), 1);
    let text = prover.generate(hiding(&prover, request, 1), |_| ()).unwrap();
    (prover, text)
}

fn target(forgery: &Forgery, is_it: fn(&Source) -> bool, nth: usize) -> usize {
    let tensors = forgery.circuit(0).tensors.into_iter().enumerate();
    tensors.filter(|(_, tensor)| is_it(&tensor.source)).nth(nth).unwrap().0
}

/// Gives the first row these vectors, and the selector and the embedding that follow from them.
fn with_vectors(forgery: Forgery, high: [i128; 2], low: [i128; 4]) -> Forgery {
    let is_vector =
        |it: &Source| matches!(it, Source::Hint(Hint { recipe: Recipe::OneHot { .. }, .. }));
    let [of_high, of_low] = [0, 1].map(|nth| target(&forgery, is_vector, nth));
    let joined = target(&forgery, |it| matches!(it, Source::Joined(_)), 0);
    let Source::Product(_, table) = forgery.circuit(0).tensors[joined + 1].source else { panic!() };
    let table = forgery.entries(0, table);
    let (selector, width) =
        (Vec::from_iter((0..7).map(|id| high[id / 4] * low[id % 4])), table.len() / 7);
    let entry = |at: usize| (0..7).map(|id| selector[id] * table[id * width + at]).sum();
    let embedding = (0..width).map(entry).collect();
    let edits =
        [(of_high, high.into()), (of_low, low.into()), (joined, selector), (joined + 1, embedding)];
    let edited = edits.into_iter().fold(forgery, |forgery, (wire, row): (_, Vec<_>)| {
        forgery.edit(Target::Tensor { stage: 0, wire }, move |all| {
            all[..row.len()].copy_from_slice(&row)
        })
    });
    edited.with_its_own_last_token()
}

#[test]
fn a_swapped_hidden_token_is_rejected() {
    let (prover, honest) = hidden(&[1, 4, 2]);
    // The embedding alone has the other token.
    let mut forgery = Forgery::new(&prover, &honest);
    forgery.witness_tokens = Some([&[2], &honest.tokens[1..]].concat());
    let mut forgery = forgery.with_its_own_last_token();
    forgery.witness_tokens.as_mut().unwrap()[3] = forgery.statement.tokens[3];
    assert_eq!(forgery.verdict(), Err(Rejection::Relations));

    // All of the witness has it, and only the requester's commitment has not.
    let (_, other) = hidden(&[2, 4, 2]);
    let swapped = Statement { hidden_prompt: honest.hidden_prompt, ..other };
    assert_eq!(Forgery::new(&prover, &swapped).verdict(), Err(Rejection::Openings));
}

#[test]
fn vectors_of_another_id_of_a_mixture_or_of_none_are_rejected() {
    let cases = [
        (1, [1, 0], [0, 1, 0, 0], Ok(())),
        (1, [1, 0], [0, 0, 1, 0], Err(Rejection::Relations)),
        (1, [1, 0], [1, -1, 1, 0], Err(Rejection::Relations)),
        (1, [0, 0], [0, 1, 0, 0], Err(Rejection::Relations)),
    ];
    for (id, high, low, expected) in cases {
        let (prover, text) = hidden(&[id, 4, 2]);
        assert_eq!(with_vectors(Forgery::new(&prover, &text), high, low).verdict(), expected);
    }
}

#[test]
fn a_hidden_id_outside_the_vocabulary_is_rejected() {
    let (prover, mut text) = hidden(&[1, 4, 2]);
    text.hidden_prompt = Some(span::commit(prover.key().commitment(), 0, &[7, 4, 2], &[1]));
    let forgery = Forgery::new(&prover, &text);
    let wire = target(&forgery, |it| matches!(it, Source::Span), 0);
    let forgery = forgery.edit(Target::Tensor { stage: 0, wire }, |ids| ids[0] = 7);
    assert_eq!(with_vectors(forgery, [0, 1], [0, 0, 0, 1]).verdict(), Err(Rejection::Relations));
}

#[test]
fn what_a_span_commits_to_past_its_end_does_not_reach_the_completion() {
    let mut prover = every_operation::that_can_continue().prover();
    let mut text = generate(&mut prover, 2, 2);
    let longer = span::commit(prover.key().commitment(), 0, &[text.prompt(), &[1]].concat(), &[1]);
    text.hidden_prompt = Some(Span { len: 2, ..longer });
    let forgery = Forgery::new(&prover, &text);
    let wire = target(&forgery, |it| matches!(it, Source::Span), 0);
    assert_eq!(forgery.edit(Target::Tensor { stage: 0, wire }, |ids| ids[2] = 1).verdict(), Ok(()));
}

#[test]
fn a_past_with_other_hidden_tokens_is_rejected() {
    let mut prover = every_operation::that_can_continue().prover();
    let [published, secret] = [[1, 2], [5, 6]].map(|ids| prefix(&prover, &ids));
    let file = prove(&mut prover, &secret);
    let (key, earlier) = (prover.key.clone(), prover.key().recall(&file).unwrap());
    let request = after_prefix(&earlier, request(&prover, 2, 1, Decoding::Greedy));
    let honest = prover.generate(request, |_| ()).unwrap();
    let verdict = |text: &Statement, parent: &[u8]| {
        let mut forgery = Forgery::new(&prover, text);
        (forgery.past, forgery.witness_tokens) =
            (earlier.notes_before(2), Some(honest.tokens.clone()));
        let parent = verify_after(key.commitment(), parent, None).unwrap();
        verify_after(key.commitment(), &forgery.proof(&mut Truth), Some(&parent)).map(drop)
    };
    assert_eq!(verdict(&honest, &file), Ok(()));

    // It names the published prefix, or passes the hidden ids off as zeros.
    let zeros = [&[0, 0], &honest.tokens[2..]].concat();
    let as_zeros = Statement { prefix: None, tokens: zeros, ..honest.clone() };
    for text in [&Statement { prefix: published.prefix, ..honest.clone() }, &as_zeros] {
        assert_eq!(verdict(text, &file), Err(Rejection::Statement("the past has another prefix")));
    }
    let (mut twin, parent) = hidden(&[5, 6]);
    let parent = prove(&mut twin, &parent);
    let past =
        Some(sworn_verifier::Past { proof: sworn_verifier::ProofId::of(&parent), tokens: 2 });
    let refused = Rejection::Statement("the past has a hidden prompt");
    assert_eq!(verdict(&Statement { past, ..as_zeros }, &parent), Err(refused));
}
