//! Configurations to fill with random tensors: real shapes for benchmarks, tiny ones for tests.

use crate::tensors::Random;
use crate::{Architecture, Model, Precision, Result};

/// A name and its `config.json`.
pub const SHAPES: [(&str, &str); 15] = [
    (
        "gemma-3-27b",
        r#"{"model_type": "gemma3_text", "vocab_size": 262208, "max_position_embeddings": 131072,
            "num_hidden_layers": 62, "hidden_size": 5376, "intermediate_size": 21504,
            "num_attention_heads": 32, "num_key_value_heads": 16, "head_dim": 128,
            "query_pre_attn_scalar": 168, "sliding_window": 1024,
            "rope_scaling": {"rope_type": "linear", "factor": 8}}"#,
    ),
    ("gpt2", r#"{"model_type": "gpt2"}"#),
    (
        "gpt-oss-20b",
        r#"{"model_type": "gpt_oss", "num_hidden_layers": 24, "num_local_experts": 32}"#,
    ),
    (
        "smollm2-135m",
        r#"{"model_type": "llama", "vocab_size": 49152, "max_position_embeddings": 8192,
            "num_hidden_layers": 30, "hidden_size": 576, "intermediate_size": 1536,
            "num_attention_heads": 9, "num_key_value_heads": 3, "rms_norm_eps": 1e-5,
            "rope_theta": 100000, "tie_word_embeddings": true}"#,
    ),
    (
        "llama-2-7b",
        r#"{"model_type": "llama", "vocab_size": 32000, "max_position_embeddings": 4096,
            "num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 11008,
            "num_attention_heads": 32, "rms_norm_eps": 1e-5}"#,
    ),
    (
        "llama-2-13b",
        r#"{"model_type": "llama", "vocab_size": 32000, "max_position_embeddings": 4096,
            "num_hidden_layers": 40, "hidden_size": 5120, "intermediate_size": 13824,
            "num_attention_heads": 40, "rms_norm_eps": 1e-5}"#,
    ),
    (
        "llama-3.1-8b",
        r#"{"model_type": "llama", "vocab_size": 128256, "max_position_embeddings": 131072,
            "num_hidden_layers": 32, "hidden_size": 4096, "intermediate_size": 14336,
            "num_attention_heads": 32, "num_key_value_heads": 8, "rms_norm_eps": 1e-5,
            "rope_theta": 500000,
            "rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1,
                "high_freq_factor": 4, "original_max_position_embeddings": 8192}}"#,
    ),
    (
        "llama-3.1-70b",
        r#"{"model_type": "llama", "vocab_size": 128256, "max_position_embeddings": 131072,
            "num_hidden_layers": 80, "hidden_size": 8192, "intermediate_size": 28672,
            "num_attention_heads": 64, "num_key_value_heads": 8, "rms_norm_eps": 1e-5,
            "rope_theta": 500000,
            "rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1,
                "high_freq_factor": 4, "original_max_position_embeddings": 8192}}"#,
    ),
    (
        "llama-4-maverick",
        r#"{"model_type": "llama4_text", "num_local_experts": 128, "interleave_moe_layer_step": 2,
            "use_qk_norm": false}"#,
    ),
    ("opt-125m", r#"{"model_type": "opt"}"#),
    (
        "opt-1.3b",
        r#"{"model_type": "opt", "num_hidden_layers": 24, "hidden_size": 2048, "ffn_dim": 8192,
            "num_attention_heads": 32}"#,
    ),
    (
        "opt-13b",
        r#"{"model_type": "opt", "num_hidden_layers": 40, "hidden_size": 5120, "ffn_dim": 20480,
            "num_attention_heads": 40}"#,
    ),
    (
        "qwen2.5-32b",
        r#"{"model_type": "qwen2", "vocab_size": 152064, "max_position_embeddings": 131072,
            "num_hidden_layers": 64, "hidden_size": 5120, "intermediate_size": 27648,
            "num_attention_heads": 40, "num_key_value_heads": 8, "rms_norm_eps": 1e-5,
            "rope_theta": 1000000}"#,
    ),
    (
        "qwen3-30b-a3b",
        r#"{"model_type": "qwen3_moe", "max_position_embeddings": 40960, "num_hidden_layers": 48,
            "head_dim": 128, "norm_topk_prob": true, "rope_theta": 1000000}"#,
    ),
    (
        "qwen3.5-27b",
        r#"{"model_type": "qwen3_5_text", "max_position_embeddings": 262144,
            "num_hidden_layers": 64, "hidden_size": 5120, "intermediate_size": 17408,
            "num_attention_heads": 24, "linear_num_value_heads": 48, "rope_theta": 10000000}"#,
    ),
];

/// No size is a power of two, so that every padding path runs.
pub const TINY_GPT2: &str = r#"{"model_type": "gpt2", "vocab_size": 37, "n_positions": 70,
    "n_layer": 2, "n_embd": 18, "n_head": 3, "n_inner": 26}"#;

/// With grouped keys, and heads that do not add up to the width.
pub const TINY_LLAMA: &str = r#"{"model_type": "llama", "vocab_size": 43,
    "max_position_embeddings": 70, "num_hidden_layers": 2, "hidden_size": 20,
    "intermediate_size": 28, "num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 6,
    "rope_theta": 100}"#;

/// One for each other form of program. Windows are so short that the shortest texts pass them.
pub const TINY_OTHERS: [&str; 8] = [
    r#"{"model_type": "opt", "vocab_size": 37, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 18, "ffn_dim": 26, "num_attention_heads": 3}"#,
    r#"{"model_type": "gpt_neox", "vocab_size": 37, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 18, "intermediate_size": 26,
        "num_attention_heads": 3, "rotary_pct": 0.67, "rotary_emb_base": 100}"#,
    r#"{"model_type": "mistral", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 20, "intermediate_size": 28,
        "num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 6, "sliding_window": 2}"#,
    r#"{"model_type": "qwen2", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 18, "intermediate_size": 28,
        "num_attention_heads": 3, "num_key_value_heads": 1, "use_sliding_window": true,
        "sliding_window": 2, "max_window_layers": 1}"#,
    r#"{"model_type": "qwen3", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 20, "intermediate_size": 28,
        "num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 6}"#,
    r#"{"model_type": "gemma2", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 10, "intermediate_size": 14,
        "num_attention_heads": 3, "num_key_value_heads": 1, "head_dim": 6,
        "query_pre_attn_scalar": 7, "attn_logit_softcapping": 3, "final_logit_softcapping": 9,
        "sliding_window": 2, "layer_types": ["sliding_attention", "sliding_attention"]}"#,
    r#"{"model_type": "gemma4_text", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 10, "intermediate_size": 14,
        "num_attention_heads": 3, "num_key_value_heads": 3, "head_dim": 6, "sliding_window": 2,
        "num_global_key_value_heads": 1, "global_head_dim": 10, "attention_k_eq_v": true,
        "hidden_size_per_layer_input": 0}"#,
    r#"{"model_type": "olmo2", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 10, "intermediate_size": 14,
        "num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 6}"#,
];

/// Between them, each form of router, expert and attention that mixtures bring. Rows are multiples
/// of 8 long, as the fast products need.
pub const TINY_MIXTURES: [&str; 3] = [
    r#"{"model_type": "gpt_oss", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 8, "intermediate_size": 16,
        "num_attention_heads": 3, "num_key_value_heads": 1, "head_dim": 6, "sliding_window": 2,
        "num_local_experts": 3, "num_experts_per_tok": 2, "swiglu_limit": 1}"#,
    r#"{"model_type": "deepseek_v3", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 16, "moe_intermediate_size": 8,
        "num_attention_heads": 3, "num_key_value_heads": 3, "q_lora_rank": 7, "kv_lora_rank": 5,
        "qk_nope_head_dim": 3, "qk_rope_head_dim": 6, "v_head_dim": 5, "first_k_dense_replace": 0,
        "n_routed_experts": 6, "n_group": 3, "topk_group": 2, "num_experts_per_tok": 3}"#,
    r#"{"model_type": "llama4_text", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 3,
        "num_key_value_heads": 1, "head_dim": 6, "num_local_experts": 3}"#,
];

/// A block of linear attention and one of gated attention. Then two linear blocks of a mixture, with one
/// head of values for each of keys.
pub const TINY_LINEAR: [&str; 2] = [
    r#"{"model_type": "qwen3_5_text", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "full_attention_interval": 2, "hidden_size": 10,
        "intermediate_size": 14, "num_attention_heads": 3, "num_key_value_heads": 1, "head_dim": 6,
        "partial_rotary_factor": 0.67, "linear_num_key_heads": 2, "linear_num_value_heads": 6,
        "linear_key_head_dim": 5, "linear_value_head_dim": 3}"#,
    r#"{"model_type": "qwen3_next", "vocab_size": 43, "max_position_embeddings": 70,
        "num_hidden_layers": 2, "hidden_size": 8, "head_dim": 8, "linear_num_key_heads": 3,
        "linear_num_value_heads": 3, "linear_key_head_dim": 8, "linear_value_head_dim": 6,
        "linear_conv_kernel_dim": 2, "num_experts": 3, "num_experts_per_tok": 2,
        "moe_intermediate_size": 8, "shared_expert_intermediate_size": 8}"#,
];

/// One of these configurations, with another number of blocks.
pub fn with_blocks(preset: &str, blocks: usize) -> String {
    let mut config: serde_json::Value = serde_json::from_str(preset).expect("a preset is JSON");
    let field = if config["model_type"] == "gpt2" { "n_layer" } else { "num_hidden_layers" };
    config[field] = blocks.into();
    config.to_string()
}

/// A model of any configuration, with seeded random tensors.
pub fn random(
    config: &str,
    context: Option<usize>,
    precision: Precision,
    seed: u32,
) -> Result<Model> {
    Architecture::compile(config, context, precision)?.with_tensors(Random { seed })
}

/// A tiny configuration's model, with small tables.
///
/// # Panics
/// If the configuration is refused.
pub fn tiny(config: &str, seed: u32) -> Model {
    random(config, None, Precision::SMALL_TABLES, seed).expect("the configuration is supported")
}
