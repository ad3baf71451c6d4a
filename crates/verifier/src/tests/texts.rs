//! What the verifier checks of a completion's bytes: its stop strings and its constraint.

use std::sync::Arc;

use super::commitment;
use crate::{
    Commitment, Constraint, Description, Proof, Provable, Rejection, Spelling, State, Statement,
    Stop, verify,
};

pub static GREEDY: &[u8] = include_bytes!("../../fixtures/2/constrained.proof");
pub static SAMPLED: &[u8] = include_bytes!("../../fixtures/2/constrained-sampled.proof");

struct Words([Vec<u8>; 7]);

impl Spelling for Words {
    fn bytes(&self, id: u32) -> &[u8] {
        &self.0[id as usize]
    }
}

fn spelt_as(commitment: Commitment, words: [&str; 7]) -> Commitment {
    commitment.spell_with(Arc::new(Words(words.map(Vec::from))));
    commitment
}

/// As the prover of the fixtures spells. Id 0 ends a text.
pub fn spelt() -> Commitment {
    spelt_as(commitment(), ["", "b", "cc", "a", "bb", "c", "aa"])
}

/// After a prompt of `b`.
fn text(completion: &[u32], limit: usize, stops: &[&str]) -> Statement {
    Statement {
        tokens: [&[1], completion].concat(),
        stop_strings: stops.iter().copied().map(String::from).collect(),
        ..Statement::request(commitment().id(), vec![1], limit)
    }
}

/// The fixtures' takes texts of `a` and `b` with no `bbb`, which may end after an `a`.
fn constrained(text: Statement, change: fn(&mut Vec<u8>, &mut Vec<State>)) -> Statement {
    let stored = Proof::from_bytes(GREEDY).unwrap().header.statement.constraint.unwrap();
    let (mut classes, mut states) = (stored.classes().to_vec(), stored.states().to_vec());
    change(&mut classes, &mut states);
    Statement { constraint: Some(Constraint::new(classes, states)), ..text }
}

#[test]
fn stored_proofs_of_constrained_texts_verify_under_their_own_spelling_alone() {
    let needs = Rejection::Statement("a stop string or a constraint needs a tokenizer");
    for file in [GREEDY, SAMPLED] {
        assert!(verify(&spelt(), file).unwrap().constraint.is_some());
        assert_eq!(verify(&commitment(), file).as_ref(), Err(&needs));
        let other = spelt_as(commitment(), ["", "b", "aa", "a", "bb", "c", "aa"]);
        assert_eq!(verify(&other, file), Err(Rejection::Relations));
    }
    for request in [text(&[], 1, &["a"]), constrained(text(&[], 1, &[]), |_, _| ())] {
        assert_eq!(request.check_request(&commitment()).as_ref(), Err(&needs));
    }
}

#[test]
fn a_completion_ends_just_where_a_stop_string_is_completed() {
    let check = |completion, stop| text(completion, 5, &["never", stop]).check(&spelt());
    assert_eq!(check(&[3, 1, 2], "abc"), Ok(()));
    assert_eq!(text(&[3, 1], 2, &["ab"]).stop(&spelt()), Some(Stop::StopString));
    let [short, long] = ["the completion is cut short", "the completion runs past a stop string"]
        .map(|problem| Err(Rejection::Statement(problem)));
    assert_eq!([check(&[3], "ba"), check(&[3, 1, 2], "ab")], [short, long]);
}

#[test]
fn the_longest_stop_string_is_found_across_long_tokens() {
    let (a, b) = ("a".repeat(1022), "b".repeat(2000));
    let commitment = spelt_as(commitment(), ["", &a, &b, "c", "", "", ""]);
    let stop = |completion, stop: &str| text(completion, 9, &[stop]).stop(&commitment);
    assert_eq!(stop(&[2, 2, 4, 1, 4, 3], &format!("b{a}c")), Some(Stop::StopString));
    assert_eq!(stop(&[3, 2], "cb"), Some(Stop::StopString));
}

#[test]
fn a_completion_with_stop_strings_has_at_most_16_mib_before_its_last_token() {
    let half = "a".repeat(8 << 20);
    let commitment = spelt_as(commitment(), ["", &half, "a", "", "", "", ""]);
    let check = |completion| text(completion, 9, &["b"]).check(&commitment);
    assert_eq!(check(&[1, 1, 0]), Ok(()));
    let refused = Rejection::Statement("the completion's text is longer than 16 MiB");
    assert_eq!(check(&[1, 1, 2, 0]), Err(refused));
}

#[test]
fn a_completion_keeps_to_its_constraint() {
    let check = |completion| constrained(text(completion, 3, &[]), |_, _| ()).check(&spelt());
    assert_eq!([check(&[4, 3, 0]), check(&[3, 1, 1])], [Ok(()), Ok(())]);
    for completion in [&[3, 5, 3][..], &[3, 4, 1], &[3, 1, 0], &[0]] {
        let refused = Rejection::Statement("the completion breaks its constraint");
        assert_eq!(check(completion), Err(refused), "{completion:?}");
    }
}

#[test]
fn stop_strings_and_constraints_have_bounds() {
    let longest = "a".repeat(1024);
    assert_eq!(text(&[], 1, &[&longest[..]; 16]).check_request(&spelt()), Ok(()));
    let automaton = |change| constrained(text(&[], 1, &[]), change);
    let length = "a stop string is empty or longer than 1024 bytes";
    let (broken, endless) = ("the constraint is no automaton", "a constraint needs an end token");
    let cases = [
        (text(&[], 1, &["a"; 17]), "there are over 16 stop strings"),
        (text(&[], 1, &[""]), length),
        (text(&[], 1, &[&format!("{longest}a")]), length),
        (Statement { ignore_eos: true, ..automaton(|_, _| ()) }, endless),
        (automaton(|_, states| states.clear()), broken),
        (automaton(|classes, _| classes.truncate(255)), broken),
        (automaton(|classes, _| classes[0] = 3), broken),
        (automaton(|_, states| states[1].next[0] = Some(4)), broken),
    ];
    for (number, (request, problem)) in cases.into_iter().enumerate() {
        assert_eq!(request.check_request(&spelt()), Err(Rejection::Statement(problem)), "{number}");
    }

    let (toy, no_end) = (commitment(), Description::default());
    let rows = vec![[0; 32]; toy.row_count() + toy.secret_rows().len()];
    let file = Commitment::encode(&no_end, toy.program(), toy.row_bits(), &rows);
    let other = Commitment::from_bytes(&file).unwrap();
    let request = Statement { model_id: other.id(), ..automaton(|_, _| ()) };
    assert_eq!(request.check_request(&other), Err(Rejection::Statement(endless)));
}

#[test]
fn a_requests_digest_is_of_all_that_was_asked_and_of_no_answer() {
    let digest = |completion, limit, stops| text(completion, limit, stops).request_digest();
    let own = digest(&[3], 2, &["a", "b"]);
    assert_eq!(own, digest(&[1, 2], 2, &["b", "a", "b"]));
    assert!(own != digest(&[3], 3, &["a", "b"]) && own != digest(&[3], 2, &["a"]));
    let scored = Proof::from_bytes(super::HIDDEN).unwrap().header.statement;
    let bare = Statement { past: None, scores: vec![], ..scored.clone() };
    assert_eq!(scored.request_digest(), bare.request_digest());
}
