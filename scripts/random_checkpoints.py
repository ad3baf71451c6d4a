"""Saves a configuration as a checkpoint with seeded random weights."""

import math
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers import AutoConfig

from family_configurations import LINEAR_FAMILIES, with_sizes
from float_reference import model_class

CONDITIONS = ["small", "outliers", "wide"]
TOKENS = 48
# The first and the last head keep about so much of their state at each token.
DECAYS = (0.5, 0.99999)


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
