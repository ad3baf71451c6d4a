"""Measures each family's mean KL divergence from transformers in float32.

pip install torch transformers==5.27.1
python scripts/compare_families.py                    # random checkpoints of each family
python scripts/compare_families.py --write-fixtures   # the small ones, for crates/models/tests
python scripts/compare_families.py --long             # linear attention over 8,192 tokens
python scripts/compare_families.py --model ID --text FILE
"""

import argparse
import copy
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "crates/models/tests/fixtures"
MOST_KL = 3e-5
TOKENS = 48
# A longer text is compared at so many rows, evenly spaced.
MOST_ROWS = 512
# A row is left aside if some router's last choice leads the next by less, in logits or affinities.
NEAR_TIE = 1e-3
# A norm follows each head of linear attention, and magnifies what a small one's inputs round.
NEAR_TIE_AFTER_LINEAR_ATTENTION = 3e-3
CONDITIONS = ["small", "outliers", "wide"]
LINEAR_FAMILIES = ("qwen3_5", "qwen3_next")
# The first and the last head keep about so much of their state at each token.
DECAYS = (0.5, 0.99999)
LONG_TOKENS = 8192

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


def model_class(config: transformers.PretrainedConfig) -> type[AutoModelForCausalLM]:
    loader: type[AutoModelForCausalLM] = AutoModelForCausalLM
    if hasattr(config, "vision_config"):
        loader = transformers.AutoModelForImageTextToText
    return loader


def randomise(model: torch.nn.Module, is_wide: bool) -> None:
    """Gains and biases are far from 1 and 0, so that each one sways the logits."""
    scalars = [own for own in model.named_buffers() if own[0].endswith(("scalar", "bias"))]
    for name, tensor in [*model.named_parameters(), *scalars]:
        if tensor.dim() >= 2:
            tensor.normal_(std=0.02 if is_wide else 0.25)
        elif name.endswith("A_log"):
            tensor.normal_(std=0.5)
        elif name.endswith("dt_bias"):
            fastest, slowest = (math.log(1 / decay - 1) for decay in DECAYS)
            tensor.copy_(torch.linspace(fastest, slowest, len(tensor)))
        elif name.endswith("correction_bias"):
            tensor.normal_(mean=5, std=0.1)
        elif name.endswith("bias"):
            tensor.normal_(std=0.1 if is_wide else 0.5)
        else:
            tensor.uniform_(math.log(0.01 if is_wide else 0.3), math.log(2.5)).exp_()
            tensor -= 0 if "linear_attn" in name else gain_offset(model)
            if is_wide and name.endswith("k_norm.weight") and "gemma4" in model.config.model_type:
                # Its scores are not divided, so this gain has to do that.
                tensor /= 16
        is_faint = "embed_tokens" in name or "post_attention_layernorm" in name
        if is_faint and not is_wide and model.config.model_type == "olmo2":
            # Its matrices read the stream with no norm, and a norm magnifies what they round.
            tensor /= 64


def gain_offset(model: torch.nn.Module) -> int:
    """Gemma stores a gain less 1, until its fourth generation. So does Qwen from Qwen3-Next on."""
    family = model.config.model_type
    is_gemma = family in ["gemma", "gemma2", "gemma3", "gemma3_text"]
    return int(is_gemma or family.startswith(LINEAR_FAMILIES))


def plant_gemma_outliers(model: transformers.PreTrainedModel) -> None:
    """A residual channel of 700,000 for some tokens and 30,000 for the rest, beside others near 30.

    The norms that read the stream have gains that bring those others back, and almost none for
    that channel. The norms that write to it have gains as large as the stream.
    """
    embedding, offset = model.get_input_embeddings().weight, gain_offset(model)
    root = math.sqrt(model.config.hidden_size)
    embedding *= 30 / (embedding.std() * root)
    embedding[:, 3] = 3e4 / root
    embedding[::8, 3] = 7e5 / root
    writers = ("post_attention_layernorm.weight", "post_feedforward_layernorm.weight")
    readers = ("pre_feedforward_layernorm_2.weight", "router.scale")
    for name, tensor in model.named_parameters():
        if not name.endswith(("norm.weight", *readers)) or "self_attn" in name:
            continue
        gain = tensor + offset
        if name.endswith(writers) and model.config.model_type != "gemma":
            gain *= 30
        else:
            gain *= 1000 / root
            gain[3] = 2**-5
        tensor.copy_(gain - offset)


def plant_outliers(model: transformers.PreTrainedModel) -> None:
    """A residual channel of 10^5 for some tokens, and key biases of several hundred."""
    if model.config.model_type.startswith("gemma"):
        return plant_gemma_outliers(model)
    # No norm stands between OLMo 2's stream and its MLP, so its outliers cannot be as large.
    model.get_input_embeddings().weight[::8, 3] = 300 if model.config.model_type == "olmo2" else 1e5
    heads = model.config.num_attention_heads
    head_dim = model.config.hidden_size // heads
    for name, tensor in model.named_parameters():
        if name.endswith("k_proj.bias"):
            keys = tensor.view(-1, head_dim)
        elif name.endswith("query_key_value.bias"):
            keys = tensor.view(heads, 3, head_dim)[:, 1]
        elif name.endswith("c_attn.bias"):
            keys = tensor.view(3, heads, head_dim)[1]
        else:
            if name.endswith("k_norm.weight"):
                tensor[-1] = 100
            continue
        # RoPE turns the first channel fastest, and the last one slowest.
        keys[::2, 0], keys[:, -1] = 300, -500


def store_as_published(file: Path) -> None:
    """transformers loads these names and this layout, and saves others."""
    tensors = {}
    for name, tensor in load_file(file).items():
        is_joint = name.endswith(("experts.gate_up_proj", "experts.down_proj"))
        own = name.replace("language_model.model.blocks.", "language_model.model.layers.")
        tensors[own] = (tensor.mT if is_joint else tensor).contiguous().clone()
    save_file(tensors, file, {"format": "pt"})


def save_random(fields: dict[str, Any], condition: str, folder: Path) -> list[int]:
    """Returns a text for the checkpoint."""
    torch.manual_seed(0)
    if condition == "outliers" or (condition == "wide" and "gemma" in fields["model_type"]):
        # Tied, the outlier or Gemma's scaled embedding would decide every token.
        fields = fields | {"tie_word_embeddings": False}
    config = AutoConfig.for_model(**with_sizes(fields, condition == "wide"))
    with transformers.initialization.no_init_weights():
        model = model_class(config).from_config(config)
    model.tie_weights()
    randomise(model, condition == "wide")
    if condition == "outliers":
        plant_outliers(model)
    model.to(torch.bfloat16).save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    if config.model_type in ["kimi_k25", "qwen3_vl_moe"]:
        store_as_published(folder / "model.safetensors")
    ids: list[int] = torch.randint(config.get_text_config().vocab_size, [TOKENS - 1]).tolist()
    return [0, *ids]


def load_floats(folder: Path) -> transformers.PreTrainedModel:
    loader = model_class(AutoConfig.from_pretrained(folder))
    return loader.from_pretrained(folder, dtype=torch.float32).eval()


def float_logits(
    model: transformers.PreTrainedModel, ids: list[int], every: int = 1
) -> dict[str, torch.Tensor]:
    """The logits, and for a mixture a 1 for each row in which a router was nearly tied."""
    kept, leads, topk = torch.arange(every - 1, len(ids), every), [], torch.topk

    def watched_topk(merits: torch.Tensor, k: int, **options: int) -> object:
        if k < merits.shape[-1]:
            are_shares = torch.allclose(merits.sum(-1), torch.tensor(1.0))
            best = topk(merits.log() if are_shares else merits, k + 1).values
            leads.append(best[:, -2] - best[:, -1])
        return topk(merits, k, **options)

    with mock.patch("torch.topk", watched_topk):
        logits = model(torch.tensor([ids]), use_cache=False, logits_to_keep=kept).logits[0]
    if not leads:
        return {"logits": logits}
    is_linear = model.config.model_type.startswith(LINEAR_FAMILIES)
    least = NEAR_TIE_AFTER_LINEAR_ATTENTION if is_linear else NEAR_TIE
    return {"logits": logits, "tied": (torch.stack(leads).amin(0)[kept] < least).float()}


def without_near_ties(folder: Path, ids: list[int]) -> list[int]:
    """The text, with each token drawn again until no router is nearly tied in its row."""
    model, ids = load_floats(folder), ids.copy()
    while len(tied := float_logits(model, ids).get("tied", torch.zeros(1)).nonzero()):
        ids[int(tied[0])] = int(torch.randint(model.config.get_text_config().vocab_size, []))
    return ids


def compare(name: str, folder: Path, ids: list[int], parts: int = 1) -> bool:
    """Prints one row, and returns whether the divergence is within bounds in each part."""
    every = -(-len(ids) // MOST_ROWS)
    rows = len(ids) // every
    command = ["cargo", "run", "--quiet", "--package", "sworn-models", "--example", "logits"]
    command += ["--", str(folder), str(every), *map(str, ids)]
    written = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    found = torch.frombuffer(bytearray(written), dtype=torch.float64).view(rows, -1)
    reference = float_logits(load_floats(folder), ids, every)
    is_clear = reference.get("tied", torch.zeros(rows)) == 0
    wanted = reference["logits"][is_clear].double().log_softmax(-1)
    found = found[is_clear].log_softmax(-1)
    kls = [float(own.mean()) for own in (wanted.exp() * (wanted - found)).sum(-1).chunk(parts)]
    agreed = int((found.argmax(-1) == wanted.argmax(-1)).sum())
    shown = " ".join(f"{kl:.1e}" for kl in kls)
    line = f"{name:30} mean KL {shown}   same top token {agreed}/{len(found)}"
    print(line + f"   nearly tied {rows - len(found)}" * ("tied" in reference), flush=True)
    return max(kls) <= MOST_KL


def compare_untied(name: str, folder: Path, ids: list[int]) -> bool:
    """A nearly tied row may take other experts, and attention carries that to all later rows."""
    untied = without_near_ties(folder, ids)
    redrawn = sum(old != new for old, new in zip(ids, untied, strict=True))
    return redrawn > 0 and compare(f"{name}, {redrawn} redrawn", folder, untied)


def cases(conditions: list[str]) -> dict[str, tuple[dict[str, Any], str]]:
    return {
        f"{name}-{condition}": (fields, condition)
        for condition in conditions
        for name, fields in (FAMILIES | OPTIONS if condition == "small" else FAMILIES).items()
    }


def write_fixtures(only: str) -> None:
    for name, (fields, condition) in cases(["small", "outliers"]).items():
        if not name.startswith(only):
            continue
        shutil.rmtree(FIXTURES / name, ignore_errors=True)
        ids = save_random(fields, condition, FIXTURES / name)
        reference = float_logits(load_floats(FIXTURES / name), ids)
        reference["ids"] = torch.tensor(ids).float()
        save_file(reference, FIXTURES / name / "reference.safetensors")


def compare_random(conditions: list[str], only: str) -> bool:
    passed = True
    for name, (fields, condition) in cases(conditions).items():
        if name.startswith(only):
            with tempfile.TemporaryDirectory() as folder:
                ids = save_random(fields, condition, Path(folder))
                passed &= compare(name, Path(folder), ids) or compare_untied(
                    name, Path(folder), ids
                )
    return passed


def compare_long() -> bool:
    """Linear attention alone, by eighths of a long text. A repeated token repeats its key."""
    fields = QWEN3_5 | {"layer_types": ["linear_attention"] * 2, "hidden_size": 256}
    fields |= {
        "linear_num_value_heads": 8,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
    }
    with tempfile.TemporaryDirectory() as folder:
        save_random(fields | {"max_position_embeddings": LONG_TOKENS}, "small", Path(folder))
        drawn = torch.randint(29, [LONG_TOKENS])
        texts = {"random": drawn, "runs of 512": drawn[::512].repeat_interleave(512)}
        texts["one token"] = drawn[:1].repeat(LONG_TOKENS)
        passed = [compare(name, Path(folder), ids.tolist(), 8) for name, ids in texts.items()]
    return all(passed)


def compare_published(model: str, text: Path, tokens: int) -> bool:
    files = ["*.json", "*.txt", "model*.safetensors"]
    folder = Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=files))
    ids = AutoTokenizer.from_pretrained(folder)(text.read_text(encoding="utf-8-sig")).input_ids
    return compare(model, folder.resolve(), ids[:tokens])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    parser.add_argument("--only", default="", help="the start of the checkpoints' names")
    parser.add_argument("--write-fixtures", action="store_true")
    parser.add_argument("--long", action="store_true", help="linear attention on long texts")
    parser.add_argument("--model", help="a published model's id or folder")
    parser.add_argument("--text", type=Path, help="a UTF-8 file for --model")
    parser.add_argument("--tokens", type=int, default=256, help="how many of the text's to use")
    options = parser.parse_args()
    if bool(options.model) != bool(options.text):
        parser.error("--model and --text go together")
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    if options.write_fixtures:
        return write_fixtures(options.only)
    if options.model:
        passed = compare_published(options.model, options.text, options.tokens)
    elif options.long:
        passed = compare_long()
    else:
        passed = compare_random(options.conditions, options.only)
    if not passed:
        sys.exit(f"error: a mean KL is over {MOST_KL}")


if __name__ == "__main__":
    main()
