//! A text has the same tokens and scores in a pack as alone.

use sworn_verifier::{Decoding, Layout, Statement, verify_pack};

use super::support::{
    FAMILIES, Model, SEEDED, every_form, hiding, layout, pack, prompt, request, sampling, to_score,
};

#[test]
fn texts_of_each_family_are_proved_together_with_the_tokens_that_they_have_alone() {
    for (number, config) in every_form().enumerate() {
        let model = Model::tiny(config, 3);
        let mut prover = model.prover();
        let texts = [(9, 3), (1, 1), (4, 7)].map(|(prompt_len, new)| {
            let sampled = Decoding::Sample(sampling(2.0, new as u64));
            let decoding = if number % 2 == 0 { Decoding::Greedy } else { sampled };
            prover.generate(request(&prover, prompt_len, new, decoding), |_| ()).unwrap()
        });
        let (pack, segments) = (pack(texts.into()), vec![2, model.program.stages() - 2]);
        let layout = Layout { exports: false, segments, ..layout(&model.program) };
        let file = prover.prove_with(&pack, &[], &layout, SEEDED).unwrap();
        assert_eq!(verify_pack(prover.key().commitment(), &file), Ok(pack));
    }
}

#[test]
fn texts_of_each_family_have_the_scores_in_a_pack_that_they_have_alone() {
    for (number, config) in every_form().enumerate() {
        let mut prover = Model::tiny(config, 3).prover();
        let requests = [(11, 8), (2, 1), (12, 1)]
            .map(|(len, first)| to_score(&prover, prompt(len + first)[first..].to_vec(), first));
        let scored = prover.score_pack(pack(requests.to_vec())).unwrap();
        assert_eq!(scored.texts(), requests.map(|text| prover.score(text).unwrap()));
        if number < 2 {
            let file = prover.prove_with(&scored, &[], &prover.layout(&scored).unwrap(), SEEDED);
            assert_eq!(verify_pack(prover.key().commitment(), &file.unwrap()), Ok(scored));
        }
    }
}

#[test]
fn a_pack_of_one_may_hide_its_prompt_and_have_passages() {
    let model = Model::tiny(FAMILIES[1], 3);
    let mut prover = model.prover();
    let request = hiding(&prover, request(&prover, 5, 3, Decoding::Greedy), 1);
    let text: Statement = prover.generate(request, |_| ()).unwrap();
    let layout = Layout { cuts: vec![3], ..layout(&model.program) };
    let file = prover.prove_with(&pack(vec![text]), &[], &layout, SEEDED).unwrap();
    assert_eq!(verify_pack(prover.key().commitment(), &file).unwrap().texts()[0].prompt(), [0; 5]);
}
