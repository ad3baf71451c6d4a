//! `--hide-prompt` and `--salt`.

use serde_json::{Value, json};

use crate::support::{Folder, PROMPT, SALT};

fn hiding(salt: &str) -> [&str; 5] {
    ["--prompt", PROMPT, "--hide-prompt", "--salt", salt]
}

#[test]
fn a_third_party_sees_the_completion_and_a_length_and_the_requester_checks_the_prompt() {
    for folder in [Folder::committed(), Folder::public()] {
        let shown = folder
            .run_with("generate m.key --max-new-tokens 9 --json", &["--prompt", PROMPT])
            .json();
        folder.run_with("prove m.key --max-new-tokens 9 -o a.proof", &hiding(SALT)).succeeds();
        let length = shown["prompt_ids"].as_array().unwrap().len();

        let seen = folder.run("verify m.commitment a.proof --json").json();
        assert_eq!([&seen["prompt"], &seen["prompt_ids"]], [&Value::Null; 2]);
        assert_eq!(
            [&seen["prompt_tokens"], &seen["prompt_hidden"]],
            [&json!(length), &json!(true)]
        );
        assert_eq!(
            [&seen["completion"], &seen["completion_ids"]],
            [&shown["completion"], &shown["completion_ids"]]
        );
        for line in ["verify m.commitment a.proof", "inspect a.proof"] {
            assert!(folder.run(line).succeeds().contains(&format!("hidden, {length} tokens")));
        }

        let verify = |words: &[&str]| folder.run_with("verify m.commitment a.proof", words);
        let opened =
            folder.run_with("verify m.commitment a.proof --json", &hiding(&SALT.to_uppercase()));
        assert_eq!(opened.json()["prompt"], PROMPT);
        verify(&hiding(&SALT.replace('8', "9"))).rejects("another prompt, or has another salt");
        for other in ["the rain in the south", "the"] {
            verify(&["--prompt", other, "--hide-prompt", "--salt", SALT]).rejects("another prompt");
        }
        verify(&["--prompt", PROMPT]).rejects("it is hidden, so give its salt too");
        folder
            .run("prove m.key --prompt the --after a.proof -o b.proof")
            .fails("cannot be continued");
    }
}

#[test]
fn a_proof_that_shows_its_prompt_is_not_the_hidden_one_that_was_asked_for() {
    let (folder, _) = Folder::proved();
    folder.run_with("verify m.commitment a.proof", &hiding(SALT)).rejects("it is not hidden");
}

#[test]
fn a_sampled_answer_and_a_score_can_hide_their_prompts() {
    let folder = Folder::committed();
    for options in ["--temperature 2 --seed 3 --max-new-tokens 4", "--score-ids 4,5"] {
        folder.run_with(&format!("prove m.key -o a.proof {options}"), &hiding(SALT)).succeeds();
        assert!(folder.run("verify m.commitment a.proof --json").json()["prompt"].is_null());
        folder
            .run_with(&format!("verify m.commitment a.proof {options}"), &hiding(SALT))
            .succeeds();
    }
}

#[test]
fn a_salt_that_is_short_missing_or_alone_is_refused_and_never_printed() {
    let (folder, prove) = (Folder::committed(), "prove m.key -o a.proof");
    for salt in [&SALT[1..], &SALT.replace('f', "g"), &SALT.repeat(5)] {
        let run = folder.run_with(prove, &hiding(salt));
        assert!(!run.stderr.contains(salt));
        run.fails("a salt is 32 to 128 hex digits");
    }
    folder.run_with(prove, &hiding(SALT)[..3]).fails("--salt");
    folder.run_with(prove, &["--prompt", PROMPT, "--salt", SALT]).fails("--hide-prompt");
    Folder::released()
        .run_with(prove, &["--prompt-ids", "1", "--hide-prompt", "--salt", SALT])
        .fails("commit again");
}
