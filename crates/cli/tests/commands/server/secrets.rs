//! Hidden prompts and hidden system prompts.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{
    CHAT, COMPLETIONS, RESPONSES, VERIFY_EXCHANGE, chat_model, command, save_exchange, start, with,
};
use crate::prefixes::{SYSTEM, prefixed};
use crate::support::{PROMPT, Run, SALT};

fn hiding(request: Value) -> Value {
    with(request, json!({"hide_prompt": true, "salt": SALT}))
}

#[test]
fn a_request_can_hide_its_prompt_and_nothing_public_is_a_bare_hash_of_it() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    let shown = json!({"prompt": PROMPT, "max_tokens": 2, "temperature": 1, "nonce": "n"});
    let bare_seed = client.post(COMPLETIONS, &shown).json()["sworn"]["seed"].take();
    save_exchange(&folder, &client, COMPLETIONS, &hiding(shown.clone()));
    assert_eq!(folder.run_with(VERIFY_EXCHANGE, &["--json"]).json()["prompt"], PROMPT);
    let seen = folder.run("verify m.commitment proof --response response --json").json();
    assert!(seen["prompt"].is_null() && seen["seed"] != bare_seed);

    folder.write("request", shown.to_string());
    folder.run(VERIFY_EXCHANGE).rejects("it is hidden");
    folder.write("request", with(hiding(shown.clone()), json!({"prompt": "the"})).to_string());
    folder.run(VERIFY_EXCHANGE).rejects("another prompt");
    for more in [
        json!({"hide_prompt": true}),
        json!({"salt": SALT}),
        json!({"hide_prompt": true, "salt": "ab"}),
    ] {
        let error =
            client.post(COMPLETIONS, &with(shown.clone(), more)).fails(400, "invalid_value");
        assert_eq!(error["param"], "salt");
    }

    let first =
        client.post(RESPONSES, &hiding(json!({"input": "a", "max_output_tokens": 1}))).json();
    let next = json!({"input": "b", "previous_response_id": first["id"]});
    client.post(RESPONSES, &next).fails(400, "previous_response_not_found");
}

#[test]
fn a_hidden_prompt_leaves_no_cache_to_test_guesses_with() {
    let folder = chat_model();
    let (_server, mut client) = start(&folder, "--prove on-demand");
    let ask = |prompt: Vec<u32>| json!({"prompt": prompt, "max_tokens": 1});
    let id = client.post(COMPLETIONS, &hiding(ask((1..9).collect()))).json()["id"].take();
    client.header = Some(("sworn-after", id.as_str().unwrap().to_owned()));
    assert!(client.post(COMPLETIONS, &ask((1..12).collect())).json()["id"].is_string());
    assert_eq!(client.metric("cached_tokens_total"), 0.0);
}

#[test]
fn every_answer_follows_the_servers_prefix_across_turns_and_a_restart() {
    let folder = prefixed();
    let verify = |links: &str| {
        folder.run(&format!("{VERIFY_EXCHANGE} --json --after s.prefix {links}")).json()
    };
    let turn = |role, content| json!({ "role": role, "content": content });
    let first = json!({"messages": [turn("user", "wind")], "max_tokens": 3});
    let (server, mut client) = start(&folder, "--after s.prefix --prove on-demand");
    let response = save_exchange(&folder, &client, CHAT, &first);
    let line = "generate m.key --json --chat --prompt wind --max-new-tokens 3";
    let clear = folder.run_with(line, &["--system", SYSTEM]).json();
    assert_eq!(verify("")["completion_ids"], clear["completion_ids"]);
    folder.write("first", folder.read("proof"));
    client
        .post(CHAT, &with(first.clone(), json!({"logprobs": true})))
        .fails(400, "unsupported_parameter");

    client.header = Some(("Sworn-After", response["id"].as_str().unwrap().into()));
    let second = json!({"messages": [turn("user", "wind"), turn("user", "rain")], "max_tokens": 1});
    save_exchange(&folder, &client, CHAT, &second);
    let answer = verify("--after first");
    assert!(answer["reused_tokens"].as_u64() > answer["prefix_tokens"].as_u64());

    // The job has the salt and the prefix's id, and no token of the system prompt.
    let response = client.post(CHAT, &hiding(second.clone())).json();
    server.stop(Signal::SIGTERM);
    let (_server, client) = start(&folder, "--after s.prefix");
    folder.write("proof", client.proof_after(&response, &[202]).bytes());
    folder.write("request", hiding(second).to_string());
    folder.write("response", response.to_string());
    assert_eq!(verify("")["prompt_hidden"], true);

    let refused = Run::of(&mut command(&folder, "--data other --after first"));
    assert!(refused.code == Some(2) && refused.stderr.contains("make one with `sworn prefix`"));
}
