//! Tools, reasoning and schemas in chats, with a model that follows a script.

use serde_json::{Value, json};

use super::bodies::{assert_rejects, exchange, set, verdict};
use super::{CHAT, start, with};
use crate::support::Folder;

pub fn weather() -> Value {
    json!({"name": "weather", "parameters": {"properties": {"city": {"type": "string"}}}})
}

fn ask(more: Value) -> Value {
    let tools = json!([{"type": "function", "function": weather()}]);
    with(json!({"messages": [{"role": "user", "content": "?"}], "tools": tools}), more)
}

#[track_caller]
pub fn assert_request_rejected(folder: &Folder, request: &str, cause: &str) {
    let response = String::from_utf8(folder.read("response")).unwrap();
    let outcome = verdict(folder, request.as_bytes(), &response);
    let is_named =
        matches!(&outcome, Err(sworn::Error::Rejected(why)) if why.to_string().contains(cause));
    assert!(is_named, "wanted {cause}: {outcome:?} for {request}");
}

#[test]
fn a_tool_loop_is_proved_and_no_part_of_it_can_be_changed() {
    let (folder, mut request) = (Folder::scripted(), ask(json!({})));
    let (_server, client) = start(&folder, "--prove on-demand");
    let response = exchange(&folder, &client, &request);
    verdict(&folder, &folder.read("request"), &response).unwrap();
    let whole: Value = serde_json::from_str(&response).unwrap();
    let (choice, message) = (&whole["choices"][0], &whole["choices"][0]["message"]);
    let call = &message["tool_calls"][0];
    assert_eq!(
        [&message["reasoning_content"], &message["content"]],
        ["Let me see.", "One moment."]
    );
    assert_eq!(call["function"], json!({"name": "weather", "arguments": r#"{"city": "Oslo"}"#}));
    assert_eq!(
        (&choice["finish_reason"], call["id"].as_str().unwrap().len()),
        (&json!("tool_calls"), 9)
    );

    for (place, value, cause) in [
        (
            "message/tool_calls/0/function/arguments",
            json!(r#"{"city": "Rome"}"#),
            "function.arguments",
        ),
        ("message/tool_calls/0/function/name", json!("other"), "function.name"),
        ("message/tool_calls/0/function/Name", Value::Null, "Name\" is not proved"),
        ("message/tool_calls/0/id", json!("abcdefghi"), "tool_calls[0].id"),
        ("message/tool_calls/0/index", json!(1), "`index`"),
        ("message/tool_calls", json!([call, call]), "`tool_calls` is not the proof's"),
        ("message/tool_calls", Value::Null, "`tool_calls` is not the proof's"),
        ("message/tool_calls", call.clone(), "not a list"),
        ("message/reasoning_content", Value::Null, "not its reasoning"),
        ("message/content", Value::Null, "not its text"),
        ("finish_reason", json!("stop"), "finish_reason"),
        ("sworn", json!({}), "out of place"),
    ] {
        assert_rejects(&folder, &set(&whole, &format!("/choices/0/{place}"), value), cause);
    }
    for (pointer, value, cause) in [
        ("/tools/0/function/description", json!("other"), "prompt is not"),
        ("/tools/0/function/parameters/properties/city/type", json!("null"), "prompt is not"),
        ("/chat_template_kwargs", json!({"enable_thinking": false}), "prompt is not"),
        ("/tool_choice", json!("required"), "constraint is not"),
        ("/tool_choice", json!("none"), "not its text"),
        ("/response_format", json!({"type": "json_object"}), "constraint is not"),
    ] {
        assert_request_rejected(&folder, &set(&request, pointer, value), cause);
    }
    folder.run("verify m.commitment a.proof --response response").rejects("give the request too");

    // The reply goes back as a client library holds it.
    let held = with(message.clone(), json!({"refusal": null, "annotations": [], "parsed": {}}));
    let result = json!({"role": "tool", "tool_call_id": call["id"], "content": "sun"});
    request["messages"].as_array_mut().unwrap().extend([held, result]);
    let response = exchange(&folder, &client, &request);
    verdict(&folder, &folder.read("request"), &response).unwrap();
    assert!(response.contains(r#"{"content":"It is sunny.","role":"assistant"}"#), "{response}");
    let other = set(&request, "/messages/1/tool_calls/0/function/arguments", json!("{}"));
    assert_request_rejected(&folder, &other, "prompt is not");
}

#[test]
fn a_stream_has_the_reasoning_the_text_and_each_call_whole() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand");
    let stream = exchange(&folder, &client, &ask(json!({"stream": true})));
    verdict(&folder, &folder.read("request"), &stream).unwrap();
    let event =
        |part| stream.split_inclusive("\n\n").find(|own| own.contains(part)).expect(&stream);
    let (call, text) = (event("Oslo"), event(r#""content":"One moment.""#));
    for (forged, cause) in [
        (stream.replace("Oslo", "Rome"), "function.arguments"),
        (stream.replace(call, ""), "`tool_calls` is not"),
        (stream.replace(call, &call.repeat(2)), "`index`"),
        (stream.replace(r#""index":0,"type""#, r#""type""#), "`index`"),
        (stream.replace(event(r#""reasoning_content":"Let me""#), ""), "not its reasoning"),
        (stream.replace(text, &text.replace("content", "reasoning_content")), "not its text"),
    ] {
        assert_rejects(&folder, &forged, cause);
    }

    // A call that the limit cuts is text, and nothing of it is lost.
    let cut = client.post(CHAT, &ask(json!({"stream": true, "max_tokens": 7}))).chunks();
    let deltas = cut.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str());
    assert_eq!(deltas.collect::<String>(), "One moment.<tool_call>\n{\"name\": \"weather\", ");
}

#[test]
fn a_named_tool_a_strict_one_and_a_format_each_constrain_the_proof() {
    let folder = Folder::scripted();
    let (_server, client) = start(&folder, "--prove on-demand");
    let schema = json!({"properties": {"day": {"enum": [3]}}, "required": ["day"]});
    let tools = |function| json!([{"type": "function", "function": function}]);
    let clock = json!({"name": "clock", "parameters": schema});
    let named = json!({"tools": tools(clock), "tool_choice": {"type": "function", "function": {"name": "clock"}}});
    let strict =
        json!({"tools": tools(json!({"name": "weather", "strict": true, "parameters": schema}))});
    let format = json!({"type": "json_schema", "json_schema": {"name": "n", "schema": schema}});
    let arguments = "/tool_calls/0/function/arguments";
    for (more, place, changed, value) in [
        (named, arguments, "/tool_choice", json!("auto")),
        (strict, arguments, "/parallel_tool_calls", json!(false)),
        (
            json!({"response_format": format, "tools": null}),
            "/content",
            "/response_format/json_schema/schema/properties/day/enum",
            json!([3, 4]),
        ),
    ] {
        let request = ask(more);
        let response = exchange(&folder, &client, &request);
        verdict(&folder, &folder.read("request"), &response).unwrap();
        let whole: Value = serde_json::from_str(&response).unwrap();
        let text =
            whole["choices"][0]["message"].pointer(place).expect(&response).as_str().unwrap();
        assert_eq!(serde_json::from_str::<Value>(text).unwrap(), json!({"day": 3}));
        assert_request_rejected(&folder, &set(&request, changed, value), "constraint is not");
    }

    let unique = json!({"type": "json_schema", "json_schema": {"schema": {"uniqueItems": true}}});
    for (param, value, cause) in [
        ("response_format", unique, "`uniqueItems` cannot be enforced"),
        ("tools", json!([{"type": "web_search"}]), "`function`"),
        (
            "tools",
            tools(json!({"name": "f", "strict": true, "parameters": {"not": {}}})),
            "tool \"f\"",
        ),
        ("tool_choice", json!({"type": "function", "function": {"name": "f"}}), "not among"),
    ] {
        let error = client.post(CHAT, &ask(json!({param: value}))).fails(400, "invalid_value");
        assert!(
            error["param"] == param && error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }
}
