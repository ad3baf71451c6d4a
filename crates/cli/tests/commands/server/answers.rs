//! Each route's response, and that a proof states what was asked and what was sent.

use serde_json::{Value, json};
use sworn::{Commitment, Expected, Message, Prompt, Stop};

use super::bodies::{VERIFY, exchange};
use super::{CHAT, COMPLETIONS, chat_model, start, text_of, with};
use crate::stop_strings::stop_within;
use crate::support::{Folder, MODEL, NONCE, PROMPT, ids};

#[test]
fn a_reply_is_proved_and_leaves_out_the_end_token() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    let chat = json!({"messages": [{"role": "user", "content": PROMPT}]});
    for (path, request, prompt, objects) in [
        (COMPLETIONS, json!({"prompt": PROMPT}), Prompt::from(PROMPT), ["text_completion"; 2]),
        (
            CHAT,
            chat,
            vec![Message::new("user", PROMPT)].into(),
            ["chat.completion", "chat.completion.chunk"],
        ),
    ] {
        let request = with(request, json!({"model": "m", "max_tokens": 9, "nonce": NONCE}));
        let mut expected = Expected::for_prompt(prompt);
        (expected.max_new_tokens, expected.nonce) = (Some(9), Some(NONCE.into()));
        let whole = client.post(path, &request).json();
        let answer = client.verified(&folder, &whole, &expected);
        let reply = answer.reply().unwrap();
        assert_eq!(answer.stop(), Stop::EndToken);
        assert_eq!(answer.completion().unwrap(), format!("{reply}<end>"));
        assert_eq!(text_of(std::slice::from_ref(&whole)), reply);
        assert_eq!(ids(&whole["sworn"]["completion_ids"]), answer.completion_ids());
        assert_eq!(whole["choices"][0]["finish_reason"], "stop");
        assert_eq!(whole["usage"]["prompt_tokens"], answer.prompt_ids().len());
        assert_eq!(whole["usage"]["completion_tokens"], answer.completion_ids().len());

        let streaming = json!({"stream": true, "stream_options": {"include_usage": true}});
        let chunks = client.post(path, &with(request, streaming)).chunks();
        let [pieces @ .., last, usage] = &chunks[..] else { panic!("{chunks:?}") };
        assert!(pieces.len() > 1);
        assert_eq!(text_of(pieces), reply);
        assert_eq!([&whole["object"], &last["object"]], objects);
        assert_eq!(last["choices"][0]["finish_reason"], "stop");
        assert_eq!((&last["sworn"], &usage["usage"]), (&whole["sworn"], &whole["usage"]));
        assert_ne!(last["id"], whole["id"]);
        assert_eq!(client.verified(&folder, &pieces[0], &expected), answer);
    }
}

#[test]
fn a_reply_ends_before_its_stop_string_whole_or_streamed() {
    let folder = Folder::with_checkpoint(MODEL);
    folder.edit_json("model/generation_config.json", |all| all["eos_token_id"] = json!([]));
    folder.run("commit model -o m --public").succeeds();
    let (_server, client) = start(&folder, "");
    let request =
        json!({"prompt": "a", "temperature": 100, "top_p": 0.95, "max_tokens": 60, "seed": 1});
    let free = text_of(&[client.post(COMPLETIONS, &request).json()]);
    let (stop, reply) = stop_within(&free);
    let whole = client.post(COMPLETIONS, &with(request.clone(), json!({"stop": stop}))).json();
    assert_eq!(whole["choices"][0]["finish_reason"], "stop");
    assert!(whole["sworn"]["top_p"] == 0.95 && whole["sworn"]["stop_strings"] == json!([stop]));
    assert_eq!(text_of(&[whole]), reply);

    let streamed = with(request, json!({"stop": ["never", stop], "stream": true}));
    assert_eq!(text_of(&client.post(COMPLETIONS, &streamed).chunks()), reply);
    exchange(&folder, &client, &streamed);
    folder.run(VERIFY).succeeds();
}

#[test]
fn a_stream_whose_text_is_voided_by_a_later_byte_ends_with_the_proven_text() {
    let folder = Folder::with_checkpoint("llama-biased-f16");
    folder.run("commit model -o m --public").succeeds();
    let (_server, client) = start(&folder, "");
    let request = |seed| json!({"prompt": "a", "temperature": 100, "seed": seed, "stream": true, "max_tokens": 8});
    let mut streams = (0..40).map(|seed| (seed, client.post(COMPLETIONS, &request(seed)).chunks()));
    let is_voided = |all: &[Value]| all.last().unwrap()["sworn"]["text"].is_string();
    let (seed, chunks) = streams.find(|(_, all)| is_voided(all)).unwrap();
    let answer = client.verified(&folder, &chunks[0], &Expected::default());
    assert_ne!(text_of(&chunks), answer.reply().unwrap());
    assert_eq!(chunks.last().unwrap()["sworn"]["text"], answer.reply().unwrap());

    let stream = exchange(&folder, &client, &request(seed));
    assert!(folder.run(VERIFY).succeeds().ends_with("its last event replaced them.\n"));
    assert_eq!(folder.run_with(VERIFY, &["--json"]).json()["stream_replaced"], true);
    let mut early = chunks.clone();
    early[0]["sworn"] = early.last_mut().unwrap()["sworn"].take();
    let early: String = early.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    folder.write("response", early + "data: [DONE]\n\n");
    folder.run(VERIFY).rejects("not in the event with its `finish_reason`");
    let without_reply =
        stream.replace(&format!(r#""text":{},"top_k""#, json!(answer.reply())), r#""top_k""#);
    for changed in [stream.replacen(r#""text":"""#, r#""text":"a""#, 1), without_reply] {
        folder.write("response", changed);
        folder.run(VERIFY).rejects("not its text");
    }
}

/// The rule in `docs/api.md`.
fn documented_seed(fields: &[&[u8]]) -> u64 {
    let framed = fields.iter().map(|field| [&(field.len() as u64).to_le_bytes(), *field].concat());
    let hash = blake3::hash(&framed.collect::<Vec<_>>().concat());
    u64::from_le_bytes(hash.as_bytes()[..8].try_into().unwrap()) % (1 << 53)
}

#[test]
fn sampling_is_proved_with_the_given_seed_or_the_documented_one() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    let label = b"sworn seed 1";
    let chat = json!({"messages": [{"role": "user", "content": "a"}], "nonce": "n"});
    for (path, request, prompt, seed) in [
        (COMPLETIONS, json!({"prompt": ["a"], "seed": u64::MAX}), Prompt::from("a"), u64::MAX),
        (
            COMPLETIONS,
            json!({"prompt": "a", "nonce": ""}),
            "a".into(),
            documented_seed(&[label, b"", b"text", b"a"]),
        ),
        (
            COMPLETIONS,
            json!({"prompt": [[1, 258]], "nonce": "n"}),
            vec![1, 258].into(),
            documented_seed(&[label, b"n", b"ids", &[1, 0, 0, 0, 2, 1, 0, 0]]),
        ),
        (
            CHAT,
            chat,
            vec![Message::new("user", "a")].into(),
            documented_seed(&[label, b"n", b"chat", b"user", b"a", b""]),
        ),
    ] {
        let sampling = json!({"temperature": 0.7, "top_k": 5, "max_completion_tokens": 3});
        let is_derived = request["seed"].is_null();
        let nonce = request["nonce"].as_str().map(String::from);
        let response = client.post(path, &with(request, sampling)).json();
        assert_eq!(response["sworn"]["seed"], seed);
        let mut expected = Expected::for_prompt(prompt);
        (expected.max_new_tokens, expected.temperature) = (Some(3), Some(0.7));
        (expected.seed, expected.top_k) = ((!is_derived).then_some(seed), Some(5));
        expected.nonce = nonce;
        let answer = client.verified(&folder, &response, &expected);
        let reason = if answer.stop() == Stop::Limit { "length" } else { "stop" };
        assert_eq!(response["choices"][0]["finish_reason"], reason);
        assert_eq!(answer.reply().unwrap(), text_of(&[response]));
    }
}

#[test]
fn neutral_parameters_and_a_byte_order_mark_change_nothing() {
    let (folder, request) = (chat_model(), json!({"prompt": PROMPT}));
    let (_server, client) = start(&folder, "");
    let plain = client.post(COMPLETIONS, &request).json();
    let room = 70 - plain["usage"]["prompt_tokens"].as_u64().unwrap();
    assert_eq!(plain["sworn"]["max_new_tokens"], room);
    let neutral = json!({
        "top_p": 1.0, "n": 1, "frequency_penalty": 0, "presence_penalty": 0.0, "user": "u",
        "stream_options": {}, "stream": false, "stop": null, "tools": [], "logprobs": false,
        "temperature": 0, "seed": 3, "top_k": 2, "model": plain["sworn"]["model_id"],
        "min_p": 0.1, "metadata": {"a": "b"}, "store": true, "tool_choice": "none", "best_of": 1,
        "response_format": {"type": "text"}, "ignore_eos": false, "min_tokens": 0,
    });
    let body = format!("\u{feff}{}\r\n", with(request, neutral));
    assert_eq!(client.send("POST", COMPLETIONS, body).unwrap().json()["sworn"], plain["sworn"]);
    for (top_p, stop) in [(0.0, json!("")), (0.33, json!([]))] {
        let request = json!({"prompt": PROMPT, "top_p": top_p, "stop": stop});
        assert_eq!(client.post(COMPLETIONS, &request).json()["sworn"], plain["sworn"]);
    }
}

#[test]
fn the_other_routes_describe_the_server() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    assert_eq!(["/health", "/healthz"].map(|path| client.get(path).text()), ["ok\n"; 2]);
    assert!(client.get("/v1/commitment").bytes() == folder.read("m.commitment"));
    let model = client.get("/v1/models").json()["data"][0].take();
    let id = Commitment::open(folder.path("m.commitment")).unwrap().id().to_string();
    assert_eq!((&model["id"], &model["sworn"]["model_id"]), (&json!("m"), &json!(id)));
    assert_eq!(
        [&id, "m"].map(|name| client.get(&format!("/v1/models/{name}")).json()),
        [model.clone(), model]
    );
    client.get("/v1/models/a/%ff").fails(404, "model_not_found");
    client.get("/v1/proofs/cmpl-%ff").fails(404, "proof_not_found");
    client.get("/v1/embeddings").fails(404, "unknown_route");
    client.get(CHAT).fails(405, "wrong_method");

    let response = client.post(COMPLETIONS, &json!({"prompt": [1, 2], "max_tokens": 1})).json();
    client.proof_after(&response, &[202]).bytes();
    let metrics = client.get("/metrics").text();
    for line in [
        "# TYPE sworn_queue gauge",
        "sworn_queue 0",
        "sworn_answers_total 1",
        "sworn_prompt_tokens_total 2",
        "sworn_completion_tokens_total 1",
        "sworn_proofs_total 1",
        "sworn_first_token_seconds_count 1",
        "# TYPE sworn_token_seconds histogram",
        "sworn_proof_seconds_count 1",
        "sworn_oldest_asked_seconds 0",
        "sworn_responses_total{status=\"404\"} 3",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in {metrics}");
    }
}
