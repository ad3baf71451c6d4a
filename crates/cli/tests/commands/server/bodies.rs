//! `verify --request --response`, on the bodies of real exchanges and on changed ones.

use serde_json::{Value, json};
use sworn::openai::{RequestBody, ResponseBody};
use sworn::{Commitment, Error, Expected, Proof};

use super::{CHAT, COMPLETIONS, Client, RESPONSES, chat_model, start, with};
use crate::support::{Folder, PROMPT};

pub const VERIFY: &str = "verify m.commitment a.proof --request request --response response";

/// Saves the request, the response and the proof, and returns the response.
pub fn exchange(folder: &Folder, client: &Client, request: &Value) -> String {
    let routes = [("messages", CHAT), ("prompt", COMPLETIONS), ("input", RESPONSES)];
    let (_, path) = routes.into_iter().find(|(name, _)| !request[name].is_null()).unwrap();
    let response = client.post(path, request).text();
    let first = response[response.find('{').unwrap()..].lines().next().unwrap();
    let first: Value = serde_json::from_str(first).unwrap();
    let proof = client.proof_after(first.get("response").unwrap_or(&first), &[202]);
    folder.write("request", request.to_string());
    folder.write("response", &response);
    folder.write("a.proof", proof.bytes());
    response
}

fn chat(more: Value) -> Value {
    let messages = json!([{"role": "user", "content": PROMPT}]);
    with(json!({"model": "m", "messages": messages}), more)
}

fn streamed() -> Value {
    json!({"stream": true, "stream_options": {"include_usage": true}})
}

/// A folder after one exchange, and its response.
fn after(request: &Value) -> (Folder, String) {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    let response = exchange(&folder, &client, request);
    (folder, response)
}

/// What the library makes of the folder's proof with these bodies.
pub fn verdict(folder: &Folder, request: &[u8], response: &str) -> sworn::Result<()> {
    let mut expected = Expected::default();
    expected.request = Some(RequestBody::from_bytes(request)?);
    expected.response = Some(ResponseBody::from_bytes(response.as_bytes())?);
    let commitment = Commitment::open(folder.path("m.commitment"))?;
    sworn::verify(&commitment, &Proof::open(folder.path("a.proof"))?, &expected).map(drop)
}

#[track_caller]
pub fn assert_rejects(folder: &Folder, response: &str, cause: &str) {
    let verdict = verdict(folder, &folder.read("request"), response);
    let is_named = matches!(&verdict, Err(Error::Rejected(why)) if why.to_string().contains(cause));
    assert!(is_named, "wanted {cause}: {verdict:?} for {response}");
}

/// With the value at this JSON pointer, whose last step may be new.
pub fn set(whole: &Value, pointer: &str, value: Value) -> String {
    let (mut whole, (parent, name)) = (whole.clone(), pointer.rsplit_once('/').unwrap());
    whole.pointer_mut(parent).unwrap()[name] = value;
    whole.to_string()
}

#[test]
fn each_honest_exchange_verifies_as_it_was_sent_or_as_an_editor_saves_it() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    let sampled = json!({"temperature": 2, "top_k": 9, "max_tokens": 3, "nonce": "n", "user": "u"});
    let ids = json!({"prompt": [[1, 2]], "temperature": 0.7, "seed": u64::MAX, "max_tokens": 2});
    for request in [
        chat(json!({})),
        chat(with(sampled, streamed())),
        json!({"prompt": PROMPT, "stream": true, "temperature": 0, "seed": 1}),
        ids,
    ] {
        let response = exchange(&folder, &client, &request);
        let printed = folder.run_with(VERIFY, &["--json"]).json();
        assert_eq!([&printed["cut_by_prover"], &printed["stream_replaced"]], [false; 2]);
        let saved = |body: String| format!("\u{feff}{body}\n").replace('\n', "\r\n");
        verdict(&folder, saved(format!("{request:#}")).as_bytes(), &saved(response)).unwrap();
    }
}

#[test]
fn each_part_of_a_request_reaches_the_statement_or_is_refused() {
    let request = chat(json!({
        "temperature": 2, "top_k": 9, "top_p": 0.9, "stop": "never", "max_tokens": 3, "nonce": "n",
    }));
    let (folder, response) = after(&request);
    let verify = |body: String| {
        folder.write("request", body);
        folder.run(VERIFY)
    };
    for (pointer, value, cause) in [
        ("/messages/0/content", json!("the"), "prompt is not"),
        ("/messages/0/name", json!("another seed"), "seed is not"),
        ("/temperature", json!(1), "temperature is not"),
        ("/temperature", Value::Null, "temperature is not"),
        ("/top_k", json!(8), "top-k is not"),
        ("/top_k", Value::Null, "top-k is not"),
        ("/top_p", json!(0.5), "top-p is not"),
        ("/top_p", Value::Null, "top-p is not"),
        ("/stop", json!("other"), "stop strings is not"),
        ("/stop", Value::Null, "stop strings is not"),
        ("/seed", json!(1), "seed is not"),
        ("/max_tokens", json!(4), "token limit is not"),
        ("/nonce", json!("m"), "nonce is not"),
        ("/nonce", Value::Null, "nonce is not"),
        ("/model", json!("0".repeat(64)), "model is not"),
    ] {
        verify(set(&request, pointer, value)).rejects(cause);
    }
    verify(set(&request, "/min_p", json!(0.5))).fails("`min_p` cannot be proved");
    verify(set(&request, "/prompt", json!("a"))).fails("`prompt` cannot be proved");
    verify(request.to_string().replacen('{', r#"{"top_k":1,"#, 1)).fails("\"top_k\" comes twice");
    verify(response).fails("the request cannot be used");
}

#[test]
fn all_that_a_response_says_must_be_proved() {
    // A draw can end the reply at once, and a null says the same as an empty text.
    let ask = || after(&chat(json!({"temperature": 2, "top_k": 9, "max_tokens": 3})));
    let has_text = |(_, response): &(Folder, String)| {
        let whole: Value = serde_json::from_str(response).unwrap();
        whole["choices"][0]["message"]["content"].as_str().is_some_and(|text| !text.is_empty())
    };
    let (folder, response) = std::iter::repeat_with(ask).find(has_text).unwrap();
    let whole: Value = serde_json::from_str(&response).unwrap();
    let choice = &whole["choices"][0];
    let other_reason = if choice["finish_reason"] == "stop" { "length" } else { "stop" };
    for (pointer, value, cause) in [
        ("/choices/0/message/content", json!("other"), "not its text"),
        ("/choices/0/message/content", Value::Null, "not its text"),
        ("/choices/0/message/content", json!([]), "not a string"),
        ("/choices/0/message/role", json!("system"), "role"),
        ("/choices/0/message/tool_calls", json!([{}]), "`tool_calls` is not the proof's"),
        ("/choices/0/message/Content", Value::Null, "Content\" is not proved"),
        ("/choices/0/message", json!("other"), "is no object"),
        ("/choices/0/text", json!("other"), "text\" is not proved"),
        ("/choices/0/logprobs", json!({}), "logprobs\" is not proved"),
        ("/choices/0/index", json!(1), "index"),
        ("/choices/0/finish_reason", json!(other_reason), "finish_reason"),
        ("/choices/0/finish_reason", Value::Null, "finish_reason"),
        ("/choices", json!([choice, choice]), "not its place"),
        ("/choices", json!([]), "list of 1"),
        ("/object", json!("chat.completion.chunk"), "object"),
        ("/model", json!("0".repeat(64)), "another model"),
        ("/output_text", json!("other"), "output_text\" is not proved"),
        ("/usage/cost", json!(1), "usage.cost\" is not proved"),
        ("/sworn/text", json!("other"), "sworn.text"),
        ("/sworn/seed", Value::Null, "sworn.seed"),
    ] {
        assert_rejects(&folder, &set(&whole, pointer, value), cause);
    }
    for object in ["usage", "sworn"] {
        for name in whole[object].as_object().unwrap().keys() {
            let changed = set(&whole, &format!("/{object}/{name}"), json!(77));
            assert_rejects(&folder, &changed, &format!("{object}.{name}"));
        }
    }
    let twice = response.replace(r#""content":"#, r#""c\u006fntent":"other","content":"#);
    assert_rejects(&folder, &twice, "\"content\" comes twice");
    assert_rejects(&folder, &set(&whole, "/id", json!(vec![0; 1 << 19])), "values");

    let text = &choice["message"]["content"];
    let plain = json!([{"index": 0, "text": text, "finish_reason": choice["finish_reason"]}]);
    let of_other_route = json!({"object": "text_completion", "choices": plain});
    assert_rejects(&folder, &of_other_route.to_string(), "another route");

    // What libraries and proxies do to a response changes nothing that it says.
    for (pointer, value) in [
        ("/choices/0/message/annotations", json!([])),
        ("/usage/prompt_tokens_details", Value::Null),
        ("/sworn/temperature", json!(2)),
        ("/sworn", Value::Null),
    ] {
        verdict(&folder, &folder.read("request"), &set(&whole, pointer, value)).unwrap();
    }
}

#[test]
fn a_stream_that_any_client_could_read_as_another_text_is_rejected() {
    let (folder, stream) = after(&chat(streamed()));
    let events: Vec<&str> = stream.split_inclusive("\n\n").collect();
    let chunk = |at: usize| serde_json::from_str::<Value>(&events[at]["data: ".len()..]).unwrap();
    let changed = |at, pointer, value| format!("data: {}\n\n", set(&chunk(at), pointer, value));
    let (piece, last, usage) = (events[1], events.len() - 3, events.len() - 2);
    let lie = changed(1, "/choices/0/delta/content", json!("other"));
    for (at, event, cause) in [
        (1, lie.clone(), "not its text"),
        (1, String::new(), "not its text"),
        (1, piece.repeat(2), "not its text"),
        (1, changed(1, "/id", json!("other")), "differ in `id`"),
        (1, changed(1, "/object", Value::Null), "differ in `object`"),
        (1, changed(1, "/choices/0/finish_reason", json!("stop")), "goes on after"),
        (1, changed(1, "/usage", json!({"total_tokens": 1})), "differ in `usage`"),
        (1, format!("event: other\n{piece}"), "is not `data: `"),
        (1, format!(": \r{lie}{piece}"), "lone carriage return"),
        (1, format!("id: 1\n{piece}"), "is not `data: `"),
        (1, format!("retry: 1\n\n{piece}"), "is not `data: `"),
        (1, format!("\u{feff}{piece}"), "is not `data: `"),
        (1, changed(1, "/sworn", chunk(last)["sworn"].take()), "not in the event with"),
        (1, piece.replacen("data: {", "data: {\r", 1), "lone carriage return"),
        (1, piece.replacen("data: ", "data:", 1), "is not `data: `"),
        (1, piece.replace("\n\n", "\n"), "no empty line"),
        (1, format!("data: {{\n\n{piece}"), "JSON is refused"),
        (1, format!("data: [DONE]\n\n{piece}"), "comes after `[DONE]`"),
        (last, String::new(), "finish_reason"),
        (last, changed(last, "/sworn", Value::Null), "not in the event with"),
        (usage, changed(usage, "/usage/total_tokens", json!(1)), "usage.total_tokens"),
        (usage, changed(usage, "/sworn/nonce", json!("other")), "differ in `sworn`"),
    ] {
        let forged = [&events[..at], &[&event[..]], &events[at + 1..]].concat().concat();
        assert_rejects(&folder, &forged, cause);
    }

    let reply = super::text_of(&(0..last).map(chunk).collect::<Vec<_>>());
    let true_ending = changed(last, "/sworn/text", json!(reply));
    assert_rejects(&folder, &format!("{lie}{true_ending}data: [DONE]\n\n"), "not its text");
    let needless = format!("{}{true_ending}data: [DONE]\n\n", events[..last].concat());
    assert_rejects(&folder, &needless, "sworn.text\" is not proved");

    let verify = |response: String| {
        folder.write("response", response);
        folder.run(VERIFY)
    };
    verify(format!(": keep-alive\n\n{}", stream.trim_end())).succeeds();
    verify(format!("\u{feff}{}", events[1..].concat())).fails("byte-order mark");
    verify(events[..=usage].concat()).fails("cut off");
    verify(stream[..events[0].len() + 20].into()).fails("cut off");
}

#[test]
fn a_reply_that_was_cut_by_a_limit_which_the_request_did_not_set_says_so() {
    let (folder, _) = after(&json!({"prompt": PROMPT, "max_tokens": 1}));
    let is_cut = |line: &str, words: &[&str]| {
        let shown = folder.run_with(line, words).succeeds();
        let is_said =
            shown.lines().last().unwrap().contains("a limit that the request did not set");
        let printed = folder.run_with(&format!("{line} --json"), words).json();
        assert_eq!(printed["cut_by_prover"], is_said);
        is_said
    };
    assert!(!is_cut(VERIFY, &[]));
    folder.write("request", json!({"prompt": PROMPT}).to_string());
    assert!(is_cut(VERIFY, &[]) && !is_cut(VERIFY, &["--max-new-tokens", "1"]));
    let line = "verify m.commitment a.proof";
    assert!(is_cut(line, &["--prompt", PROMPT]) && !is_cut(line, &[]));
}

#[test]
fn a_saved_202_or_error_body_is_named_and_is_no_rejection() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    let stream = exchange(&folder, &client, &json!({"prompt": PROMPT, "stream": true}));
    let pending = (0..100).find_map(|_| {
        let response = client.post(COMPLETIONS, &json!({"prompt": PROMPT})).json();
        Some(client.proof_after(&response, &[])).filter(|reply| reply.status == 202)
    });
    let error = String::from_utf8(client.get("/v1/proofs/a").body).unwrap();
    let error_body = "a server's error body\ncode        \"proof_not_found\"\nit says     \"";
    for (body, name) in [(&pending.unwrap().body[..], "202 body"), (error.as_bytes(), error_body)] {
        folder.write("x", body);
        folder.run("verify m.commitment x").fails(name);
        folder.run("verify x a.proof").fails(name);
        folder.run("verify m.commitment a.proof --response x").fails(name);
        folder.run("inspect x").fails(name);
        let unread = Proof::from_bytes(body.into()).claim().unwrap_err();
        assert!(matches!(unread, Error::PendingBody { .. } | Error::ErrorBody { .. }));
    }
    let first = stream.lines().next().unwrap();
    for (response, cause) in [
        (format!("{first}\n\ndata: {error}\n\n").into_bytes(), error_body),
        (format!("{first}\n\ndata: {error}").into_bytes(), error_body),
        (b"<html>".into(), "neither JSON nor a stream"),
        (b"\xff\xfe{\0".into(), "not UTF-8"),
        (folder.read("request"), "no `choices`"),
    ] {
        folder.write("response", response);
        folder.run(VERIFY).fails(cause);
    }
}
