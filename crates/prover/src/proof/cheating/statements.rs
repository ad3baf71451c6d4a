//! A text that the model did not write, or that may not end where it does, cannot be proved.

use sworn_backend::Weight;
use sworn_verifier::{Proof, Rejection, Statement};

use super::forgery::Forgery;
use super::liar::Truth;
use crate::tests::support::{FAMILIES, Model, generate, verdict};

#[test]
fn a_changed_first_middle_or_last_reply_token_is_rejected() {
    for config in FAMILIES {
        let mut prover = Model::tiny(config, 1).prover();
        let honest = generate(&mut prover, 3, 3);
        for at in 3..6 {
            // The rest of the text is what the model makes of the changed token.
            let mut statement = honest.clone();
            statement.tokens[at] = (statement.tokens[at] + 1) % 37;
            for next in at + 1..6 {
                let logits = prover.logits(&[&statement.tokens[..next]]).unwrap();
                statement.tokens[next] = crate::tests::support::greedy(&logits[0]);
            }
            let mut forgery = Forgery::new(&prover, &statement);
            assert_eq!(forgery.verdict(), Err(Rejection::Relations), "token {at}");
            forgery.witness_tokens = Some(honest.tokens.clone());
            assert_eq!(forgery.verdict(), Err(Rejection::Relations), "token {at}");
        }
    }
}

#[test]
fn an_answer_to_another_prompt_is_rejected() {
    for config in FAMILIES {
        let mut prover = Model::tiny(config, 1).prover();
        let honest = generate(&mut prover, 3, 2);
        for at in 0..3 {
            let mut forgery = Forgery::new(&prover, &honest);
            forgery.statement.tokens[at] += 1;
            forgery.witness_tokens = Some(honest.tokens.clone());
            assert_eq!(forgery.verdict(), Err(Rejection::Relations), "token {at}");
        }
    }
}

#[test]
fn a_tie_given_to_the_higher_id_is_rejected() {
    let mut model = Model::tiny(FAMILIES[1], 1);
    let best = generate(&mut model.prover(), 3, 1).completion()[0] as usize;
    let twin = (best + 1) % 43;
    let mut head: Vec<_> = model.weights[3][0].entries().iter().map(|w| *w as i64).collect();
    head.copy_within(20 * best..20 * (best + 1), 20 * twin);
    model.weights[3][0] = Weight::wide(head);

    let mut prover = model.prover();
    let mut statement = generate(&mut prover, 3, 1);
    assert_eq!(statement.completion(), [best.min(twin) as u32]);
    assert_eq!(Forgery::new(&prover, &statement).verdict(), Ok(()));
    statement.tokens[3] = best.max(twin) as u32;
    assert_eq!(Forgery::new(&prover, &statement).verdict(), Err(Rejection::Relations));
}

#[test]
fn a_reply_cut_short_or_run_past_its_end_is_rejected() {
    let mut model = Model::tiny(FAMILIES[1], 1);
    let tokens = generate(&mut model.prover(), 3, 4).tokens;
    model.end_tokens = vec![tokens[5]];
    let mut prover = model.prover();
    let honest = Statement { tokens, ignore_eos: true, ..generate(&mut prover, 3, 4) };
    let file = Forgery::new(&prover, &honest).proof(&mut Truth);
    let verdict = |statement: Statement| {
        let mut proof = Proof::from_bytes(&file).unwrap();
        proof.header.statement = statement;
        verdict(&prover, &proof.to_bytes()).map(drop)
    };
    let refused = |problem| Err(Rejection::Statement(problem));

    assert_eq!(verdict(honest.clone()), Ok(()));
    let cut_short = Statement { max_new_tokens: 5, ..honest.clone() };
    assert_eq!(verdict(cut_short), refused("the completion is cut short"));
    let too_long = Statement { max_new_tokens: 3, ..honest.clone() };
    assert_eq!(verdict(too_long), refused("the completion passes the token limit"));
    let run_on = Statement { ignore_eos: false, ..honest };
    assert_eq!(verdict(run_on), refused("the completion runs past its end token"));
}

#[test]
fn a_proof_that_leaves_out_the_head_is_rejected() {
    let mut prover = Model::tiny(FAMILIES[0], 1).prover();
    let statement = generate(&mut prover, 3, 1);
    let mut forgery = Forgery::new(&prover, &statement);
    forgery.statement.tokens[3] ^= 1;
    forgery.layout.segments = vec![3, 1];
    let file = forgery.proof(&mut Truth);
    let mut proof = Proof::from_bytes(&file).unwrap();
    proof.header.layout.segments.pop();
    proof.passages[0].segments.pop();
    let refused = Rejection::Layout("the segments do not tile the program");
    assert_eq!(verdict(&prover, &proof.to_bytes()), Err(refused));
}
