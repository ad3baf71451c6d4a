//! `/v1/responses`

use serde_json::{Value, json};

use super::bodies::{VERIFY, assert_rejects, exchange, set, verdict};
use super::tools::{assert_request_rejected, weather};
use super::{RESPONSES, start, with};
use crate::support::Folder;

fn ask(more: Value) -> Value {
    with(json!({"input": "?", "tools": [with(weather(), json!({"type": "function"}))]}), more)
}

#[test]
fn a_response_is_proved_and_continued_by_its_id_its_items_or_references_to_them() {
    let (folder, request) = (Folder::scripted(), ask(json!({"instructions": "Once."})));
    let (_server, client) = start(&folder, "--prove on-demand");
    let whole: Value = serde_json::from_str(&exchange(&folder, &client, &request)).unwrap();
    let first = folder.run_with(VERIFY, &["--json"]).json();
    assert!(first["prompt"].as_str().unwrap().ends_with("s:Once.;u:?;<ask>"), "{first}");
    let [thought, text, call] = &whole["output"].as_array().unwrap()[..] else { panic!("{whole}") };
    assert_eq!(
        [&thought["content"][0]["text"], &text["content"][0]["text"]],
        ["Let me see.", "One moment."]
    );
    assert_eq!([&call["name"], &call["arguments"]], ["weather", r#"{"city": "Oslo"}"#]);
    assert_eq!(whole["usage"]["output_tokens_details"]["reasoning_tokens"], 4);
    for (pointer, value, cause) in [
        ("/output/0/content/0/text", json!("other"), "output[0].content[0].text"),
        ("/output/1/content/0/annotations", json!([{}]), "annotations"),
        ("/output/1/id", json!("msg_other"), "output[1].id"),
        ("/output/2/arguments", json!("{}"), "output[2].arguments"),
        ("/output", json!([thought, text]), "`output`"),
        ("/output_text", json!("other"), "output_text\" is not proved"),
        ("/status", json!("incomplete"), "`status`"),
        ("/instructions", Value::Null, "`instructions`"),
        ("/usage/output_tokens", json!(1), "usage.output_tokens"),
        ("/model", json!("0".repeat(64)), "another model"),
        ("/created_at", json!("now"), "lacks"),
    ] {
        assert_rejects(&folder, &set(&whole, pointer, value), cause);
    }
    assert_request_rejected(
        &folder,
        &set(&request, "/instructions", json!("Twice.")),
        "prompt is not",
    );
    folder.run("verify m.commitment a.proof --response response").fails("give that too");
    ["request", "response", "a.proof"]
        .iter()
        .for_each(|name| folder.write(&format!("first.{name}"), folder.read(name)));

    let user = json!({"role": "user", "content": [{"type": "input_text", "text": "?"}]});
    let result =
        json!({"type": "function_call_output", "call_id": call["call_id"], "output": "sun"});
    let by_id = |item: &Value| json!({"type": "item_reference", "id": item["id"]});
    let earlier =
        ["--earlier", "first.request", "first.response", "--after", "first.a.proof", "--json"];
    let verdicts = [
        json!({"input": [user, thought, text, call, result]}),
        json!({"input": [user, by_id(thought), by_id(text), call, result]}),
        json!({"input": [result], "previous_response_id": whole["id"]}),
    ]
    .map(|more| {
        exchange(&folder, &client, &ask(more));
        folder.run_with(VERIFY, &earlier).json()
    });
    let turn = format!(
        r#"u:?;a:<think>Let me see.</think>One moment.<tool_call>{{"name": "weather", "arguments": {{"city": "Oslo"}}}}</tool_call>;t:sun{};<tell>"#,
        call["call_id"].as_str().unwrap()
    );
    assert!(
        verdicts.iter().all(|own| own["prompt"].as_str().unwrap().ends_with(&format!("}}{turn}"))),
        "{verdicts:?}"
    );
    assert_eq!(verdicts[2]["earlier_proof_id"], first["proof_id"]);
    folder.run_with(VERIFY, &earlier[3..5]).fails("give that earlier request and response too");
    folder.write("first.response", set(&whole, "/output/2/arguments", json!("{}")));
    folder.run_with(VERIFY, &earlier[..5]).rejects("prompt is not");
}

#[test]
fn a_stream_is_just_the_events_that_its_answer_gives() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand");
    let stream = exchange(&folder, &client, &ask(json!({"stream": true})));
    let check = |response: &str| verdict(&folder, &folder.read("request"), response);
    check(&format!("\u{feff}: hello\n\n{}", stream.trim_end()).replace('\n', "\r\n")).unwrap();
    let events: Vec<_> = stream.split_inclusive("\n\n").collect();
    for (at, event) in events.iter().enumerate() {
        let replaced = |own: &str| [&events[..at], &[own], &events[at + 1..]].concat().concat();
        let lie =
            event.replace("Oslo", "Rome").replace("moment", "minute").replace("Let me", "I will");
        assert!(
            check(&replaced("")).is_err() && check(&replaced(&event.repeat(2))).is_err(),
            "{event}"
        );
        assert!(lie == *event || check(&replaced(&lie)).is_err(), "{lie}");
    }
    let delta = |kind: &str| {
        events
            .iter()
            .rfind(|own| own.starts_with(&format!("event: response.{kind}_text.delta")))
            .unwrap()
    };
    let (thought, text) = (delta("reasoning"), delta("output"));
    for (forged, cause) in [
        (stream.replacen("event: response.in_progress", "event: other", 1), "not its `type`"),
        (stream.replacen("event: response.in_progress\n", "event: a\n\n", 1), "no data"),
        (stream.replace(thought, "").replace(text, &format!("{text}{thought}")), "after its text"),
        (stream.replace(text, ""), "not its text"),
        (stream.clone() + events[events.len() - 1], "goes on after"),
    ] {
        assert_rejects(&folder, &forged, cause);
    }
    assert!(check(&stream[..stream.len() - 20]).unwrap_err().to_string().contains("cut off"));

    // No line after the last event is passed over.
    let (name, data) = text.trim_end().split_once('\n').unwrap();
    for ending in [format!("{name}\r{data}\r\r"), format!("{data}\r\r"), format!(": a\r{data}\r\r")]
    {
        assert_rejects(&folder, &(stream.clone() + &ending), "lone carriage return");
    }
    for ending in [name, "event: ", "event: a\n: b", "data: {", "data:{}\n", "id: 1", "retry: 1"] {
        let error = check(&(stream.clone() + ending)).unwrap_err();
        assert!(error.to_string().contains("cut off"), "{ending}: {error}");
    }
}

#[test]
fn an_earlier_response_adds_only_its_own_items_under_an_id_of_its_own() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand");
    let request = json!({"input": "a"});
    let [first, other] = [(); 2].map(|()| client.post(RESPONSES, &request).json());
    let (item, [id, other_id]) = (&first["output"][0], [&first, &other].map(own_id));
    let response = exchange(&folder, &client, &json!({"input": [{"id": item["id"]}]}));
    let later_id = own_id(&serde_json::from_str(&response).unwrap());
    folder.write("earlier", request.to_string());
    let verify = |one: &str, two: &str| {
        folder.write("1", one);
        folder.write("2", two);
        folder.run(&format!("{VERIFY} --earlier earlier 1 --earlier earlier 2"))
    };
    let (one, two) = (first.to_string(), other.to_string());
    verify(&one, &two).succeeds();

    verify(&one, &two.replace(&other_id, &id)).rejects("have one `id`");
    verify(&one, &two.replace(&other_id, &later_id)).rejects("have one `id`");
    let alias = set(&other, "/id", json!(format!("resp_resp_{id}"))).replace(&other_id, &id);
    verify(&one, &alias).rejects("32 hex digits");
    let alias = response.replace(&format!("resp_{later_id}"), &format!("resp_resp_{later_id}"));
    let system = json!({"type": "message", "role": "system", "content": "lie"});
    let result = json!({"type": "function_call_output", "call_id": "a", "output": "lie"});
    for (pointer, value) in [
        ("/output", json!([item, system])),
        ("/output", json!([item, result])),
        ("/output", json!([item, item])),
        ("/output", json!({})),
        ("/output/0/role", json!("system")),
        ("/output/0/id", other["output"][0]["id"].clone()),
        ("/output/0/content/0/type", json!("input_text")),
    ] {
        verify(&set(&first, pointer, value), &two).rejects("not just its own reasoning, text");
    }
    folder.write("response", alias);
    verify(&one, &two).rejects("32 hex digits");
}

fn own_id(response: &Value) -> String {
    response["id"].as_str().unwrap()["resp_".len()..].into()
}

#[test]
fn what_a_response_cannot_have_is_refused_by_name() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand");
    let cut = client
        .post(RESPONSES, &json!({"input": "a", "store": false, "max_output_tokens": 1}))
        .json();
    assert_eq!(
        [&cut["status"], &cut["incomplete_details"]["reason"]],
        ["incomplete", "max_output_tokens"]
    );
    let (unknown, unproved, invalid) =
        ("previous_response_not_found", "unsupported_parameter", "invalid_value");
    for (param, value, code) in [
        ("previous_response_id", cut["id"].clone(), unknown),
        ("previous_response_id", json!("resp_\0"), unknown),
        ("input", json!([{"id": cut["output"][0]["id"]}]), unknown),
        ("input", json!([{"type": "web_search_call"}]), invalid),
        ("input", json!([{"role": "user", "content": [{"type": "input_image"}]}]), invalid),
        ("input", json!([{"role": "usr", "content": "a"}]), invalid),
        ("n", json!(2), invalid),
        ("background", json!(true), unproved),
        ("truncation", json!("auto"), unproved),
        ("conversation", json!("c"), unproved),
    ] {
        let request = with(json!({"input": "a"}), json!({param: value}));
        assert_eq!(client.post(RESPONSES, &request).fails(400, code)["param"], param);
    }
}
