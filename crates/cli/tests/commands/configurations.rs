//! What `commit` publishes of a configuration, and what it says of one.

use serde_json::{Value, json};

use crate::support::Folder;

const LLAMA: &str = "llama-sharded-bf16";

/// What `commit` writes to standard error.
fn notes(folder: &Folder) -> String {
    let run = folder.run("commit model -o m --public --force");
    let notes = run.stderr.clone();
    run.succeeds();
    notes
}

#[test]
fn a_field_that_the_program_does_not_follow_from_changes_no_byte_of_the_commitment() {
    let folder = Folder::with_checkpoint(LLAMA);
    assert!(!notes(&folder).contains("note:"));
    let plain = folder.read("m.commitment");
    folder.edit_json("model/config.json", |config| {
        for field in ["name_or_path", "finetuning_task", "prefix", "trained_by"] {
            config[field] = "secret".into();
        }
        config["architectures"] = json!(["SecretForCausalLM"]);
        config["id2label"] = json!({"0": "secret"});
        config["rope_parameters"]["tuned_on"] = "secret".into();
        config["secret"] = Value::Null;
    });
    let config = String::from_utf8(folder.read("model/config.json")).unwrap();
    folder.write("model/config.json", config.replacen('{', r#"{"_limit": Infinity,"#, 1));
    let notes = notes(&folder);
    assert!(notes.contains("has `rope_parameters.tuned_on`, `trained_by`, which"), "{notes}");
    assert!(folder.read("m.commitment") == plain);
    assert_eq!(folder.run("inspect m.commitment --json").json()["program_matches_config"], true);
}

#[test]
fn a_tokenizers_end_token_that_is_not_the_models_is_named() {
    let folder = Folder::with_checkpoint("qwen3");
    let with_ends = |ids: Value| {
        folder.write("model/generation_config.json", json!({"eos_token_id": ids}).to_string());
        notes(&folder)
    };
    assert!(!with_ends(json!([5, 0])).contains("note:"));
    let note = r#"end token "<end>" (id 0) is not among the model's, [5]"#;
    assert!(with_ends(json!(5)).contains(note));
    assert_eq!(folder.run("inspect m.commitment --json").json()["end_tokens"], json!([5]));

    let older = json!({"eos_token": {"content": "<start>"}});
    folder.write("model/special_tokens_map.json", older.to_string());
    assert!(with_ends(json!(0)).contains(r#""<start>" (id 1) is not among"#));
}
