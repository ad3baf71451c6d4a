//! Several choices, defaults, and the bodies that real clients send.

use serde_json::{Value, json};

use super::bodies::{VERIFY, assert_rejects, exchange, set, verdict};
use super::tools::assert_request_rejected;
use super::{CHAT, COMPLETIONS, RESPONSES, start, with};
use crate::support::{Folder, fixture};

fn chat(more: Value) -> Value {
    with(json!({"messages": [{"role": "user", "content": "a"}]}), more)
}

#[test]
fn each_choice_has_its_own_seed_and_its_own_proof() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand --queue 4");
    let request = json!({"prompt": ["a", "bc"], "n": 2, "temperature": 9, "seed": 7, "max_tokens": 3, "ignore_eos": true});
    let whole: Value = serde_json::from_str(&exchange(&folder, &client, &request)).unwrap();
    let choices = whole["choices"].as_array().unwrap();
    assert_eq!(
        Value::from_iter(choices.iter().map(|own| own["sworn"]["seed"].clone())),
        json!([7, 8, 7, 8])
    );
    assert_eq!(
        whole["usage"],
        json!({"prompt_tokens": 3, "completion_tokens": 12, "total_tokens": 15})
    );
    assert!(folder.run(VERIFY).succeeds().contains("only choice 0 of 4"));

    folder.write("a.proof", client.proof_after(&choices[3]["sworn"], &[202]).bytes());
    assert_eq!(folder.run_with(VERIFY, &["--choice", "3", "--json"]).json()["choice"], 3);
    folder.run(VERIFY).rejects("it must be of the first");
    for (choice, cause) in
        [("1", "prompt is not"), ("2", "seed is not"), ("4", "the request has 4")]
    {
        folder.run_with(VERIFY, &["--choice", choice]).rejects(cause);
    }
    for (pointer, value, cause) in [
        ("/choices/3/text", json!("other"), "not its text"),
        ("/choices/3/sworn/id", whole["id"].clone(), "sworn.id"),
        ("/choices/3/sworn/prompt_tokens", json!(1), "sworn.prompt_tokens"),
        ("/choices", json!([choices[1], choices[0], choices[2], choices[3]]), "not its place"),
        ("/choices", json!(choices[..3]), "list of 4"),
        ("/usage/prompt_tokens", json!(6), "usage.prompt_tokens"),
        ("/sworn", json!({}), "out of place"),
    ] {
        folder.write("response", set(&whole, pointer, value));
        folder.run_with(VERIFY, &["--choice", "3"]).rejects(cause);
    }
    folder.write("a.proof", client.proof_after(&whole, &[202]).bytes());
    assert_request_rejected(&folder, &set(&request, "/ignore_eos", json!(false)), "ignore-eos");

    let streamed =
        with(request.clone(), json!({"stream": true, "stream_options": {"include_usage": true}}));
    let stream = exchange(&folder, &client, &streamed);
    verdict(&folder, &folder.read("request"), &stream).unwrap();
    assert!(stream.contains(&whole["usage"].to_string()));
    let second = r#""choices":[{"finish_reason":null,"index":1,"text":""},{"#;
    assert_rejects(&folder, &stream.replacen(r#""choices":[{"#, second, 1), "several `choices`");
    assert_eq!(
        client.post(COMPLETIONS, &with(request, json!({"n": 3}))).fails(400, "invalid_value")["param"],
        "n"
    );
}

#[test]
fn a_first_choice_that_is_forged_does_not_pass_by_the_proof_of_another() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand");
    let whole = serde_json::from_str(&exchange(&folder, &client, &chat(json!({"n": 2})))).unwrap();
    assert_rejects(&folder, &set(&whole, "/choices/0/message/content", json!("a")), "not its text");
}

#[test]
fn a_request_with_no_seed_and_no_nonce_gets_a_fresh_draw_and_its_verdict_says_so() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand");
    let seeds = |more| {
        let request = chat(with(json!({"temperature": 1, "max_tokens": 1}), more));
        [(); 2].map(|()| client.post(CHAT, &request).json()["sworn"]["seed"].as_u64().unwrap())
    };
    let (fresh, derived) = (seeds(json!({})), seeds(json!({"nonce": "n"})));
    assert!(fresh[0] != fresh[1] && derived[0] == derived[1]);
    assert_eq!(seeds(json!({"seed": -2})), [u64::MAX - 1; 2]);

    let request = chat(json!({"temperature": 1, "max_tokens": 1}));
    let whole: Value = serde_json::from_str(&exchange(&folder, &client, &request)).unwrap();
    assert!(folder.run(VERIFY).succeeds().contains("The server chose the draw"));
    assert_eq!(folder.run_with(VERIFY, &["--json"]).json()["seed_chosen_by_prover"], true);
    folder.write("request", set(&request, "/seed", whole["sworn"]["seed"].clone()));
    assert_eq!(folder.run_with(VERIFY, &["--json"]).json()["seed_chosen_by_prover"], false);
}

#[test]
fn a_chat_with_no_limit_gets_the_servers_within_the_context() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand --max-tokens 1000");
    let limit =
        |path, request| client.post(path, &request).json()["sworn"]["max_new_tokens"].take();
    assert_eq!([limit(CHAT, chat(json!({}))), limit(RESPONSES, json!({"input": "a"}))], [1000; 2]);
    assert_eq!(limit(RESPONSES, json!({"input": "a".repeat(96)})), 1024 - 100);
    assert_eq!(limit(COMPLETIONS, json!({"prompt": "a"})), 128);
}

#[test]
fn each_body_of_a_real_client_is_answered_unless_it_is_wrong() {
    let Ok(files) = std::fs::read_dir(fixture("../../../../../shared/requests")) else {
        return eprintln!("skipped: the bodies in ../shared/requests");
    };
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand");
    for file in files.map(Result::unwrap) {
        let (name, body) =
            (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap());
        let routes = [("chat", CHAT), ("completions", COMPLETIONS), ("responses", RESPONSES)];
        let (_, path) = routes.into_iter().find(|(start, _)| name.starts_with(start)).unwrap();
        let is_refused = name.contains("misspelt");
        assert_eq!(
            client.send("POST", path, body).unwrap().status,
            if is_refused { 400 } else { 200 },
            "{name}"
        );
    }
}
