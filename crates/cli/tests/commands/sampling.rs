//! Sampling, as the commands and the library take it. `sworn-program` tests its distribution.

use serde_json::{Value, json};
use sworn::Decoding;
use sworn::openai::RequestBody;

use crate::support::Folder;

const REQUEST: &str = "m.key --prompt a --max-new-tokens 8 --ignore-eos --json";
const SAMPLING: &str = "--temperature 1.001 --seed 18446744073709551615 --top-k 5";

fn rule(printed: &Value) -> Value {
    json!(["decoding", "temperature", "seed", "top_k"].map(|field| printed.get(field).unwrap()))
}

#[test]
fn each_option_sways_the_text_and_nothing_else_does() {
    let folder = Folder::public();
    let generate = |options| folder.run(&format!("generate {REQUEST} {options}")).json();
    let text = |options| generate(options)["completion_ids"].take();
    let (greedy, sampled) = (generate(""), text("--temperature 2 --seed 1"));
    assert_eq!(rule(&greedy), json!(["greedy", null, null, null]));
    assert_eq!(generate("--temperature 0 --seed 1 --top-k 2"), greedy);
    assert_eq!(text("--temperature 2 --seed 1 --top-k 1"), greedy["completion_ids"]);
    assert_eq!(text("--temperature 2.0 --seed 1 --threads 1"), sampled);
    for other in ["", "--temperature 2 --seed 2", "--temperature 0.5 --seed 1"] {
        assert_ne!(text(other), sampled, "{other}");
    }
}

#[test]
fn a_sampled_answer_is_proved_and_verify_insists_on_its_options() {
    let folder = Folder::committed();
    let generated = folder.run(&format!("generate {REQUEST} {SAMPLING}")).json();
    let proved = folder.run(&format!("prove {REQUEST} {SAMPLING} --no-check -o a.proof")).json();
    let verify = |options: &str| folder.run(&format!("verify m.commitment a.proof {options}"));
    let verified = verify(&format!("--prompt a --ignore-eos {SAMPLING} --json")).json();
    for printed in [&generated, &proved, &verified, &folder.run("inspect a.proof --json").json()] {
        assert_eq!(rule(printed), json!(["sampled", 1.001, u64::MAX, 5]));
        assert_eq!(printed["completion_ids"], generated["completion_ids"]);
    }
    let shown = verify("--top-k 5").succeeds();
    assert!(shown.contains("temperature 1.001, seed 18446744073709551615, top-k 5, ignoring"));

    let request = "--prompt a --ignore-eos";
    let mismatches = [
        ("--temperature 1.001001".into(), "temperature is not the expected one: it is 1.001, not"),
        ("--temperature 0".into(), "temperature"),
        ("--seed 1".into(), "seed"),
        ("--top-k 6".into(), "top-k"),
        (request.into(), "temperature is not the expected one: it is 1.001, and the request has"),
        (format!("{request} --temperature 1.001 --top-k 5"), "seed"),
        (format!("{request} --temperature 1.001 --seed {}", u64::MAX), "top-k"),
    ];
    for (options, cause) in mismatches {
        verify(&options).rejects(cause);
    }
}

#[test]
fn a_top_p_is_proved_shown_and_accepted_only_if_it_was_asked_for() {
    let folder = Folder::committed();
    let sampling = "--temperature 2 --seed 1";
    let generate = |options: &str| folder.run(&format!("generate {REQUEST} {options}")).json();
    assert_eq!(generate(&format!("{sampling} --top-p 1")), generate(sampling));
    assert_eq!(generate("--temperature 0 --top-p 0.33"), generate(""));
    let narrow = generate("--temperature 0.05 --seed 1 --top-p 0.05");
    assert_eq!(narrow["completion_ids"], generate("")["completion_ids"]);

    let proved = folder.run(&format!("prove {REQUEST} {sampling} --top-p 0.9 -o a.proof")).json();
    let verify = |options: &str| folder.run(&format!("verify m.commitment a.proof {options}"));
    let request = format!("--prompt a --ignore-eos {sampling}");
    let verified = verify(&format!("{request} --top-p 0.9 --json")).json();
    for printed in [proved, verified, folder.run("inspect a.proof --json").json()] {
        assert_eq!(printed["top_p"], 0.9);
    }
    assert!(verify("").succeeds().contains("seed 1, top-p 0.9, ignoring"));
    verify(&request).rejects("top-p is not the expected one: it is 0.9, and the request has none");
    verify("--top-p 0.95").rejects("top-p is not the expected one");
    verify("--top-p 1").rejects("top-p is not the expected one");
}

#[test]
fn a_public_key_takes_a_top_p_off_the_grid() {
    let folder = Folder::public();
    let line = format!("generate {REQUEST} --temperature 0.72 --seed 1 --top-p 0.88");
    assert_eq!(folder.run(&line).json()["top_p"], 0.88);
}

#[test]
fn a_greedy_proof_does_not_pass_for_a_sampled_one() {
    let (folder, _) = Folder::proved();
    let verify = |options| folder.run(&format!("verify m.commitment a.proof {options}"));
    verify("--temperature 0 --seed 1").succeeds();
    verify("--top-p 1").succeeds();
    for options in ["--temperature 1", "--seed 1", "--top-k 1", "--top-p 0.5"] {
        verify(options).rejects("it has none");
    }
}

#[test]
fn what_cannot_be_proved_is_refused_by_name() {
    let folder = Folder::committed();
    let requests = [
        ("--temperature 1", "needs a --seed"),
        ("--seed 1", "add a --temperature"),
        ("--top-k 1", "add a --temperature"),
        ("--top-p 0.5", "add a --temperature"),
        ("--temperature 1 --seed 1 --top-p 0", "from 0.000001 to 1"),
        ("--temperature 1 --seed 1 --top-p 1.1", "from 0.000001 to 1"),
        ("--temperature 1 --seed 1 --top-p nan", "from 0.000001 to 1"),
        ("--temperature 0.72 --seed 1 --top-p 0.88", "a temperature of 0.7 and a top-p of 0.9"),
        ("--temperature 1 --seed -1", "--seed"),
        ("--temperature 1 --seed 1 --top-k 0", "--top-k"),
    ];
    for (options, cause) in requests {
        folder.run(&format!("generate m.key --prompt a {options}")).fails(cause);
    }
    for temperature in ["-1", "0.0000001", "100.1", "nan", "inf", "0,7"] {
        let line = "generate m.key --prompt a --seed 1 --temperature";
        folder.run_with(line, &[temperature]).fails("from 0.001 to 100");
    }
    for command in ["generate m.key", "prove m.key -o a.proof", "verify m.commitment a.proof"] {
        for option in ["--min-p", "--repetition-penalty"] {
            let run = folder.run(&format!("{command} --prompt a {option} 0.9"));
            assert!(run.stderr.contains(option));
            run.fails("cannot prove this option");
        }
    }

    for (temperature, top_k) in [(0.0009, None), (-1.0, None), (f64::NAN, None), (1.0, Some(0))] {
        assert!(matches!(Decoding::sampled(temperature, 0, top_k), Err(sworn::Error::Sampling(_))));
    }
}

#[test]
fn a_seed_that_is_derived_from_a_nonce_of_the_provers_choice_is_rejected() {
    let folder = Folder::committed();
    let body = br#"{"prompt": "a", "temperature": 1, "nonce": "n"}"#;
    let seed = RequestBody::from_bytes(body).unwrap().decoding(0, 0).seed().unwrap();
    let request = "--prompt a --max-new-tokens 1 --temperature 1";
    folder.run(&format!("prove m.key {request} --seed {seed} --nonce n -o a.proof")).succeeds();
    let verify = format!("verify m.commitment a.proof {request}");
    folder.run_with(&verify, &["--nonce", "n"]).succeeds();
    folder.run(&verify).rejects("derived from its prompt and its nonce");
}
