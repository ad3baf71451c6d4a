//! A device's scores are those of the definition, and can be proved under each rule.

use sworn_program::Score;
use sworn_verifier::{Decoding, Layout, Rejection, Statement};

use super::every_operation;
use super::support::{
    Model, SEEDED, constraint, every_form, first_release, prompt, request, sampling, to_score,
    verdict, wide_layout,
};
use crate::Error;
use crate::forward::PROMPT_ROWS;

fn by_definition(model: &Model, tokens: &[u32], first: usize) -> Vec<Score> {
    let stages = model.interpret(&tokens[..tokens.len() - 1], tokens.len() - first).unwrap();
    let (logits, graph) = (&stages.last().unwrap().last().unwrap().entries, model.program.graph());
    let rows = logits.chunks(graph.vocabulary).zip(&tokens[first..]);
    rows.map(|(row, token)| Score::of(graph, row, *token).unwrap()).collect()
}

#[test]
fn scores_are_those_of_the_interpreters_logits() {
    let models = every_form().map(|config| Model::tiny(config, 2));
    for model in models.chain([every_operation::model()]) {
        let mut prover = model.prover();
        let text = prover.score(to_score(&prover, prompt(9), 3)).unwrap();
        assert_eq!(text.scores, by_definition(&model, &text.tokens, 3));
    }
}

#[test]
fn a_long_text_has_the_same_scores_from_any_start() {
    let config =
        r#"{"model_type": "gpt2", "vocab_size": 9, "n_layer": 1, "n_embd": 6, "n_head": 1}"#;
    let mut prover = Model::tiny(config, 1).prover();
    let [all, last] = [1, PROMPT_ROWS - 2]
        .map(|first| prover.score(to_score(&prover, prompt(PROMPT_ROWS + 5), first)).unwrap());
    assert_eq!(all.scores[PROMPT_ROWS - 3..], last.scores);
}

#[test]
fn given_greedy_sampled_and_constrained_tokens_are_proved_with_their_scores() {
    let mut model = every_operation::that_can_continue();
    model.end_tokens = vec![0];
    let mut prover = model.prover();
    let generating = |decoding, first| Statement {
        scored_from: Some(first),
        ..request(&prover, 3, 3, decoding)
    };
    let requests = [
        (to_score(&prover, prompt(7), 2), vec![3]),
        (generating(Decoding::Greedy, 1), vec![]),
        (generating(Decoding::Sample(sampling(3.0, 1)), 3), vec![]),
        (Statement { constraint: Some(constraint()), ..generating(Decoding::Greedy, 3) }, vec![]),
    ];
    for (request, cuts) in requests {
        let text = prover.generate(request, |_| ()).unwrap();
        assert_eq!(text.scores, by_definition(&model, &text.tokens, text.scored_from.unwrap()));
        let file = prover.prove(&text, &Layout { cuts, ..wide_layout(&model.program) }, SEEDED);
        assert_eq!(verdict(&prover, &file.unwrap()), Ok(text));
    }
}

#[test]
fn a_commitment_of_version_1_has_no_scores() {
    let mut prover = first_release();
    let refused =
        Rejection::Statement("a commitment of version 1 has no scores and no hidden tokens");
    let outcome = prover.score(to_score(&prover, prompt(4), 2));
    assert!(matches!(outcome, Err(Error::NotAllowed(cause)) if cause == refused));
}
