//! `--score` and `--score-ids`.

use serde_json::Value;

use crate::support::{Folder, PROMPT, id_list, ids};

#[test]
fn a_score_is_that_of_the_softmax_and_never_passes_for_a_completion() {
    let (folder, words) = (Folder::committed(), ["--prompt", "the", "--score", &PROMPT[3..]]);
    let proved = folder.run_with("prove m.key -o a.proof --json", &words).json();
    let verified = folder.run("verify m.commitment a.proof --json").json();
    for name in ["log_probability", "is_greedy", "continuation_ids", "token_log_probabilities"] {
        assert_eq!(proved[name], verified[name]);
    }
    assert_eq!(
        [&verified["completion"], &verified["continuation"]],
        [&Value::Null, &PROMPT[3..].into()]
    );

    // `eval` takes the softmax in floats, of each token but the first.
    let all = [ids(&verified["prompt_ids"]), ids(&verified["continuation_ids"])].concat();
    let line =
        format!("generate m.key --json --prompt-ids {} --score-ids {}", all[0], id_list(&all[1..]));
    let mean =
        folder.run(&line).json()["log_probability"].as_f64().unwrap() / (all.len() - 1) as f64;
    folder.write("text", PROMPT);
    let perplexity =
        folder.run("eval m.key --text text --json").json()["perplexity"].as_f64().unwrap();
    assert!((mean + perplexity.ln()).abs() < 5e-4, "{mean}, {perplexity}");

    let verify = |words: &[&str]| folder.run_with("verify m.commitment a.proof", words);
    assert!(verify(&words).succeeds().contains("given and not generated"));
    verify(&words[2..]).succeeds();
    verify(&["--prompt", "the", "--score", " rain"])
        .rejects("continuation is not the expected one");
    verify(&["--score", " rain"]).rejects("continuation is not the expected one");
    verify(&["--score-ids", "1"]).rejects("continuation is not the expected one");
    verify(&words[..2]).rejects("only scores a given text");
    verify(&["--completion-ids", &id_list(&ids(&verified["continuation_ids"]))])
        .rejects("only scores");
}

#[test]
fn a_continuation_is_greedy_just_if_the_model_would_write_it() {
    let (folder, answer) = Folder::proved();
    let mut written = ids(&answer["completion_ids"]);
    for is_greedy in [true, false] {
        let line = format!(
            "prove m.key -o b.proof --after a.proof --json --score-ids {}",
            id_list(&written)
        );
        assert_eq!(folder.run_with(&line, &["--prompt", PROMPT]).json()["is_greedy"], is_greedy);
        written[1] ^= 1;
    }
    folder.run("verify m.commitment a.proof --score-ids 1").rejects("it scores none");
}

#[test]
fn what_cannot_be_scored_is_refused_with_the_cause() {
    let (folder, prove) = (Folder::committed(), "prove m.key -o a.proof --prompt the");
    folder.run_with(prove, &["--score", ""]).fails("the continuation has no tokens");
    folder.run_with(prove, &["--score-ids", &id_list(&[1; 70])]).fails("context leaves");
    folder.run_with(prove, &["--score-ids", "99999"]).fails("99999");
    for rule in ["--max-new-tokens 3", "--temperature 1 --seed 1", "--stop a", "--ignore-eos"] {
        folder.run(&format!("{prove} --score a {rule}")).fails("nothing is generated");
    }
    Folder::released()
        .run("prove m.key -o a.proof --prompt-ids 1 --score-ids 2")
        .fails("commit again");
}
