"""The configurations in which each family is compared with transformers."""

import copy
from typing import Any

LINEAR_FAMILIES = ("qwen3_5", "qwen3_next")

GROUPED = {"num_key_value_heads": 2}
STRETCHED = {"rope_theta": 100.0, "factor": 4.0, "original_max_position_embeddings": 32}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0, **STRETCHED}
YARN = {"rope_type": "yarn", **STRETCHED}
TUNED_YARN = {"beta_fast": 3, "beta_slow": 0.5, "mscale": 2, "mscale_all_dim": 1, "truncate": False}
LINEAR = {"rope_type": "linear", "rope_theta": 100.0, "factor": 2.0, "partial_rotary_factor": 0.25}
DYNAMIC = {"rope_type": "dynamic", "rope_theta": 100.0, "factor": 4.0}
UNREAD = {"rope_interleaved": True, "max_sequence_length": 16, "num_local_experts": 2}
WINDOWED = {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1}
GEMMA = {**GROUPED, "sliding_window": 7}
ALTERNATING = {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
GEMMA3_ROPES = {
    "full_attention": {"rope_type": "linear", "rope_theta": 1000.0, "factor": 8.0},
    "sliding_attention": {"rope_type": "default", "rope_theta": 100.0},
}
GEMMA3 = {"model_type": "gemma3_text", **GEMMA, **ALTERNATING, "rope_parameters": GEMMA3_ROPES}
GEMMA4 = {
    "model_type": "gemma4_text",
    **GEMMA,
    "hidden_size_per_layer_input": 0,
    "attention_k_eq_v": True,
    "num_global_key_value_heads": 1,
    "final_logit_softcapping": 30.0,
}
# A text of 48 tokens turns by the long factors, as a program of that context does.
LONG = {"original_max_position_embeddings": 32, "rope_parameters": {"rope_type": "longrope"}}

QWEN3_MOE = {"model_type": "qwen3_moe", **GROUPED, "num_experts": 6, "num_experts_per_tok": 3}
FEW_EXPERTS = {**GROUPED, "num_local_experts": 4, "num_experts_per_tok": 2}
GPT_OSS = {"model_type": "gpt_oss", **FEW_EXPERTS, "sliding_window": 7, "rope_parameters": YARN}
DEEPSEEK = {
    "model_type": "deepseek_v3",
    "n_routed_experts": 9,
    "n_group": 3,
    "topk_group": 2,
    "num_experts_per_tok": 3,
    "first_k_dense_replace": 1,
    "rope_parameters": YARN | {"mscale": 1.0, "mscale_all_dim": 1.0},
}
LLAMA4 = {"model_type": "llama4_text", **GROUPED, "num_local_experts": 3}
LLAMA4 |= {"no_rope_layer_interval": 2}
GEMMA4_EXPERTS = GEMMA4 | {"enable_moe_block": True, "num_experts": 5, "top_k_experts": 2}
QWEN3_5 = {
    "model_type": "qwen3_5_text",
    **GROUPED,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
}
QWEN3_5_MOE = QWEN3_5 | {
    "model_type": "qwen3_5_moe_text",
    "num_experts": 5,
    "num_experts_per_tok": 2,
}
HALF_TURNED = {"rope_type": "default", "rope_theta": 100.0, "partial_rotary_factor": 0.5}

# Each family as its models are published.
FAMILIES: dict[str, dict[str, Any]] = {
    "gpt2": {"model_type": "gpt2"},
    "opt": {"model_type": "opt"},
    "gpt_neox": {"model_type": "gpt_neox", "rotary_pct": 0.5},
    "llama": {"model_type": "llama", **GROUPED, "rope_parameters": LLAMA3},
    "mistral": {"model_type": "mistral", **GROUPED, "sliding_window": 7},
    "qwen2": {"model_type": "qwen2", **GROUPED, "tie_word_embeddings": True},
    "qwen3": {"model_type": "qwen3", **GROUPED},
    "gemma": {"model_type": "gemma", **GROUPED, "hidden_act": "gelu"},
    "gemma2": {"model_type": "gemma2", **GEMMA},
    "gemma3_text": GEMMA3,
    "gemma4_text": GEMMA4,
    "olmo2": {"model_type": "olmo2", **GROUPED},
    "phi3": {"model_type": "phi3", **GROUPED, **LONG, "partial_rotary_factor": 0.75},
    "qwen3_moe": QWEN3_MOE | {"norm_topk_prob": True},
    "mixtral": {"model_type": "mixtral", **FEW_EXPERTS},
    "gpt_oss": GPT_OSS,
    "deepseek_v3": DEEPSEEK,
    "llama4_text": LLAMA4,
    "gemma4_text-experts": GEMMA4_EXPERTS,
    "qwen3_5_text": QWEN3_5,
    "qwen3_5_moe_text": QWEN3_5_MOE,
}
# Their other options, in the small size only.
OPTIONS: dict[str, dict[str, Any]] = {
    "opt-unbiased": {"model_type": "opt", "enable_bias": False, "tie_word_embeddings": False},
    "gpt_neox-serial": {
        "model_type": "gpt_neox",
        "use_parallel_residual": False,
        "attention_bias": False,
        "rope_parameters": LINEAR,
    },
    "llama-yarn": {"model_type": "llama", **GROUPED, "rope_parameters": YARN | TUNED_YARN},
    "llama-dynamic": {"model_type": "llama", "rope_parameters": DYNAMIC, **UNREAD},
    "mistral-alternating": {
        "model_type": "mistral",
        **GROUPED,
        "sliding_window": 7,
        "layer_types": ["full_attention", "sliding_attention"],
    },
    "qwen2-windowed": {"model_type": "qwen2", **GROUPED, **WINDOWED, "rope_parameters": YARN},
    "qwen3-biased": {
        "model_type": "qwen3",
        **GROUPED,
        **WINDOWED,
        "attention_bias": True,
        "rope_parameters": YARN,
    },
    "gemma2-tight": {
        "model_type": "gemma2",
        **GEMMA,
        "attention_bias": True,
        "attn_logit_softcapping": 2.0,
        "final_logit_softcapping": 3.0,
    },
    "gemma4_text-values": GEMMA4 | {"attention_k_eq_v": False, "final_logit_softcapping": None},
    "qwen3_moe-sparse": QWEN3_MOE | {"decoder_sparse_step": 2, "attention_bias": True} | WINDOWED,
    "gpt_oss-tight": GPT_OSS | {"swiglu_limit": 1.0},
    "deepseek_v3-direct": DEEPSEEK
    | {"q_lora_rank": None, "rope_interleave": False, "attention_bias": True}
    | {"n_group": 1, "topk_group": 1, "norm_topk_prob": False, "n_shared_experts": 2}
    | {"rope_parameters": YARN | TUNED_YARN},
    "llama4_text-interleaved": LLAMA4
    | {"interleave_moe_layer_step": 2, "use_qk_norm": False, "num_experts_per_tok": 2},
    "qwen3_5_text-biased": QWEN3_5
    | {"attention_bias": True, "rope_parameters": HALF_TURNED, "hidden_act": "gelu"}
    | {"linear_num_value_heads": 2, "linear_conv_kernel_dim": 2},
    "qwen3_next": QWEN3_5_MOE | {"model_type": "qwen3_next", "mlp_only_layers": [1]},
    "phi3-short": {"model_type": "phi3", **LONG, "original_max_position_embeddings": 64},
    "phi3-windowed": {"model_type": "phi3", **GROUPED, "sliding_window": 7},
}

SIGLIP = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1}
SIGLIP |= {"num_attention_heads": 1, "image_size": 2, "patch_size": 1}
QWEN_TOWER = {"depth": 1, "num_heads": 1, "hidden_size": 4, "patch_size": 1}
QWEN_TOWER |= {"spatial_merge_size": 1, "intermediate_size": 4, "out_hidden_size": 4}
GEMMA4_TOWER = {"num_key_value_heads": 1, "head_dim": 4, "position_embedding_size": 2}
LLAMA4_TOWER = {"vision_output_dim": 4, "projector_input_dim": 4, "projector_output_dim": 4}
QWEN3_TOWER = QWEN_TOWER | {"num_position_embeddings": 4, "deepstack_visual_indexes": []}
M_ROPE = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
QWEN_TEXT = {**GROUPED, "rope_parameters": M_ROPE}


def with_vision(
    model_type: str, text: dict[str, Any], tower: dict[str, Any], **others: object
) -> dict[str, Any]:
    return {"model_type": model_type, "text_config": text, "vision_config": tower, **others}


# These too are in the small size only.
WITH_VISION = [
    with_vision("gemma3", GEMMA3, SIGLIP, mm_tokens_per_image=1),
    with_vision("gemma4", GEMMA4, SIGLIP | GEMMA4_TOWER),
    with_vision("kimi_k25", DEEPSEEK, SIGLIP, projection_hidden_size=4, tie_word_embeddings=False),
    with_vision("llama4", LLAMA4, SIGLIP | LLAMA4_TOWER),
    with_vision("llava", {"model_type": "llama", **GROUPED}, SIGLIP),
    with_vision("mistral3", FAMILIES["mistral"], SIGLIP, tie_word_embeddings=False),
    with_vision("qwen2_vl", QWEN_TEXT, QWEN_TOWER | {"embed_dim": 4}, tie_word_embeddings=True),
    with_vision("qwen2_5_vl", QWEN_TEXT, QWEN_TOWER),
    with_vision("qwen3_5", QWEN3_5, QWEN3_TOWER, tie_word_embeddings=True),
    with_vision("qwen3_5_moe", QWEN3_5_MOE, QWEN3_TOWER),
    with_vision("qwen3_vl", QWEN_TEXT | {"head_dim": 8}, QWEN3_TOWER),
    with_vision(
        "qwen3_vl_moe", QWEN_TEXT | {"num_experts": 5, "num_experts_per_tok": 2}, QWEN3_TOWER
    ),
]
OPTIONS |= {fields["model_type"]: fields for fields in WITH_VISION}


def with_sizes(fields: dict[str, Any], is_wide: bool) -> dict[str, Any]:
    if "text_config" in fields:
        return copy.deepcopy(fields) | {"text_config": with_sizes(fields["text_config"], is_wide)}
    width, heads, hidden, vocabulary = (4096, 32, 2048, 500) if is_wide else (32, 4, 20, 29)
    family = fields.get("model_type", "")
    depth = 3 if is_wide else 2
    sizes: dict[str, Any] = {
        "vocab_size": vocabulary,
        "max_position_embeddings": 128,
        "num_hidden_layers": depth,
        "hidden_size": width,
        "num_attention_heads": heads,
        {"gpt2": "n_inner", "opt": "ffn_dim"}.get(family, "intermediate_size"): hidden,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    if family.startswith(("gemma", "qwen3")):
        sizes["head_dim"] = 128 if is_wide else 6
    if family.startswith(LINEAR_FAMILIES):
        names = ["num_key_heads", "num_value_heads", "key_head_dim", "value_head_dim"]
        linear = [16, 32, 128, 128] if is_wide else [2, 4, 8, 6]
        sizes |= {f"linear_{name}": size for name, size in zip(names, linear, strict=True)}
        sizes["head_dim"] = 256 if is_wide else 16
        if "num_experts" in fields:
            sizes["shared_expert_intermediate_size"] = 512 if is_wide else 12
    if family in ["gemma2", "gemma3_text"]:
        sizes["query_pre_attn_scalar"] = 168 if is_wide else 7
    if family == "gemma4_text":
        sizes["global_head_dim"] = 512 if is_wide else 16
    if family in ["gpt_oss", "llama4_text"]:
        sizes["head_dim"] = width // heads
    if family == "llama4_text":
        sizes["intermediate_size_mlp"] = hidden + 4
    if fields.keys() & {"num_experts", "n_routed_experts"}:
        sizes["moe_intermediate_size"] = 768 if is_wide else 8
    if family == "deepseek_v3":
        names = [
            "q_lora_rank",
            "kv_lora_rank",
            "qk_nope_head_dim",
            "qk_rope_head_dim",
            "v_head_dim",
        ]
        sizes |= zip(
            names, [1536, 512, 128, 64, 128] if is_wide else [12, 10, 6, 4, 5], strict=True
        )
        sizes["num_key_value_heads"] = heads
    if family == "phi3":
        sizes["pad_token_id"] = None
    sizes |= copy.deepcopy(fields)
    if "layer_types" in sizes:
        del sizes["layer_types"][depth:]
    if sizes.get("rope_parameters", {}).get("rope_type") == "longrope":
        pairs = int(width // heads * sizes.get("partial_rotary_factor", 1)) // 2
        for name, most in [("short_factor", 3), ("long_factor", 60)]:
            sizes["rope_parameters"][name] = [most ** (at / pairs) + 0.1 for at in range(pairs)]
    return sizes
