//! A row of logits has one score.

use sworn_program::Score;
use sworn_verifier::{Decoding, Rejection, Statement};

use super::forgery::Forgery;
use crate::tests::support::{FAMILIES, Model, prompt, request, sampling, to_score, wide_layout};

#[test]
fn a_score_that_is_off_by_one_step_is_rejected() {
    let model = Model::tiny(FAMILIES[1], 1);
    let mut prover = model.prover();
    let honest = prover.score(to_score(&prover, prompt(4), 2)).unwrap();
    assert!(honest.scores[0].surprise > honest.scores[0].best_surprise);
    // The first two leave the total right, and the last two the gap.
    for (own, best, verdict) in
        [(0, 0, true), (1, 0, false), (-1, 0, false), (1, 1, false), (-1, -1, false)]
    {
        let mut forgery = Forgery::new(&prover, &honest).with_layout(wide_layout(&model.program));
        let score = &mut forgery.statement.scores[0];
        score.surprise = score.surprise.wrapping_add_signed(own);
        score.best_surprise = score.best_surprise.wrapping_add_signed(best);
        assert_eq!(forgery.verdict(), verdict.then_some(()).ok_or(Rejection::Relations));
    }
}

/// The twin has the same logit, so all else about its score is true.
#[test]
fn a_best_id_that_loses_a_tie_is_rejected() {
    let mut model = Model::tiny(FAMILIES[1], 1);
    let score = |model: &Model| {
        let mut prover = model.prover();
        (prover.score(to_score(&prover, prompt(4), 3)).unwrap(), prover)
    };
    let best = score(&model).0.scores[0].best as usize;
    let twin = (best + 1) % 43;
    let mut head: Vec<_> = model.weights[3][0].entries().iter().map(|w| *w as i64).collect();
    head.copy_within(20 * best..20 * (best + 1), 20 * twin);
    model.weights[3][0] = sworn_backend::Weight::wide(head);

    let (honest, prover) = score(&model);
    assert_eq!(honest.scores[0].best as usize, best.min(twin));
    let mut forgery = Forgery::new(&prover, &honest).with_layout(wide_layout(&model.program));
    forgery.statement.scores[0] = Score { best: best.max(twin) as u32, ..honest.scores[0] };
    assert_eq!(forgery.verdict(), Err(Rejection::Relations));
}

#[test]
fn a_token_that_was_not_drawn_is_rejected_though_its_score_is_true() {
    let model = Model::tiny(FAMILIES[1], 1);
    let mut prover = model.prover();
    let request = request(&prover, 3, 1, Decoding::Sample(sampling(2.0, 1)));
    let mut text = prover.generate(Statement { scored_from: Some(3), ..request }, |_| ()).unwrap();
    text.tokens[3] = (text.tokens[3] + 1) % 43;
    let text = prover.score(text).unwrap();
    let forgery = Forgery::new(&prover, &text).with_layout(wide_layout(&model.program));
    assert_eq!(forgery.verdict(), Err(Rejection::Relations));
}
