//! `--json-schema`

use serde_json::{Value, json};

use crate::support::Folder;

const SCHEMA: &str = r#"{"type": "object", "required": ["z", "a"], "properties":
    {"z": {"enum": ["é", 1]}, "a": {"type": "array", "items": {"type": "integer"}, "maxItems": 2}}}"#;

#[test]
fn a_reply_keeps_to_its_schema_and_verifies_under_no_other() {
    let folder = Folder::scripted();
    folder.write("schema", format!("\u{feff}{SCHEMA}\n").replace('\n', "\r\n"));
    folder.write("same", SCHEMA.replace(r#"["é", 1]"#, r#"[1, "é"], "title": "Z""#));
    folder.write("wider", SCHEMA.replace("2}", "3}"));
    for prompt in ["--chat --prompt a", "--prompt a --temperature 1 --seed 1"] {
        let proved = folder
            .run(&format!("prove m.key -o a.proof --json --json-schema schema {prompt}"))
            .json();
        let reply = proved["reply"].as_str().unwrap();
        let value: Value = serde_json::from_str(reply).unwrap();
        assert!([json!("é"), json!(1)].contains(&value["z"]) && value["a"].is_array(), "{reply}");
        assert_eq!((&proved["stop"], &proved["constrained"]), (&json!("eos"), &json!(true)));

        let verify = |options: &str| folder.run(&format!("verify m.commitment a.proof {options}"));
        verify(&format!("{prompt} --json-schema same")).succeeds();
        verify("--json-schema schema").succeeds();
        verify(&format!("{prompt} --json-schema wider")).rejects("that of another schema");
        verify("--json-schema wider").rejects("that of another schema");
        verify(prompt).rejects("it has one, and the request has none");
    }
    folder.run("prove m.key -o a.proof --prompt a").succeeds();
    folder
        .run("verify m.commitment a.proof --json-schema schema")
        .rejects("constraint is not the expected one: it has none");
}

#[test]
fn a_schema_that_cannot_be_used_says_why() {
    let folder = Folder::scripted();
    for (schema, options, cause) in [
        ("{", "", "the JSON is refused"),
        (r#"{"type": "string", "type": "null"}"#, "", "comes twice"),
        (r#"{"if": {}}"#, "", "`if` cannot be enforced"),
        ("{}", "--ignore-eos", "end token"),
    ] {
        folder.write("schema", schema);
        folder
            .run(&format!("generate m.key --prompt a --json-schema schema {options}"))
            .fails(cause);
    }
}

#[test]
fn a_reply_that_the_decoder_turns_into_another_text_is_no_answer() {
    let folder = Folder::with_checkpoint("scripted");
    folder.edit_json("model/tokenizer.json", |all| {
        let spaces = json!({"type": "Replace", "pattern": {"String": "▁"}, "content": " "});
        all["decoder"] = json!({"type": "Sequence", "decoders": [all["decoder"], spaces]});
    });
    folder.run("commit model -o m --public").succeeds();
    let prove = |value: &str, options: &str| {
        folder.write("schema", json!({"const": value}).to_string());
        folder.run(&format!("prove m.key -o a.proof --prompt a --json-schema schema {options}"))
    };
    prove("é", "--max-new-tokens 2").succeeds();
    for cut in ["", "--max-new-tokens 5", "--stop b"] {
        prove("▁ab", cut).fails("another text than the constraint allowed");
    }
}
