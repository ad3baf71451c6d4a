//! Each text of a pack is held to its own tokens.

use sworn_verifier::{Layout, Pack, Rejection, Statement, verify_pack};

use super::forgery::Forgery;
use super::liar::Truth;
use crate::tests::support::{FAMILIES, Model, generate, layout, pack};

#[test]
fn a_changed_token_of_any_text_is_rejected_and_so_is_one_that_the_text_before_has_steered() {
    let model = Model::tiny(FAMILIES[1], 1);
    let mut prover = model.prover();
    let first = generate(&mut prover, 4, 2);
    let mut answer =
        |prompt| prover.generate(Statement::request(first.model_id, prompt, 1), |_| ()).unwrap();
    let (second, joined) = (0..43)
        .map(|id| (answer(vec![id; 2]), answer([&first.tokens[..5], &[id; 2]].concat())))
        .find(|(alone, joined)| alone.completion() != joined.completion())
        .unwrap();
    let honest = vec![first, second];
    let verdict = |pack: Pack, witness: Option<Vec<u32>>| {
        let layout = Layout { exports: false, ..layout(&model.program) };
        let mut forgery = Forgery::new(&prover, &pack).with_layout(layout);
        forgery.witness_tokens = witness;
        verify_pack(prover.key().commitment(), &forgery.proof(&mut Truth)).map(drop)
    };
    assert_eq!(verdict(pack(honest.clone()), None), Ok(()));

    let all = [&honest[0].tokens[..], &honest[1].tokens].concat();
    for (text, at) in [(0, 0), (0, 5), (1, 0), (1, 2)] {
        let mut texts = honest.clone();
        texts[text].tokens[at] = (texts[text].tokens[at] + 1) % 43;
        assert_eq!(verdict(pack(texts), Some(all.clone())), Err(Rejection::Relations));
    }
    let mut steered = honest.clone();
    steered[1].tokens[2] = joined.completion()[0];
    assert_eq!(verdict(pack(steered), None), Err(Rejection::Relations));
}
