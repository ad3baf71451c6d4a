//! Which fields of a configuration are honoured, ignored and refused, and which are published.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sworn_models::presets::{SHAPES, TINY_OTHERS};
use sworn_models::{Architecture, Error};

use crate::support::{PRECISION, changed, config, fixture, load, names_in};

fn compile(config: &str) -> Architecture {
    Architecture::compile(config, None, PRECISION).unwrap()
}

fn is_same(first: &Architecture, second: &Architecture) -> bool {
    first.program().graph() == second.program().graph()
}

#[track_caller]
fn assert_compiles_again(architecture: &Architecture) {
    let (published, again) = (architecture.config(), compile(&architecture.config()));
    assert!(is_same(architecture, &again), "{published}");
    assert_eq!((again.config(), again.ignored_fields()), (published, &[][..]));
}

#[test]
fn the_published_configuration_compiles_to_the_same_program_and_weights() {
    for name in names_in(&fixture("")) {
        let own = compile(&config(&name));
        assert_compiles_again(&own);
        let [published, own] = [own.config(), config(&name)]
            .map(|config| load(&config, &fixture(&name)).entries().unwrap());
        assert!(published == own, "{name}");
    }
    let nulls = json!({"sliding_window": null, "num_key_value_heads": null, "max_position_embeddings": 5000});
    assert_compiles_again(&compile(&changed(TINY_OTHERS[2], nulls)));
    SHAPES.iter().for_each(|(_, config)| assert_compiles_again(&compile(config)));
}

#[test]
fn a_field_that_transformers_does_not_read_is_named_and_changes_nothing() {
    let unread = [
        ("gpt2-small", "n_special", json!(3)),
        ("gpt2-small", "rope_theta", json!(5)),
        ("gpt_neox-small", "rope_theta", json!(5)),
        ("gpt_neox-small", "partial_rotary_factor", json!(0.25)),
        ("llama-small", "max_sequence_length", json!(16)),
        ("llama-small", "auto_map", json!({"AutoModel": "own.Model"})),
        ("llama-small", "rope_interleaved", json!(true)),
        ("mistral-small", "attention_bias", json!(true)),
        ("qwen2-small", "dual_chunk_attention_config", json!({"chunk_size": 8})),
        ("qwen2-small", "use_mrope", json!(true)),
        ("qwen3-small", "partial_rotary_factor", json!(0.5)),
        ("qwen3-small", "num_experts", json!(1)),
    ];
    for (name, field, value) in unread {
        let [plain, with] = [json!({}), json!({field: value})]
            .map(|changes| compile(&changed(&config(name), changes)));
        assert_eq!(with.ignored_fields(), [field]);
        assert!(is_same(&with, &plain) && with.config() == plain.config(), "{field}");
    }
}

#[test]
fn what_transformers_reads_alike_gives_one_program_and_no_note() {
    let rope = |parameters| json!({ "rope_parameters": parameters });
    let yarn = |first| json!({"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": first});
    let alike = [
        ("gpt2-small", json!({"n_head": 2, "num_attention_heads": 2}), json!({"n_head": 2})),
        ("gpt2-small", json!({"n_layer": null, "num_hidden_layers": 2}), json!({})),
        ("gpt_neox-small", json!({"rope_theta": 10000, "head_dim": 8}), json!({})),
        ("llama-small", json!({"sliding_window": 128, "rope_scaling": {}}), json!({})),
        ("llama-small", json!({"sliding_window": 4, "layer_types": ["attention"]}), json!({})),
        ("llama-small", json!({"architectures": ["LLaMAForCausalLM"]}), json!({})),
        ("llama-small", rope(json!({"type": "dynamic", "factor": 2})), rope(json!({}))),
        (
            "llama-small",
            json!({"rope_parameters": yarn(Value::Null), "original_max_position_embeddings": 8}),
            rope(yarn(json!(8))),
        ),
    ];
    for (name, first, second) in alike {
        let [first, second] = [first, second].map(|at| compile(&changed(&config(name), at)));
        assert!(is_same(&first, &second), "{}", first.config());
        assert!(first.ignored_fields().is_empty(), "{:?}", first.ignored_fields());
        assert_compiles_again(&first);
    }
}

#[test]
fn of_two_fields_for_one_thing_the_one_that_transformers_takes_counts() {
    let first_context = "original_max_position_embeddings";
    let yarn = |first| json!({"rope_type": "yarn", "factor": 4, first_context: first});
    let cases = [
        ("gpt2-small", json!({"num_attention_heads": 2}), json!({"n_head": 2}), "n_head"),
        (
            "llama-small",
            json!({"rope_parameters": yarn(32), first_context: 8}),
            json!({"rope_parameters": yarn(8)}),
            "rope_parameters.original_max_position_embeddings",
        ),
        (
            "qwen3-small",
            json!({"rope_scaling": yarn(8)}),
            json!({"rope_parameters": yarn(8)}),
            "rope_parameters",
        ),
    ];
    for (name, both, one, overridden) in cases {
        let [both, one] = [both, one].map(|at| compile(&changed(&config(name), at)));
        assert!(is_same(&both, &one), "{overridden}");
        assert_eq!(both.ignored_fields(), [overridden]);
        assert_compiles_again(&both);
    }
}

#[test]
fn a_field_that_transformers_reads_in_any_family_is_refused_by_name() {
    let refusals = [
        ("architectures", json!(["LlamaForSequenceClassification"])),
        ("is_causal", json!(false)),
        ("is_encoder_decoder", json!(true)),
        ("sliding_window", json!(127)),
        ("attention_chunk_size", json!(16)),
        ("layer_types", json!(["linear_attention", "full_attention"])),
        ("per_layer_config", json!({"1": {"hidden_act": "relu"}})),
        ("configuration_files", json!(["config.5.0.0.json"])),
        ("transformers_weights", json!("other.safetensors")),
    ];
    for name in ["gpt2-small", "opt-small", "gpt_neox-small", "llama-small"] {
        for (field, value) in &refusals {
            let config = changed(&config(name), json!({*field: value}));
            let message =
                Architecture::compile(&config, None, PRECISION).err().unwrap().to_string();
            assert!(message.contains(&format!("`{field}` to")), "{message}");
        }
    }
}

/// The published configurations in `../shared`, where that folder is.
#[test]
fn a_published_configuration_is_refused_only_for_its_family() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    for folder in ["configs", "checkpoint-forms"].map(|name| shared.join(name)) {
        if !folder.is_dir() {
            eprintln!("skipped: there is no {}", folder.display());
            continue;
        }
        let is_config = |name: &String| name.ends_with(".json") && !name.contains("tokenizer");
        for name in names_in(&folder).into_iter().filter(is_config) {
            let text = fs::read_to_string(folder.join(&name)).unwrap();
            match Architecture::compile(&text, None, PRECISION) {
                Ok(architecture) => assert_compiles_again(&architecture),
                Err(Error::UnsupportedValue { field, .. }) if field == "model_type" => {}
                Err(other) => panic!("{name}: {other}"),
            }
        }
    }
}
