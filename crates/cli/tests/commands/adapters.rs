//! Where an adapter, its base model and their tokenizer are found.

use std::fs;

use serde_json::json;

use crate::fidelity::answers_as;
use crate::support::{Folder, fixture};

pub const ADAPTER: &str = "qwen3-lora";
/// The adapter names this folder as its base.
const BASE: &str = "qwen3";
const SETTINGS: &str = "model/adapter_config.json";

fn copy(fixture_name: &str, folder: &Folder, to: &str) {
    fs::create_dir_all(folder.path(to)).unwrap();
    for file in fs::read_dir(fixture(fixture_name)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path(to).join(file.file_name())).unwrap();
    }
}

/// The base and the adapter, both in `model`.
pub fn merged_in_one_folder() -> Folder {
    let folder = Folder::with_checkpoint(BASE);
    copy(ADAPTER, &folder, "model");
    folder
}

fn apart() -> Folder {
    let folder = Folder::with_checkpoint(ADAPTER);
    copy(BASE, &folder, BASE);
    folder
}

#[test]
fn an_adapter_beside_its_base_or_apart_from_it_answers_as_in_transformers() {
    answers_as(&merged_in_one_folder(), ADAPTER);
    answers_as(&apart(), ADAPTER);

    // Some trainers save the base's configuration too.
    let folder = apart();
    fs::copy(fixture(BASE).join("config.json"), folder.path("model/config.json")).unwrap();
    answers_as(&folder, ADAPTER);
}

#[test]
fn an_adapters_own_tokenizer_template_and_end_tokens_come_first() {
    let folder = apart();
    for name in ["tokenizer.json", "tokenizer_config.json"] {
        fs::rename(folder.path(BASE).join(name), folder.path("model").join(name)).unwrap();
    }
    folder.write("qwen3/tokenizer.json", "not read");
    folder.write("model/chat_template.jinja", "{{ messages[0].content }}");
    folder.write("model/generation_config.json", json!({"eos_token_id": [0, 7]}).to_string());
    answers_as(&folder, ADAPTER);
    let facts = folder.run("inspect m.commitment --json").json();
    assert_eq!((&facts["has_chat_template"], &facts["end_tokens"]), (&json!(true), &json!([0, 7])));
    assert_eq!(facts["program_matches_config"], true);
}

#[test]
fn an_adapter_that_cannot_be_merged_is_named_and_nothing_is_committed() {
    let refused = |folder: Folder, cause| {
        folder.run("commit model -o m").fails(cause);
        assert!(folder.files().is_empty());
    };
    let changes = [
        ("peft_type", json!("PREFIX_TUNING"), "`peft_type` to \"PREFIX_TUNING\""),
        ("base_model_name_or_path", json!(null), "the adapter names no base model"),
        ("base_model_name_or_path", json!("./gone"), "base model `./gone` is not a folder"),
    ];
    for (field, value, cause) in changes {
        let folder = apart();
        folder.edit_json(SETTINGS, |settings| settings[field] = value);
        refused(folder, cause);
    }
    let renamings = [
        ("model/adapter_model.safetensors", "model/adapter_model.bin", "pickled weights"),
        (SETTINGS, "model/other.json", "has no adapter_config.json beside it"),
    ];
    for (from, to, cause) in renamings {
        let folder = merged_in_one_folder();
        fs::rename(folder.path(from), folder.path(to)).unwrap();
        refused(folder, cause);
    }
    let folder = apart();
    copy(ADAPTER, &folder, BASE);
    refused(folder, "qwen3 has an adapter too");
}
