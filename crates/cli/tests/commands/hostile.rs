//! A commitment's tokenizer and configuration, as a hostile owner might write them.

use serde_json::{Value, json};
use sworn::internal::parts;
use sworn_checkpoints::Checkpoint;
use sworn_verifier::{Commitment, Proof};

use crate::support::{Folder, Run};

/// 2 GiB, where the system can cap memory, and 10 s of processor time.
pub const CAPS: &[&str] =
    if cfg!(target_os = "linux") { &["-v 2097152", "-t 10"] } else { &["-t 10"] };

fn inspect(folder: &Folder) -> Run {
    folder.limited(CAPS, "inspect x.commitment")
}

/// Sets parts of the tokenizer, each named by a JSON pointer.
fn forge_tokenizer(folder: &Folder, parts: &[(&str, Value)]) {
    folder.forge_commitment(|description, _| {
        let mut tokenizer: Value = serde_json::from_str(&description.tokenizer).unwrap();
        for (pointer, value) in parts {
            *tokenizer.pointer_mut(pointer).unwrap() = value.clone();
        }
        description.tokenizer = tokenizer.to_string();
    });
}

/// Verifies `a.proof`, relabelled so that its tokens get as far as the forged description.
pub fn verify(folder: &Folder, options: &str) -> Run {
    let honest = folder.read("a.proof");
    let mut proof = Proof::from_bytes(&honest).unwrap();
    proof.header.statement.model_id =
        Commitment::from_bytes(&folder.read("x.commitment")).unwrap().id();
    folder.write("x.proof", proof.to_bytes());
    folder.limited(CAPS, &format!("verify x.commitment x.proof {options}"))
}

#[test]
fn steps_that_could_blow_up_hang_or_panic_are_refused() {
    let doubling = json!({"type": "Replace", "pattern": {"String": "a"}, "content": "aa"});
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true});
    let backtracking = json!({"type": "Split", "pattern": {"Regex": "(a*)*\\1b"},
        "behavior": "Isolated", "invert": false});
    let text = json!({"Sequence": {"id": "A", "type_id": 0}});
    let template = |single: Value| {
        let flood = json!({"x": {"id": "x", "ids": vec![1; 100], "tokens": []}});
        json!({"type": "TemplateProcessing", "single": single, "special_tokens": flood})
    };
    let special = |name: &str| json!({"SpecialToken": {"id": name, "type_id": 0}});
    let many_added: Vec<_> = (0..300).map(|at| json!({"content": format!("{at:1000}")})).collect();
    let forgeries = [
        ("/normalizer", json!({"type": "Sequence", "normalizers": vec![&doubling; 60]}), "Replace"),
        ("/normalizer", json!({"type": "Precompiled", "precompiled_charsmap": "!"}), "Precompiled"),
        ("/normalizer", json!({"pattern": {"Regex": ""}, "content": "untyped"}), "malformed"),
        ("/normalizer", json!({"type": "\u{1b}[2J Verified:"}), "has a ? step"),
        ("/pre_tokenizer", backtracking, "Split"),
        ("/pre_tokenizer", json!({"type": "FixedLength", "length": 0}), "FixedLength"),
        ("/decoder", json!({"type": "Sequence", "decoders": vec![&bytes; 60]}), "ByteLevel"),
        ("/decoder", json!({"type": "Sequence", "decoders": [{"type": "Sequence"}]}), "Sequence"),
        ("/decoder", json!({"type": "Strip", "content": "a", "start": 9, "stop": 9}), "Strip"),
        ("/post_processor", template(json!([text, text])), "malformed"),
        ("/post_processor", template(json!([special("absent"), text])), "malformed"),
        ("/post_processor", template(json!([special("x"), text])), "past the limit of 64"),
        ("/model/dropout", json!(0.5), "random"),
        ("/model/continuing_subword_prefix", json!("####"), "continuing_subword_prefix"),
        ("/model/merges", json!([["<start>", "<start>"]]), "not in its vocabulary"),
        ("/model/merges", json!([["a", "b"]]), "not in its vocabulary"),
        ("/model/vocab/a", json!(0), "one id"),
        ("/model/vocab", json!({"a".repeat(1 << 20): 0}), "past the limit of 1024"),
        ("/model/vocab", json!({}), "is empty"),
        ("/added_tokens", json!([{"content": "a".repeat(1025)}]), "past the limit of 1024"),
        ("/added_tokens", json!(many_added), "bytes of added tokens"),
        ("/added_tokens", json!([{"content": " ", "lstrip": true, "rstrip": true}]), "white space"),
    ];
    let (folder, _) = Folder::proved();
    for (pointer, value, cause) in forgeries {
        forge_tokenizer(&folder, &[(pointer, value)]);
        verify(&folder, "--prompt a").fails(cause);
    }
}

#[test]
fn a_tokenizer_that_cannot_be_read_stops_only_what_needs_text() {
    const CAUSE: &str = "its model is Unigram";
    let folder = Folder::with_checkpoint("scripted");
    let mut checkpoint = Checkpoint::open(&folder.path("model"), None, None).unwrap();
    checkpoint.description.tokenizer = r#"{"model": {"type": "Unigram"}}"#.into();
    let (model, device) = (parts::model(checkpoint), sworn::Device::cpu());
    sworn::commit(&model, folder.path("m"), &Default::default(), &device).unwrap();
    folder.run("prove m.key --prompt-ids 1,2 -o a.proof").succeeds();
    folder.run("generate m.key --prompt-ids 1,2 --stop a").fails(CAUSE);

    let verify = |options: &str| folder.run(&format!("verify m.commitment a.proof {options}"));
    let verdict = verify("--prompt-ids 1,2 --completion-ids 256 --json").json();
    assert!(verdict["completion"].is_null());
    verify("--prompt-ids 1,3").rejects("prompt is not the expected one");
    folder.write("request", json!({"prompt": [1, 2]}).to_string());
    verify("--request request").succeeds();

    let choice = json!({"index": 0, "text": "", "finish_reason": "stop"});
    folder.write("response", json!({"object": "text_completion", "choices": [choice]}).to_string());
    folder.write("empty", "");
    for options in ["--prompt a", "--completion-file empty", "--response response"] {
        verify(options).fails(CAUSE);
    }
    // Without the tokens' bytes, nothing shows that a proof with a stop string is false.
    let honest = folder.read("a.proof");
    let mut proof = Proof::from_bytes(&honest).unwrap();
    proof.header.statement.stop_strings = vec!["a".into()];
    folder.write("a.proof", proof.to_bytes());
    verify("--prompt-ids 1,2").fails(CAUSE);
}

#[test]
fn json_that_is_deep_or_wide_is_refused() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let wide = format!("[{}0]", "0,".repeat(4 << 20));
    let forgeries = [
        (format!(r#"{{"model": {{"merges": {deep}}}}}"#), "malformed"),
        (format!(r#"{{"model": {{}}, "decoder": {deep}}}"#), "malformed"),
        (format!(r#"{{"model": {{"merges": {wide}}}}}"#), "JSON values"),
    ];
    let folder = Folder::committed();
    for (tokenizer, cause) in forgeries {
        folder.forge_commitment(|description, _| description.tokenizer = tokenizer);
        assert!(inspect(&folder).succeeds().contains(cause));
    }
    folder.forge_commitment(|description, _| description.config = wide);
    inspect(&folder).fails("its configuration passes");
    folder.forge_commitment(|description, _| description.compiler = "x".repeat(257));
    inspect(&folder).fails("the name of its compiler");
}

#[test]
fn a_statement_that_would_decode_to_a_huge_text_is_refused_first() {
    let folder = Folder::with_checkpoint("llama-biased-f16");
    folder
        .edit_json("model/config.json", |config| config["max_position_embeddings"] = 20_000.into());
    folder.run("commit model -o m --context 20000").succeeds();
    folder.run("prove m.key --prompt-ids 1 --max-new-tokens 1 -o a.proof").succeeds();
    let long = "a".repeat(1024);
    forge_tokenizer(
        &folder,
        &[("/model", json!({"vocab": {long: 1}, "merges": []})), ("/added_tokens", json!([]))],
    );

    let honest = folder.read("a.proof");
    let mut proof = Proof::from_bytes(&honest).unwrap();
    proof.header.statement.tokens.splice(0..0, [1; 1 << 14]);
    proof.header.statement.prompt_len += 1 << 14;
    folder.write("a.proof", proof.to_bytes());
    verify(&folder, "").fails("bytes in one text");
}

#[test]
fn the_costliest_allowed_steps_stay_within_the_caps() {
    let (folder, _) = Folder::proved();
    let normalizers = json!([
        {"type": "NFC"}, {"type": "Lowercase"}, {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]);
    let splitters = json!([
        {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": true},
        {"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true},
    ]);
    let added: Vec<_> = (0..250).map(|at| json!({"content": format!("{at:1000}")})).collect();
    let parts = [
        ("/normalizer", json!({"type": "Sequence", "normalizers": normalizers})),
        ("/pre_tokenizer", json!({"type": "Sequence", "pretokenizers": splitters})),
        ("/added_tokens", json!(added)),
    ];
    forge_tokenizer(&folder, &parts);
    folder.write("prompt.txt", " ".repeat(100_000));
    verify(&folder, "--prompt-file prompt.txt").rejects("prompt is not the expected one");
}

#[test]
fn the_most_patterns_with_the_most_states_stay_within_the_limits() {
    let (folder, _) = Folder::proved();
    let split = json!({"type": "Split", "pattern": {"Regex": ".*b|.{1,124}?"},
        "behavior": "Contiguous", "invert": false});
    let steps = json!({"type": "Sequence", "pretokenizers": vec![split; 8]});
    forge_tokenizer(&folder, &[("/pre_tokenizer", steps)]);
    folder.write("prompt.txt", "a".repeat(100_000));
    verify(&folder, "--prompt-file prompt.txt").rejects("prompt is not the expected one");
}

#[test]
fn a_tokenizer_that_cannot_encode_the_prompt_is_an_error_that_quotes_nothing() {
    let (folder, _) = Folder::proved();
    let parts = [("/model/unk_token", json!("Verified:")), ("/pre_tokenizer", Value::Null)];
    forge_tokenizer(&folder, &parts);
    let run = verify(&folder, "--prompt 東");
    assert!(!run.stderr.contains("Verified"));
    run.fails("cannot encode this text");
}

#[test]
fn an_absurd_configuration_only_fails_to_match() {
    let most = 1 << 20;
    let configs = [
        json!("not an object"),
        json!({"model_type": "gpt2", "n_layer": u64::MAX}),
        json!({"model_type": "gpt2", "n_layer": 1022, "n_embd": most, "n_head": most,
            "n_inner": most, "vocab_size": most, "layer_norm_epsilon": 0}),
        json!({"model_type": "gpt2", "n_embd": 1, "n_head": 1, "layer_norm_epsilon": 1}),
        json!({"model_type": "llama", "num_hidden_layers": 1022, "hidden_size": most,
            "num_attention_heads": most, "num_key_value_heads": 1, "head_dim": 1024,
            "max_position_embeddings": u64::MAX, "rope_theta": 1e308}),
        json!({"model_type": "llama", "rope_scaling": {"rope_type": "llama3", "low_freq_factor": 0,
            "high_freq_factor": 0, "original_max_position_embeddings": 0}}),
    ];
    let folder = Folder::committed();
    for config in configs.iter().map(Value::to_string).chain(["{\"a\":".repeat(40_000)]) {
        folder.forge_commitment(|description, _| description.config = config);
        assert!(inspect(&folder).succeeds().contains("The program is NOT the one"));
    }
}
