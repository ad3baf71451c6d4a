//! gpt-oss's format, with the scripted model's tokens spelt as its channels.

use serde_json::{Value, json};

use super::bodies::{assert_rejects, exchange, set, verdict};
use super::tools::{assert_request_rejected, weather};
use super::{start, with};
use crate::support::Folder;

/// The two scripts, each after the last token of its prompt.
const TOKENS: [&str; 13] = [
    "<|start|>assistant",
    "<|channel|>",
    "analysis",
    "<|message|>",
    "Let me see.",
    "<|end|>",
    "<|start|>assistant<|channel|>commentary to=functions.weather",
    " <|constrain|>json<|message|>",
    "{\"city\": ",
    "\"Oslo\"}",
    "!<|start|>assistant",
    "<|channel|>final<|message|>",
    "It is sunny.",
];
const TEMPLATE: &str = "{{ strftime_now('%F') }} {{ reasoning_effort | default('medium') }}\
    {% for tool in tools or [] %}{{ tool.function.name }}{% endfor %}\
    {% for m in messages %}<|channel|>{{ m.role[0] }}<|message|>{{ m.thinking }}{{ m.content }}\
    {{ m.tool_calls[0].function.name if m.tool_calls }}<|end|>{% endfor %}\
    {{ '!' if not tools or messages[-1].role == 'tool' }}<|start|>assistant";

fn committed() -> Folder {
    let folder = Folder::with_checkpoint("scripted");
    folder.write("model/chat_template.jinja", TEMPLATE);
    folder.edit_json("model/tokenizer.json", |tokenizer| {
        for (token, text) in
            tokenizer["added_tokens"].as_array_mut().unwrap()[1..].iter_mut().zip(TOKENS)
        {
            token["content"] = text.into();
            token["special"] = ["<|channel|>", "<|message|>", "<|end|>"].contains(&text).into();
        }
    });
    folder.run("commit model -o m --public").succeeds();
    folder
}

fn ask(more: Value) -> Value {
    let tools = json!([{"type": "function", "function": weather()}]);
    with(json!({"messages": [{"role": "user", "content": "?"}], "tools": tools}), more)
}

#[test]
fn channels_are_read_streamed_constrained_and_checked() {
    let folder = committed();
    let (_server, client) = start(&folder, "--prove on-demand");
    let proved = |request: &Value| {
        let response = exchange(&folder, &client, request);
        verdict(&folder, &folder.read("request"), &response).unwrap();
        response
    };
    // The constraint allows the special tokens that the script has.
    let mut request = ask(json!({"tool_choice": "required", "reasoning_effort": "low"}));
    let whole: Value = serde_json::from_str(&proved(&request)).unwrap();
    assert_eq!(whole["sworn"]["completion_ids"], Value::from_iter((258..267).chain([256])));
    let message = &whole["choices"][0]["message"];
    assert_eq!(message["reasoning_content"], "Let me see.");
    let function = json!({"name": "weather", "arguments": r#"{"city": "Oslo"}"#});
    assert_eq!(
        (&message["content"], &message["tool_calls"][0]["function"]),
        (&Value::Null, &function)
    );
    let other = set(&whole, "/choices/0/message/reasoning_content", json!("No."));
    assert_rejects(&folder, &other, "not its reasoning");
    assert_request_rejected(
        &folder,
        &set(&request, "/reasoning_effort", json!("high")),
        "prompt is not",
    );

    let result = json!({"role": "tool", "content": "sun"});
    request["messages"].as_array_mut().unwrap().extend([message.clone(), result]);
    let stream = proved(&with(request, json!({"tool_choice": "auto", "stream": true})));
    assert!(stream.contains(r#""content":"It is sunny.""#) && !stream.contains("<|"), "{stream}");

    let schema = json!({"const": {"day": 3}});
    let format = json!({"type": "json_schema", "json_schema": {"name": "n", "schema": schema}});
    let response = proved(&ask(json!({"tools": null, "response_format": format})));
    let whole: Value = serde_json::from_str(&response).unwrap();
    let text = whole["choices"][0]["message"]["content"].as_str().unwrap();
    assert_eq!(serde_json::from_str::<Value>(text).unwrap(), schema["const"]);
}
