//! Checkpoints as they are found: other spellings, unsupported ones and damaged ones.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::fidelity::answers_as;
use crate::support::{Folder, MODEL, PROMPT, id_list, ids};

const LLAMA: &str = "llama-sharded-bf16";

fn public_id(folder: &Folder) -> Value {
    folder.run("commit model -o m --public --force --json").json()["model_id"].take()
}

#[test]
fn a_configuration_of_transformers_4_gives_the_same_tokens() {
    let folder = Folder::with_checkpoint(LLAMA);
    folder.edit_json("model/config.json", |config| {
        let fields = config.as_object_mut().unwrap();
        let mut rope = fields.remove("rope_parameters").unwrap();
        let dtype = fields.remove("dtype").unwrap();
        config["rope_theta"] = rope.as_object_mut().unwrap().remove("rope_theta").unwrap();
        config["rope_scaling"] = rope;
        config["torch_dtype"] = dtype;
    });
    answers_as(&folder, LLAMA);
}

fn with_older_tokenizer(name: &str) -> Folder {
    let folder = Folder::with_checkpoint(name);
    let tokenizer: Value = serde_json::from_slice(&folder.read("model/tokenizer.json")).unwrap();
    fs::remove_file(folder.path("model/tokenizer.json")).unwrap();
    folder.write("model/vocab.json", tokenizer["model"]["vocab"].to_string());
    folder.write("model/merges.txt", "#version: 0.2\r\nt h\r\nth e\r\ni n\r\n1 2\r\n3 4\r\n");
    folder
}

#[test]
fn a_vocabulary_and_merges_stand_in_for_tokenizer_json() {
    let folder = with_older_tokenizer(MODEL);
    folder.edit_json("model/tokenizer_config.json", |settings| {
        settings["added_tokens_decoder"] = json!({"0": {"content": "<end>", "special": true}});
    });
    answers_as(&folder, MODEL);
    answers_as(&with_older_tokenizer("gpt_neox"), "gpt_neox");
    answers_as(&with_older_tokenizer("qwen2"), "qwen2");
}

#[test]
fn opts_first_token_comes_from_its_tokenizers_settings() {
    let named = |token| json!({"content": token, "normalized": true, "__type": "AddedToken"});
    let roles = json!({"bos_token": named("<start>"), "eos_token": named("<end>")});
    for file in ["model/tokenizer_config.json", "model/special_tokens_map.json"] {
        let folder = with_older_tokenizer("opt");
        folder.write("model/tokenizer_config.json", "{}");
        folder.write(file, roles.to_string());
        folder.edit_json("model/tokenizer_config.json", |all| all["add_bos_token"] = true.into());
        answers_as(&folder, "opt");
    }
}

#[test]
fn a_mistrals_tokenizer_is_taken_as_it_is_whatever_its_class() {
    let folder = Folder::with_checkpoint("mistral");
    let class = "GPT2Tokenizer";
    folder.edit_json("model/tokenizer_config.json", |all| all["tokenizer_class"] = class.into());
    answers_as(&folder, "mistral");
}

#[test]
fn ids_that_pad_the_vocabulary_are_proved_and_have_no_text() {
    let folder = Folder::with_checkpoint("qwen2");
    folder.run("commit model -o m").succeeds();
    let line = "prove m.key --max-new-tokens 40 --ignore-eos -o a.proof --json";
    let answer = folder.run_with(line, &["--prompt", PROMPT]).json();
    let tokenizer: Value = serde_json::from_slice(&folder.read("model/tokenizer.json")).unwrap();
    let known = tokenizer["model"]["vocab"].as_object().unwrap().len() as u32;
    assert!(ids(&answer["completion_ids"]).iter().any(|id| *id >= known));

    let padded = id_list(&[&ids(&answer["prompt_ids"])[..], &[known]].concat());
    let line = "generate m.key --max-new-tokens 1 --json --prompt-ids";
    assert_eq!(folder.run_with(line, &[&padded]).json()["prompt"], PROMPT);
}

#[test]
fn any_of_several_end_tokens_ends_the_text() {
    let folder = Folder::with_checkpoint("qwen3");
    let completion = |options: &[&str]| {
        folder.run("commit model -o m --force").succeeds();
        let line = "prove m.key --prompt the --max-new-tokens 9 -o a.proof --json";
        ids(&folder.run_with(line, options).json()["completion_ids"])
    };
    let free = completion(&["--ignore-eos"]);
    let last = free.iter().position(|id| *id != free[0]).unwrap();
    for ends in [[1, free[last]], [free[last], 1]] {
        folder.write("model/generation_config.json", json!({"eos_token_id": ends}).to_string());
        assert_eq!(completion(&[]), free[..=last]);
    }
}

#[test]
fn a_snapshot_of_symbolic_links_is_its_files_and_a_broken_link_is_named() {
    let folder = Folder::with_checkpoint(LLAMA);
    let id = public_id(&folder);
    fs::rename(folder.path("model"), folder.path("blobs")).unwrap();
    fs::create_dir(folder.path("model")).unwrap();
    for blob in fs::read_dir(folder.path("blobs")).unwrap() {
        let name = blob.unwrap().file_name().into_string().unwrap();
        symlink(format!("../blobs/{name}"), folder.path("model").join(name)).unwrap();
    }
    assert_eq!(public_id(&folder), id);
    for name in
        ["model-00002-of-00002.safetensors", "model.safetensors.index.json", "tokenizer.json"]
    {
        fs::remove_file(folder.path("blobs").join(name)).unwrap();
        folder.run("commit model -o n").fails(&format!("{name} is a symbolic link to a file that"));
    }
}

#[test]
fn a_model_without_a_tokenizer_takes_and_gives_ids() {
    let folder = Folder::with_checkpoint(MODEL);
    fs::remove_file(folder.path("model/tokenizer.json")).unwrap();
    assert!(folder.run("commit model -o m").stderr.contains("prompts must be token ids"));
    folder.run("generate m.key --prompt a").fails("use token ids");
    let line = "generate m.key --prompt-ids 5,6 --max-new-tokens 3 --ignore-eos";
    assert_eq!(folder.run(line).succeeds().split(',').count(), 3);
    assert!(folder.run_with(line, &["--json"]).json()["completion"].is_null());
}

#[test]
fn a_public_id_ignores_how_the_json_files_were_saved_and_a_hiding_one_is_fresh() {
    let folder = Folder::with_checkpoint(LLAMA);
    let id = public_id(&folder);
    folder.edit_json("model/config.json", |config| config["_name_or_path"] = "/private".into());
    for file in fs::read_dir(folder.path("model")).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|suffix| suffix == "json") {
            let text = fs::read_to_string(&file).unwrap();
            fs::write(file, format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).unwrap();
        }
    }
    assert_eq!(public_id(&folder), id);
    let hiding = || folder.run("commit model -o m --force --json").json()["model_id"].take();
    assert!(hiding() != id && hiding() != hiding());
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let changes = [
        ("model_type", json!("mamba"), "`model_type` to \"mamba\""),
        ("architectures", json!(["LlamaForSequenceClassification"]), "`architectures`"),
        ("sliding_window", json!(16), "`sliding_window`"),
        ("quantization_config", json!({"bits": 4}), "is quantised"),
        ("hidden_act", json!("tanh"), "`hidden_act`"),
        ("rope_parameters", json!({"rope_type": "longrope"}), "`rope_parameters.rope_type`"),
        ("num_key_value_heads", json!(4), "`num_key_value_heads`"),
        ("hidden_size", json!(1u64 << 40), "`hidden_size`"),
        ("intermediate_size", json!(29), "mlp.gate_proj.weight` has the shape [28, 18]"),
        ("num_hidden_layers", json!(3), "lacks the tensor `model.layers.2."),
    ];
    for (field, value, cause) in changes {
        let folder = Folder::with_checkpoint(LLAMA);
        folder.edit_json("model/config.json", |config| config[field] = value);
        folder.run("commit model -o m").fails(cause);
        assert!(folder.files().is_empty());
    }
}

#[test]
fn damaged_files_are_named() {
    let whole = Folder::with_checkpoint(MODEL).read("model/model.safetensors");
    let all_nan = [&whole[..whole.len() - 20_000], &[0xff; 20_000]].concat();
    let pointer = b"version https://git-lfs.github.com/spec/v1\n";
    let damages: [(&str, &[u8], &str); 8] = [
        ("config.json", b"\xff\xfe{\0}\0", "config.json is not UTF-8"),
        ("config.json", b"{\"model_type\": \"gpt2\",}", "config.json is malformed: trailing comma"),
        ("generation_config.json", b"{\"eos_token_id\": -1}", "`eos_token_id` must be a token id"),
        ("tokenizer.json", b"{\"model\": {\"type\": \"Unigram\"}}", "its model is Unigram"),
        ("model.safetensors", &whole[..whole.len() - 1], "model.safetensors is damaged"),
        ("model.safetensors", pointer, "model.safetensors is a Git LFS pointer"),
        ("tokenizer.json", pointer, "tokenizer.json is a Git LFS pointer"),
        ("model.safetensors", &all_nan, "holds NaN"),
    ];
    for (name, bytes, cause) in damages {
        let folder = Folder::with_checkpoint(MODEL);
        folder.write(&format!("model/{name}"), bytes);
        folder.run("commit model -o m").fails(cause);
        assert!(folder.files().is_empty());
    }
}

#[test]
fn missing_files_are_named() {
    let missing = [
        ("config.json", "config.json"),
        ("model-00002-of-00002.safetensors", "model-00002-of-00002.safetensors is missing"),
        ("model.safetensors.index.json", "has no model.safetensors"),
    ];
    for (name, cause) in missing {
        let folder = Folder::with_checkpoint(LLAMA);
        fs::remove_file(folder.path("model").join(name)).unwrap();
        folder.run("commit model -o m").fails(cause);
    }
    let folder = Folder::with_checkpoint(MODEL);
    fs::rename(folder.path("model/model.safetensors"), folder.path("model/pytorch_model.bin"))
        .unwrap();
    folder.run("commit model -o m").fails("holds pickled weights");

    let folder = Folder::committed();
    for model in ["./absent", "m.key"] {
        folder.run_with("commit -o n", &[model]).fails(&format!("`{model}` is not a folder"));
    }
}

#[test]
fn what_could_never_work_is_named_before_any_weight_is_committed() {
    let folder = Folder::with_checkpoint("gpt2-f32");
    folder.write("model/chat_template.jinja", "{% include 'other' %}");
    let run = folder.run("commit model -o m");
    assert!(run.code == Some(0) && run.stderr.contains("chats will fail"), "{run:?}");

    let ids = Vec::from_iter(0..65);
    folder.edit_json("model/generation_config.json", |config| config["eos_token_id"] = ids.into());
    folder.run("commit model -o n").fails("has over 64 ids");

    std::fs::remove_file(folder.path("model/tokenizer.json")).unwrap();
    folder.write("model/vocab.json", r#"{"a": 0}"#);
    folder.write("model/merges.txt", "");
    folder.write("model/tokenizer_config.json", r#"{"tokenizer_class": "CodeGenTokenizer"}"#);
    folder.run("commit model -o n").fails("how a CodeGenTokenizer splits text");
}
