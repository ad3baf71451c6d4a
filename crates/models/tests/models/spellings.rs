//! Published checkpoints spell their configurations otherwise than transformers 5 saves them.

use serde_json::{Value, json};
use sworn_models::Architecture;

use crate::support::{PRECISION, changed, config};

/// `older` stands in for the fixture's fields that only transformers 5 writes.
#[track_caller]
fn assert_same_program(name: &str, older: Value) {
    let mut without: Value = serde_json::from_str(&config(name)).unwrap();
    for field in ["layer_types", "per_layer_config", "rope_parameters"] {
        without.as_object_mut().unwrap().remove(field);
    }
    let [newer, older] = [config(name), changed(&without.to_string(), older)]
        .map(|config| Architecture::compile(&config, None, PRECISION).unwrap());
    assert!(newer.program().graph() == older.program().graph(), "{name}");
}

#[test]
fn the_spellings_of_transformers_4_give_the_same_program() {
    let yarn = json!({"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32});
    assert_same_program("gpt_neox-small", json!({"rotary_pct": 0.5, "rotary_emb_base": 10000}));
    assert_same_program(
        "qwen2-small",
        json!({"rope_theta": 10000, "sliding_window": 5, "max_window_layers": 0}),
    );
    assert_same_program("qwen2-windowed-small", json!({"rope_theta": 100, "rope_scaling": yarn}));
}

#[test]
fn gemmas_published_spellings_give_the_same_program() {
    assert_same_program("gemma-small", json!({"hidden_act": "gelu"}));
    assert_same_program("gemma2-small", json!({"rope_theta": 10000}));
    let gemma3 = json!({"rope_theta": 1000, "rope_local_base_freq": 100, "sliding_window_pattern": 2,
        "rope_scaling": {"rope_type": "linear", "factor": 8}});
    assert_same_program("gemma3_text-small", gemma3);
    let gemma4 = json!({"global_head_dim": 16, "num_global_key_value_heads": 1});
    assert_same_program("gemma4_text-small", gemma4.clone());
    assert_same_program("gemma4_text-values-small", gemma4);
}

#[test]
fn longropes_published_spellings_give_the_same_program() {
    let saved: Value = serde_json::from_str(&config("phi3-small")).unwrap();
    let [short, long] = ["short_factor", "long_factor"].map(|at| &saved["rope_parameters"][at]);
    for kind in ["longrope", "su", "yarn"] {
        let scaling = json!({"type": kind, "short_factor": short, "long_factor": long});
        assert_same_program(
            "phi3-small",
            json!({"rope_scaling": scaling, "partial_rotary_factor": 0.75}),
        );
    }
}
