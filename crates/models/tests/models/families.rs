//! Each family against transformers' logits, which `scripts/compare_families.py` recorded.

use std::fs;

use safetensors::SafeTensors;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use sworn_models::Architecture;
use sworn_models::presets::{self, TINY_OTHERS};
use sworn_models::tensors::WHOLE_FILE;
use sworn_program::Op;
use sworn_program::interpreter::Values;

use crate::support::{MOST_KL, PRECISION, changed, config, fixture, load, mean_kl, names_in, run};

const MISTRAL: &str = TINY_OTHERS[2];

#[test]
fn every_family_follows_transformers_with_and_without_outliers() {
    let names = names_in(&fixture(""));
    assert!(names.len() >= 14);
    for name in names {
        let kl = mean_kl(&load(&config(&name), &fixture(&name)), &fixture(&name));
        assert!(kl <= MOST_KL, "{name}: {kl:e}");
    }
}

#[test]
fn just_the_pairs_within_the_window_exist_and_each_has_weight() {
    let tokens: Vec<_> = (0..70).map(|at| at * at % 43).collect();
    for window in [1, 2, 33, 69] {
        let model = presets::tiny(&changed(MISTRAL, json!({"sliding_window": window})), 0);
        let mut nodes = model.program().stage(1).nodes.iter();
        let node = nodes.position(|node| matches!(node.op, Op::Decay { .. })).unwrap();
        let Values { shape, entries } = &run(&model, &tokens)[1][node];
        for row in 0..tokens.len() {
            assert_eq!(shape.reach(row), (row + 1).saturating_sub(window)..row + 1);
        }
        assert!(!entries.contains(&0), "in a window of {window}");
    }
}

#[test]
fn a_window_that_holds_the_context_costs_nothing() {
    let graph = |window: Value, context| {
        let config =
            changed(MISTRAL, json!({"sliding_window": window, "max_position_embeddings": 5000}));
        Architecture::compile(&config, Some(context), PRECISION).unwrap().program().graph().clone()
    };
    assert!(graph(json!(70), 70) == graph(Value::Null, 70));
    assert!(graph(json!(69), 70) != graph(Value::Null, 70));
    // A null is no window, and not the default one.
    assert!(graph(json!(5000), 5000) == graph(Value::Null, 5000));
}

#[test]
fn the_spellings_of_transformers_4_give_the_same_program() {
    let yarn = json!({"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32});
    let spellings = [
        ("gpt_neox-small", json!({"rotary_pct": 0.5, "rotary_emb_base": 10000})),
        ("qwen2-small", json!({"rope_theta": 10000, "sliding_window": 5, "max_window_layers": 0})),
        ("qwen2-windowed-small", json!({"rope_theta": 100, "rope_scaling": yarn})),
    ];
    for (name, older) in spellings {
        let without = changed(&config(name), json!({"rope_parameters": null, "layer_types": null}));
        let [newer, older] = [config(name), changed(&without, older)]
            .map(|config| Architecture::compile(&config, None, PRECISION).unwrap());
        assert!(newer.program().graph() == older.program().graph(), "{name}");
    }
}

#[test]
fn what_a_family_does_not_do_is_refused_by_name() {
    let rope = |parameters| json!({ "rope_parameters": parameters });
    let refusals = [
        ("opt-small", json!({"do_layer_norm_before": false}), "`do_layer_norm_before`"),
        ("opt-small", json!({"word_embed_proj_dim": 16}), "`word_embed_proj_dim`"),
        ("opt-small", json!({"_remove_final_layer_norm": true}), "`_remove_final_layer_norm`"),
        ("mistral-small", json!({"sliding_window": 0}), "`sliding_window`"),
        ("qwen2-small", json!({"layer_types": ["full_attention"]}), "`layer_types` lists 1"),
        ("qwen2-small", json!({"layer_types": ["linear_attention"]}), "`layer_types`"),
        ("qwen2-small", rope(json!({"full_attention": {}})), "all blocks must turn alike"),
        ("gpt2-small", json!({"add_cross_attention": true}), "`add_cross_attention`"),
        ("gpt_neox-small", json!({"head_dim": 4}), "`head_dim`"),
        ("llama-small", json!({"partial_rotary_factor": 0.5}), "`partial_rotary_factor`"),
        ("llama-small", json!({"rope_scaling": {"type": "linear"}}), "join the two into one"),
        ("qwen3-small", json!({"model_type": "qwen3_moe", "num_experts": 4}), "mixture of experts"),
        ("gpt_neox-small", rope(json!({"partial_rotary_factor": 0.4})), "an even number"),
        ("gpt_neox-small", rope(json!({"partial_rotary_factor": 2})), "an even number"),
        ("gpt_neox-small", rope(json!({"rope_type": "yarn", "factor": 2})), "with YaRN"),
        ("llama-small", rope(json!({"rope_type": "yarn", "beta_slow": 0})), "beta_slow"),
        ("llama-small", rope(json!({"rope_type": "yarn", "attention_factor": 0})), "from 0.01"),
    ];
    for (name, changes, cause) in refusals {
        let refusal = Architecture::compile(&changed(&config(name), changes), None, PRECISION);
        let message = refusal.err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

/// The weights of a fixture whose tensors were given other names.
fn renamed(name: &str, config: &str, rename: impl Fn(&str) -> &str) -> Vec<Vec<Vec<i128>>> {
    let file = fs::read(fixture(name).join(WHOLE_FILE)).unwrap();
    let tensors: Vec<(String, TensorView)> = SafeTensors::deserialize(&file).unwrap().tensors();
    let tensors = tensors.iter().map(|(name, view)| (rename(name), view));
    let folder = tempfile::tempdir().unwrap();
    safetensors::serialize_to_file(tensors, None, &folder.path().join(WHOLE_FILE)).unwrap();
    load(config, folder.path()).entries().unwrap()
}

#[test]
fn tensors_are_found_without_their_prefix() {
    let prefixes =
        [("opt-small", "model."), ("gpt_neox-small", "gpt_neox."), ("qwen3-small", "model.")];
    for (name, prefix) in prefixes {
        let bare = renamed(name, &config(name), |name| name.strip_prefix(prefix).unwrap_or(name));
        assert!(bare == load(&config(name), &fixture(name)).entries().unwrap(), "{name}");
    }
}

#[test]
fn a_stored_head_is_used_and_stands_in_for_a_tied_embedding() {
    let usual = |name| load(&config(name), &fixture(name)).entries().unwrap();
    let only_head = renamed("qwen2-small", &config("qwen2-small"), |name| match name {
        "model.embed_tokens.weight" => "lm_head.weight",
        other => other,
    });
    assert!(only_head == usual("qwen2-small"));
    let said_tied = changed(&config("qwen3-small"), json!({"tie_word_embeddings": true}));
    assert!(load(&said_tied, &fixture("qwen3-small")).entries().unwrap() == usual("qwen3-small"));
}
