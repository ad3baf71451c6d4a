//! What the verifier checks in the clear of scores.

use super::{HIDDEN, chain};
use crate::{Decoding, Proof, Provable, Rejection, Score, Statement};

#[test]
fn scores_that_are_out_of_place_or_impossible_are_refused() {
    let (commitment, _) = chain();
    let sampled = Proof::from_bytes(HIDDEN).unwrap().header.statement;
    let score = Score { surprise: 9, best: 2, best_surprise: 5 };
    let given = Statement {
        scored_from: Some(2),
        scores: vec![score],
        ..Statement::request(commitment.id(), vec![1, 3, 2], 0)
    };
    let greedy = Statement { prompt_len: 2, max_new_tokens: 1, ..given.clone() };
    for allowed in [&sampled, &given, &greedy] {
        assert_eq!(allowed.check(&commitment), Ok(()));
    }

    let from = |first, text: &Statement| Statement { scored_from: Some(first), ..text.clone() };
    let with = |score, text: &Statement| Statement { scores: vec![score], ..text.clone() };
    let (misplaced, impossible) =
        ("the scores start out of place", "a score is one that no token can have");
    let has_rule = "it generates nothing, and has a rule for that";
    let refused = [
        (from(0, &given), misplaced),
        (from(3, &given), misplaced),
        (from(3, &greedy), misplaced),
        (from(3, &sampled), misplaced),
        (from(4, &sampled), "a hidden token has a score"),
        (
            Statement { hidden_prompt: None, ..from(4, &sampled) },
            "the prompt has scores, and the rule is not plain greedy decoding",
        ),
        (from(1, &given), "it has too few or too many scores"),
        (Statement { scored_from: None, ..greedy.clone() }, "it has too few or too many scores"),
        (with(Score { best: 7, ..score }, &given), impossible),
        (with(Score { surprise: 4, ..score }, &given), impossible),
        (with(Score { surprise: u32::MAX, best_surprise: 1 << 17, ..score }, &given), impossible),
        (with(Score { best: 1, ..score }, &greedy), "a greedy token is not the best of its score"),
        (Statement { decoding: sampled.decoding, ..given.clone() }, has_rule),
        (Statement { ignore_eos: true, ..given.clone() }, has_rule),
        (Statement { stop_strings: vec!["a".into()], ..given.clone() }, has_rule),
        (Statement { prompt_len: 4, ..given.clone() }, "the completion is empty"),
    ];
    assert_ne!(sampled.decoding, Decoding::Greedy);
    for (number, (statement, problem)) in refused.into_iter().enumerate() {
        assert_eq!(statement.check(&commitment), Err(Rejection::Statement(problem)), "{number}");
    }
}
