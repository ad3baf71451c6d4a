//! Stop strings and constraints, which are about a completion's bytes.

use sworn_verifier::{Decoding, Provable, Rejection, Spelling, State, Statement, Stop};

use super::support::{
    FAMILIES, Letters, Model, constraint, first_release, prove, request, sampling, verdict,
};
use crate::Error;

fn spelt(tokens: &[u32]) -> String {
    String::from_utf8(tokens.iter().flat_map(|id| Letters.bytes(*id)).copied().collect()).unwrap()
}

fn model() -> Model {
    Model { end_tokens: vec![0], ..Model::tiny(FAMILIES[1], 1) }
}

#[test]
fn a_completion_ends_at_the_first_token_that_completes_a_stop_string() {
    let mut prover = model().prover();
    let hot = Statement {
        ignore_eos: true,
        ..request(&prover, 3, 30, Decoding::Sample(sampling(50.0, 1)))
    };
    let free = prover.generate(hot.clone(), |_| ()).unwrap();
    let stop = spelt(&free.completion()[8..12]);
    let stop_strings = vec!["never".into(), stop[1..stop.len() - 1].into()];
    let len =
        (1..).find(|len| spelt(&free.completion()[..*len]).contains(&stop_strings[1])).unwrap();

    let stopped = prover.generate(Statement { stop_strings, ..hot }, |_| ()).unwrap();
    let key = prover.key.clone();
    assert_eq!(stopped.completion(), &free.completion()[..len]);
    assert_eq!(stopped.stop(key.commitment()), Some(Stop::StopString));
    let file = prove(&mut prover, &stopped);
    assert_eq!(verdict(&prover, &file).as_ref(), Ok(&stopped));

    let with_len = |len| {
        Statement { tokens: free.tokens[..3 + len].into(), ..stopped.clone() }
            .check(key.commitment())
    };
    assert_eq!(with_len(len - 1), Err(Rejection::Statement("the completion is cut short")));
    assert_eq!(
        with_len(len + 1),
        Err(Rejection::Statement("the completion runs past a stop string"))
    );
}

#[test]
fn a_stop_string_is_found_across_any_number_of_tokens_but_not_in_the_prompt() {
    let key = Model::tiny(&FAMILIES[1].replace(": 70", ": 4000"), 1).prover().key;
    let stop = |completion: &[u32], stop: String| {
        let request = Statement::request(key.commitment().id(), vec![1], 3000);
        Statement { tokens: [&[1], completion].concat(), stop_strings: vec![stop], ..request }
            .stop(key.commitment())
    };
    // Id 1 is `b`, 3 is `a`, and 0 is nothing.
    let long = [vec![3, 3, 1], [0, 3].repeat(1023)].concat();
    assert_eq!(stop(&long, format!("b{}", "a".repeat(1023))), Some(Stop::StopString));
    assert_eq!(stop(&[3], "ba".into()), None);
}

#[test]
fn a_constrained_completion_keeps_to_its_automaton() {
    let mut prover = model().prover();
    for decoding in
        [Decoding::Greedy, Decoding::Sample(sampling(50.0, 1)), Decoding::Sample(sampling(50.0, 2))]
    {
        let request =
            Statement { constraint: Some(constraint()), ..request(&prover, 3, 25, decoding) };
        let mut answer = prover.generate(request, |_| ()).unwrap();
        let text = spelt(answer.completion());
        assert!(!text.is_empty() && !text.contains('c') && !text.contains("bbb"), "{text}");
        let file = prove(&mut prover, &answer);
        assert_eq!(verdict(&prover, &file).as_ref(), Ok(&answer));

        // A `c`, and an end where the text may not end.
        for token in [2, 0] {
            answer.tokens.splice(3.., [token]);
            let refused = Rejection::Statement("the completion breaks its constraint");
            assert_eq!(answer.check(prover.key().commitment()), Err(refused));
        }
    }
}

#[test]
fn a_request_about_text_is_refused_out_of_its_bounds() {
    let mut prover = model().prover();
    let plain = request(&prover, 3, 2, Decoding::Greedy);
    let stops = |stop_strings| Statement { stop_strings, ..plain.clone() };
    let automaton = |change: fn(&mut Vec<u8>, &mut Vec<sworn_verifier::State>)| {
        let own = constraint();
        let (mut classes, mut states) = (own.classes().to_vec(), own.states().to_vec());
        change(&mut classes, &mut states);
        let constraint = Some(sworn_verifier::Constraint::new(classes, states));
        Statement { constraint, ..plain.clone() }
    };
    let length = "a stop string is empty or longer than 1024 bytes";
    let cases = [
        (stops(vec!["a".into(); 17]), "there are over 16 stop strings"),
        (stops(vec![String::new()]), length),
        (stops(vec!["a".repeat(1025)]), length),
        (Statement { ignore_eos: true, ..automaton(|_, _| ()) }, "a constraint needs an end token"),
        (automaton(|_, states| states.clear()), "the constraint is no automaton"),
        (automaton(|classes, _| classes.truncate(255)), "the constraint is no automaton"),
        (automaton(|classes, _| classes[0] = 3), "the constraint is no automaton"),
        (automaton(|_, states| states[1].next[0] = Some(4)), "the constraint is no automaton"),
    ];
    for (request, problem) in cases {
        assert_eq!(
            request.check_request(prover.key().commitment()),
            Err(Rejection::Statement(problem))
        );
    }
    let stuck = automaton(|_, states| states[0] = State { accepts: false, next: vec![None; 3] });
    assert!(matches!(prover.generate(stuck, |_| ()), Err(Error::DeadEnd)));

    let unspelt = first_release();
    let request =
        Statement { stop_strings: vec!["a".into()], ..request(&unspelt, 3, 2, Decoding::Greedy) };
    let refused = Rejection::Statement("a stop string or a constraint needs a tokenizer");
    assert_eq!(request.check_request(unspelt.key().commitment()), Err(refused));
}
