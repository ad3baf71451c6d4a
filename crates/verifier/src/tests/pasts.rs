//! What the verifier checks in the clear of a proof that continues another.

use super::{HIDDEN, PREFIX, chain, delta_chain};
use crate::plan::{Outline, Passage};
use crate::{Layout, Past, Proof, Rejection, Statement, Verified, verify_after};

/// The verdict on a file whose statement is changed, and made to name this earlier proof.
fn verdict(file: &[u8], earlier: &Verified, change: fn(&mut Statement)) -> Option<Rejection> {
    let mut proof = Proof::from_bytes(file).unwrap();
    let statement = &mut proof.header.statement;
    statement.past = statement.past.map(|past| Past { proof: earlier.id(), ..past });
    change(statement);
    verify_after(&chain().0, &proof.to_bytes(), Some(earlier)).err()
}

fn with_past(statement: &mut Statement, tokens: usize) {
    statement.past = statement.past.map(|past| Past { tokens, ..past });
}

#[test]
fn a_past_is_a_proved_start_of_the_same_text_under_the_same_model() {
    let (commitment, [first, second]) = chain();
    let first = verify_after(&commitment, first, None).unwrap();
    let prefix = verify_after(&commitment, PREFIX, None).unwrap();
    let hidden = verify_after(&commitment, HIDDEN, Some(&prefix)).unwrap();
    let foreign = verify_after(&delta_chain().0, delta_chain().1[0], None).unwrap();
    let other_text = "the past is not the earlier proof's text";
    let refused = [
        (verdict(second, &foreign, |_| ()), "the past is another model's"),
        (verdict(second, &first, |it| it.tokens[4] ^= 1), other_text),
        (verdict(second, &first, |it| with_past(it, 99)), other_text),
        (verdict(second, &first, |it| with_past(it, 0)), "the past is empty or fills the prompt"),
        (verdict(second, &first, |it| it.prompt_len = 5), "the past is empty or fills the prompt"),
        (verdict(HIDDEN, &prefix, |it| it.prefix = None), "the past has another prefix"),
        (verdict(HIDDEN, &hidden, |_| ()), "the past has a hidden prompt"),
    ];
    for (number, (verdict, problem)) in refused.into_iter().enumerate() {
        assert_eq!(verdict, Some(Rejection::Statement(problem)), "{number}");
    }
}

#[test]
fn a_past_cannot_take_in_the_earlier_texts_last_token() {
    let (commitment, [first, second]) = chain();
    let first = verify_after(&commitment, first, None).unwrap();
    let mut proof = Proof::from_bytes(second).unwrap();
    let (statement, whole) = (&mut proof.header.statement, &first.statement().tokens);
    (statement.tokens, statement.max_new_tokens) = ([&whole[..], &[1, 1]].concat(), 1);
    statement.prompt_len = whole.len() + 1;
    with_past(statement, whole.len());
    let refused = Rejection::Statement("the earlier proof does not cover the past");
    assert_eq!(verify_after(&commitment, &proof.to_bytes(), Some(&first)).err(), Some(refused));
}

#[test]
fn a_passage_of_which_nothing_is_kept_is_no_part_of_a_past() {
    let passages = [0, 2].map(|start| Passage { start, len: 2, kept: 2, row_bits: 4 });
    assert_eq!(Passage::before(&passages, 2), passages[..1]);
}

#[test]
fn a_text_has_at_most_1024_passages() {
    let commitment = super::hostile_programs::plain_commitment();
    let refusal = |cuts: usize| {
        let past = Some(Past { proof: crate::ProofId::of(&[]), tokens: 1 });
        let request = Statement::request(commitment.id(), vec![0; 2000], 1);
        let text = Statement { tokens: vec![0; 2001], past, ..request };
        let plain = Layout::plain(vec![3], [8; 4]);
        let layout = Layout { exports: true, cuts: (2..).take(cuts).collect(), ..plain };
        let past = [Passage { start: 0, len: 1, kept: 1, row_bits: 8 }];
        Outline::new(&commitment, &text, &layout, &past).err()
    };
    let refused = Rejection::Layout("the text has over 1024 passages");
    assert_eq!([refusal(1022), refusal(1023)], [None, Some(refused)]);
}
