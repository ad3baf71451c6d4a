//! `logprobs` and `echo`.

use serde_json::{Value, json};

use super::{CHAT, COMPLETIONS, VERIFY_EXCHANGE, chat_model, save_exchange, start, with};
use crate::prefixes::TEMPLATE;
use crate::support::{Folder, PROMPT, id_list, ids};

fn scores_of(folder: &Folder, prompt: &[u32], given: &[u32]) -> Vec<Value> {
    let line = format!(
        "generate m.key --json --prompt-ids {} --score-ids {}",
        id_list(prompt),
        id_list(given)
    );
    folder.run(&line).json()["token_log_probabilities"].as_array().unwrap().clone()
}

#[test]
fn an_echo_has_the_proven_score_of_each_token_but_the_first() {
    let folder = Folder::public();
    let (_server, client) = start(&folder, "");
    for limit in [0, 1] {
        let request = json!({"prompt": [[51, 86, 78]], "max_tokens": limit, "logprobs": 1, "echo": true, "seed": 1});
        let response = save_exchange(&folder, &client, COMPLETIONS, &request);
        let later = [vec![86, 78], ids(&response["sworn"]["completion_ids"])].concat();
        let (choice, expected) = (&response["choices"][0], scores_of(&folder, &[51], &later));
        assert_eq!(
            choice["logprobs"]["token_logprobs"],
            json!([vec![Value::Null], expected].concat())
        );
        assert_eq!(
            [&response["usage"]["prompt_tokens"], &response["usage"]["completion_tokens"]],
            [3, limit]
        );
        folder.run(VERIFY_EXCHANGE).succeeds();

        for (pointer, value) in [
            ("/logprobs/token_logprobs/1", json!(-0.5)),
            ("/logprobs", Value::Null),
            ("/text", json!("")),
        ] {
            let mut changed = response.clone();
            *changed["choices"][0].pointer_mut(pointer).unwrap() = value;
            folder.write("response", changed.to_string());
            folder.run(VERIFY_EXCHANGE).rejects("does not establish the response");
        }
    }
    let request = json!({"prompt": PROMPT, "max_tokens": 2, "echo": true});
    let response = save_exchange(&folder, &client, COMPLETIONS, &request);
    assert!(response["choices"][0]["text"].as_str().unwrap().starts_with(PROMPT));
    folder.run(VERIFY_EXCHANGE).succeeds();
    folder.write("request", with(request.clone(), json!({"logprobs": 0})).to_string());
    folder.run(VERIFY_EXCHANGE).rejects("not that of the request's `logprobs`");

    for (more, param) in [
        (json!({"logprobs": 2}), "logprobs"),
        (json!({"logprobs": 1, "temperature": 1}), "logprobs"),
        (json!({"stream": true}), "echo"),
        (json!({"max_tokens": 0}), "max_tokens"),
    ] {
        let error =
            client.post(COMPLETIONS, &with(request.clone(), more)).fails(400, "invalid_value");
        assert_eq!(error["param"], param);
    }
}

#[test]
fn a_sampled_chat_has_proven_scores_whole_or_streamed() {
    let folder = Folder::with_template(TEMPLATE);
    let (_server, client) = start(&folder, "");
    let request = json!({
        "messages": [{"role": "user", "content": PROMPT}], "max_tokens": 3, "temperature": 3, "seed": 1,
        "logprobs": true, "top_logprobs": 1,
    });
    let response = save_exchange(&folder, &client, CHAT, &request);
    let answer = folder.run_with(VERIFY_EXCHANGE, &["--json"]).json();
    let expected = scores_of(&folder, &ids(&answer["prompt_ids"]), &ids(&answer["completion_ids"]));
    let content = response["choices"][0]["logprobs"]["content"].as_array().unwrap();
    assert_eq!(Vec::from_iter(content.iter().map(|token| token["logprob"].clone())), expected);
    assert!(
        content
            .iter()
            .all(|it| it["top_logprobs"][0]["logprob"].as_f64() >= it["logprob"].as_f64())
    );

    let streamed = with(request, json!({"stream": true}));
    folder.write("response", client.post(CHAT, &streamed).bytes());
    folder.run(VERIFY_EXCHANGE).succeeds();
}

#[test]
fn hidden_weights_have_scores_only_if_their_owner_turns_them_on() {
    let (folder, request) =
        (chat_model(), json!({"prompt": [1, 2], "max_tokens": 1, "logprobs": 0}));
    let (server, client) = start(&folder, "");
    let error = client.post(COMPLETIONS, &request).fails(400, "unsupported_parameter");
    assert!(error["message"].as_str().unwrap().contains("--logprobs"));
    drop(server);
    let (_server, client) = start(&folder, "--logprobs");
    save_exchange(&folder, &client, COMPLETIONS, &request);
    assert!(folder.run_with(VERIFY_EXCHANGE, &["--json"]).json()["log_probability"].is_f64());
}
