//! Each family against transformers' logits, which `scripts/compare_families.py` recorded.

use serde_json::{Value, json};
use sworn_models::Architecture;
use sworn_models::presets::{self, TINY_OTHERS};
use sworn_models::tensors::Checkpoint;
use sworn_program::Op;
use sworn_program::interpreter::Values;

use crate::support::{
    MOST_KL, PRECISION, changed, config, fixture, load, mean_kl, names_in, renamed, run,
    with_renamed,
};

const MISTRAL: &str = TINY_OTHERS[2];
/// In each fixture's text.
const TOKENS: usize = 48;

#[test]
fn every_family_follows_transformers_with_and_without_outliers() {
    let names = names_in(&fixture(""));
    assert!(names.len() >= 44);
    for name in names {
        // LongRoPE goes by the text's length in transformers, and by the context here.
        let architecture = Architecture::compile(&config(&name), Some(TOKENS), PRECISION).unwrap();
        assert_eq!(
            architecture.ignored_fields().is_empty(),
            name != "llama-dynamic-small",
            "{name}"
        );
        let model = architecture.with_tensors(Checkpoint::open(&fixture(&name)).unwrap()).unwrap();
        let kl = mean_kl(&model, &fixture(&name));
        println!("{name}: {kl:.1e}");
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
fn longrope_goes_by_the_context_which_by_default_is_the_short_one() {
    let graph = |name, context| {
        Architecture::compile(&config(name), context, PRECISION).unwrap().program().graph().clone()
    };
    let rotation = |context| {
        let mut nodes = graph("phi3-small", context).kinds.swap_remove(1).nodes.into_iter();
        nodes.find(|node| matches!(node.op, Op::Rotation(_))).unwrap()
    };
    assert_eq!(graph("phi3-small", None).context, 32);
    assert_eq!(graph("phi3-windowed-small", None).context, 128);
    assert!(rotation(None) == rotation(Some(2)));
    assert!(rotation(None) != rotation(Some(33)));
    assert!(rotation(Some(33)) == rotation(Some(128)));
}

#[test]
fn llama_4_takes_no_context_past_its_first_chunk_or_temperature() {
    for field in ["attention_chunk_size", "floor_scale"] {
        let config = changed(&config("llama4_text-small"), json!({field: 50}));
        let compile = |context| Architecture::compile(&config, context, PRECISION);
        assert_eq!(compile(None).unwrap().program().graph().context, 50);
        assert!(compile(Some(51)).is_err());
    }
}

#[test]
fn a_missing_expert_is_named() {
    let (name, lost) = ("qwen3_moe-small", "model.layers.1.mlp.experts.4.up_proj.weight");
    let folder = with_renamed(name, |own| if own == lost { "other".into() } else { own.into() });
    let architecture = Architecture::compile(&config(name), None, PRECISION).unwrap();
    let refusal = architecture.with_tensors(Checkpoint::open(folder.path()).unwrap());
    assert!(refusal.err().unwrap().to_string().contains(lost));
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
        ("qwen3_moe-small", json!({"num_experts_per_tok": 7}), "from 1 to 6"),
        ("deepseek_v3-small", json!({"n_group": 9}), "each needs two experts"),
        ("deepseek_v3-small", json!({"topk_group": 1, "num_experts_per_tok": 4}), "need 4"),
        ("deepseek_v3-small", json!({"scoring_func": "softmax"}), "`scoring_func`"),
        ("deepseek_v3-small", json!({"num_key_value_heads": 2}), "only 4"),
        ("llama4_text-small", json!({"no_rope_layers": [1]}), "`no_rope_layers` lists 1"),
        ("gpt_neox-small", rope(json!({"partial_rotary_factor": 0.4})), "an even number"),
        ("gpt_neox-small", rope(json!({"partial_rotary_factor": 2})), "an even number"),
        ("gpt_neox-small", rope(json!({"rope_type": "yarn", "factor": 2})), "with YaRN"),
        ("llama-small", rope(json!({"rope_type": "yarn", "beta_slow": 0})), "beta_slow"),
        ("llama-small", rope(json!({"rope_type": "yarn", "attention_factor": 0})), "from 0.01"),
        (
            "gemma-small",
            json!({"use_bidirectional_attention": true}),
            "`use_bidirectional_attention`",
        ),
        ("gemma2-small", json!({"attn_logit_softcapping": 0}), "`attn_logit_softcapping`"),
        ("gemma2-small", json!({"query_pre_attn_scalar": 0}), "`query_pre_attn_scalar`"),
        ("gemma3_text-small", json!({"use_bidirectional_attention": true}), "only false"),
        ("gemma3_text-small", json!({"rope_scaling": {"rope_type": "linear"}}), "state it under"),
        (
            "gemma3_text-small",
            json!({"rope_parameters": null, "rope_scaling": {"type": "linear"}}),
            "with a `rope_type`",
        ),
        ("gemma4_text-small", json!({"enable_moe_block": true}), "`moe_intermediate_size`"),
        ("gemma4_text-small", json!({"hidden_size_per_layer_input": null}), "E2B"),
        ("gemma4_text-small", json!({"num_kv_shared_layers": 1}), "`num_kv_shared_layers`"),
        ("gemma4_text-small", json!({"use_bidirectional_attention": "all"}), r#"only "vision""#),
        ("gemma4_text-small", json!({"per_layer_config": {"0": {}, "1": {}}}), "just the blocks"),
        ("gemma4_text-small", json!({"per_layer_config": {"1": {"skip": []}}}), "`skip`"),
        (
            "gemma4_text-small",
            json!({"per_layer_config": {"1": {"num_key_value_heads": 0}}}),
            "divide 4",
        ),
        ("gemma4_text-small", json!({"per_layer_config": {"1": {"head_dim": 0}}}), "even number"),
        ("phi3-small", rope(json!({"rope_type": "linear"})), r#"or "longrope""#),
        ("phi3-small", rope(json!({"type": "su", "short_factor": [1]})), "must list 3 numbers"),
        ("phi3-small", rope(json!({"type": "su", "short_factor": [1, 1, 0]})), "0.2 or more"),
    ];
    for (name, changes, cause) in refusals {
        let refusal = Architecture::compile(&changed(&config(name), changes), None, PRECISION);
        let message = refusal.err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn tensors_are_found_without_their_prefix() {
    let prefixes =
        [("opt-small", "model."), ("gpt_neox-small", "gpt_neox."), ("qwen3-small", "model.")];
    for (name, prefix) in prefixes {
        let bare =
            renamed(name, &config(name), |name| name.strip_prefix(prefix).unwrap_or(name).into());
        assert!(bare == load(&config(name), &fixture(name)).entries().unwrap(), "{name}");
    }
}

#[test]
fn a_stored_head_is_used_and_stands_in_for_a_tied_embedding() {
    let usual = |name| load(&config(name), &fixture(name)).entries().unwrap();
    let only_head = renamed("qwen2-small", &config("qwen2-small"), |name| match name {
        "model.embed_tokens.weight" => "lm_head.weight".into(),
        other => other.into(),
    });
    assert!(only_head == usual("qwen2-small"));
    let said_tied = changed(&config("qwen3-small"), json!({"tie_word_embeddings": true}));
    assert!(load(&said_tied, &fixture("qwen3-small")).entries().unwrap() == usual("qwen3-small"));
}
