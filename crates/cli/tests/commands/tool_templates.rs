//! Tools and variables in chat templates, against what `scripts/make_tool_fixtures.py` recorded.

use serde_json::{Value, json};
use sworn::Commitment;
use sworn::internal;
use sworn::openai::RequestBody;

use crate::support::{Folder, fixture, ids};

fn committed(template: &Value) -> Commitment {
    let folder = Folder::with_checkpoint("scripted");
    std::fs::remove_file(folder.path("model/chat_template.jinja")).unwrap();
    folder.edit_json("model/tokenizer_config.json", |all| all["chat_template"] = template.clone());
    folder.run("commit model -o m --public").succeeds();
    Commitment::open(folder.path("m.commitment")).unwrap()
}

fn prompt(commitment: &Commitment, request: &str) -> sworn::Result<Vec<u32>> {
    let body = RequestBody::from_bytes(request.as_bytes())?;
    Ok(internal::statement(commitment, &body.requests[0], None)?.tokens)
}

#[test]
fn tools_calls_and_variables_get_the_ids_of_transformers() {
    let shown = |ids: Vec<u32>| {
        Vec::from_iter(ids.into_iter().map(|id| id as u8)).escape_ascii().to_string()
    };
    for line in std::fs::read_to_string(fixture("tools.jsonl")).unwrap().lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        let commitment = committed(&record["template"]);
        for case in record["requests"].as_array().unwrap() {
            let (own, expected) =
                (prompt(&commitment, case[0].as_str().unwrap()).unwrap(), ids(&case[1]));
            assert!(own == expected, "{}\n{}", shown(own), shown(expected));
        }
    }
}

#[test]
fn a_tool_or_a_call_that_the_model_would_not_see_or_could_not_make_is_refused() {
    let texts = "{% for m in messages %}{{ m.content }}{% endfor %}";
    let (user, tools) = (json!({"role": "user", "content": "f"}), ["f", "g"]);
    let tools = tools.map(|name| json!({"type": "function", "function": {"name": name}}));
    let call = json!({"role": "assistant", "content": null, "tool_calls": tools});
    let with_tools = json!({"messages": [user], "tools": tools});
    for (more, request, cause) in [
        ("", with_tools.clone(), "the tool \"f\" would not reach"),
        ("<tool_call>{{ tools[0] }}", with_tools.clone(), "the tool \"g\" would not reach"),
        ("{{ tools }}", with_tools, "a form that Sworn cannot read"),
        ("", json!({"messages": [user, call, user]}), "message 2, of the role \"assistant\""),
    ] {
        let commitment = committed(&format!("{texts}{more}").into());
        let error = prompt(&commitment, &request.to_string()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        let unused = json!({"messages": [user], "tools": tools, "tool_choice": "none"});
        prompt(&commitment, &unused.to_string()).unwrap();
    }
}

#[test]
fn a_name_that_a_call_could_not_spell_and_channels_that_the_prompt_does_not_open_are_refused() {
    let tools = json!([{"type": "function", "function": {"name": "a b"}}]);
    let request = json!({"messages": [{"role": "user", "content": "f"}], "tools": tools});
    for (markers, cause) in
        [("<|tool_call>", "cannot name \"a b\""), ("<|channel|><|message|>", "cannot read")]
    {
        let commitment = committed(&format!("{{{{ [messages, tools] }}}}{markers}").into());
        let error = prompt(&commitment, &request.to_string()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_request_cannot_set_what_sworn_or_the_commitment_gives_a_template() {
    let folder = Folder::scripted();
    let run = |kwargs| {
        folder.run_with("generate m.key --chat --prompt a --json --chat-template-kwargs", &[kwargs])
    };
    assert_eq!(run(r#"{"enable_thinking": false, "unused": 1}"#).json()["prompt"], "u:a;!<tell>");
    for name in ["messages", "_sworn_one", "bos_token", "raise_exception", "range", "chat_template"]
    {
        let line = "generate m.key --chat --prompt a --chat-template-kwargs";
        folder
            .run_with(line, &[&json!({name: 1}).to_string()])
            .fails("not a variable that a request may set");
    }
    folder
        .run("generate m.key --chat --prompt a --chat-template-kwargs []")
        .fails("not a JSON object");
    folder.run(r#"generate m.key --prompt a --chat-template-kwargs {"a":1}"#).fails("for a chat");
}
