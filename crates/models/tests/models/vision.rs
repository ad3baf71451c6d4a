//! The text model of a checkpoint that also has a vision tower.

use serde_json::{Value, json};
use sworn_models::{Architecture, Result};

use crate::support::{PRECISION, changed, config, fixture, load, renamed};

fn text_config(name: &str) -> String {
    serde_json::from_str::<Value>(&config(name)).unwrap()["text_config"].to_string()
}

/// With `changes` made to its `text_config`.
fn compile(name: &str, changes: Value) -> Result<Architecture> {
    let text: Value = serde_json::from_str(&changed(&text_config(name), changes)).unwrap();
    Architecture::compile(&changed(&config(name), json!({"text_config": text})), None, PRECISION)
}

#[test]
fn the_text_model_is_found_under_each_name_that_transformers_has_stored() {
    let (name, saved) = ("llava-small", ["language_model.model.", "language_model.lm_head."]);
    let usual = load(&config(name), &fixture(name)).entries().unwrap();
    for body in ["model.", "model.language_model.", "language_model."] {
        let found = renamed(name, &config(name), |own| {
            assert!(!own.contains("language_model") || saved.iter().any(|at| own.starts_with(at)));
            own.replace(saved[0], body).replace(saved[1], "lm_head.")
        });
        assert!(found == usual, "{body}");
    }
}

#[test]
fn a_published_qwen2_vl_has_no_text_config_and_gives_the_same_model() {
    let name = "qwen2_vl-small";
    let published = json!({"model_type": "qwen2_vl", "vision_config": {}, "image_token_id": 5,
        "architectures": ["Qwen2VLForConditionalGeneration"], "tie_word_embeddings": true,
        "rope_parameters": null, "rope_theta": 100,
        "rope_scaling": {"type": "mrope", "mrope_section": [2, 1, 1]}});
    let published = changed(&text_config(name), published);
    let [flat, nested] = [&published, &config(name)].map(|config| load(config, &fixture(name)));
    assert!(flat.program().graph() == nested.program().graph());
    assert!(flat.entries().unwrap() == nested.entries().unwrap());
    assert!(
        Architecture::compile(&published, None, PRECISION).unwrap().ignored_fields().is_empty()
    );
}

#[test]
fn the_defaults_are_those_of_the_model_with_the_tower() {
    let graph = |config: Value| {
        let architecture = Architecture::compile(&config.to_string(), None, PRECISION).unwrap();
        architecture.program().graph().clone()
    };
    let with_vision = graph(json!({"model_type": "qwen3_vl", "text_config": {}}));
    assert!(with_vision == graph(json!({"model_type": "qwen3", "rope_theta": 500_000})));
    assert!(with_vision != graph(json!({"model_type": "qwen3"})));
}

#[test]
fn nothing_of_the_tower_is_published_and_a_field_of_the_text_is_named_with_its_place() {
    let architecture = compile("gemma3-small", json!({"unknown": 1})).unwrap();
    assert_eq!(architecture.ignored_fields(), ["text_config.unknown"]);
    assert!(!architecture.config().contains("vision"));
    let refusals = [
        ("gemma3-small", "final_logit_softcapping", json!(30)),
        ("gemma4-small", "num_kv_shared_layers", json!(1)),
        ("llava-small", "is_causal", json!(false)),
        ("llava-small", "sliding_window", json!(4)),
        ("mistral3-small", "model_type", json!("ministral3")),
        ("qwen3_vl-small", "use_sliding_window", json!(true)),
    ];
    for (name, field, value) in refusals {
        let message = compile(name, json!({field: value})).err().unwrap().to_string();
        assert!(message.contains(&format!("`text_config.{field}` to")), "{message}");
    }
}

#[test]
fn what_stands_beside_the_text_model_can_refuse_it() {
    let refusals = [
        ("architectures", json!(["Gemma3ForSequenceClassification"])),
        ("configuration_files", json!(["config.5.0.0.json"])),
    ];
    for (field, value) in refusals {
        let config = changed(&config("gemma3-small"), json!({field: value}));
        let message = Architecture::compile(&config, None, PRECISION).err().unwrap().to_string();
        assert!(message.contains(&format!("`{field}` to")), "{message}");
    }
}
