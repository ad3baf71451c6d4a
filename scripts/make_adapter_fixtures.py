"""Writes crates/models/tests/adapters: LoRA adapters of the small checkpoints, and peft's logits.

pip install torch==2.16.0 transformers==5.27.1 peft==0.22.0
python scripts/make_adapter_fixtures.py
"""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file

from float_reference import load_floats

TESTS = Path(__file__).resolve().parent.parent / "crates/models/tests"

# Each name starts with its base's family. Those of gpt2, opt and qwen2 tie their heads.
ADAPTERS: dict[str, dict[str, Any]] = {
    "llama-plain": {},
    "llama-patterns": {
        "target_modules": "all-linear",
        "use_rslora": True,
        "rank_pattern": {"k_proj": 1, r"^model\.layers\.1\.mlp\..*": 3},
        "alpha_pattern": {"layers.0.self_attn.q_proj": 7, "q_proj": 1, "proj": 100},
    },
    "mistral-some-blocks": {
        "target_modules": ["o_proj", "up_proj", "down_proj"],
        "exclude_modules": ["mlp.up_proj"],
        "layers_to_transform": [1],
    },
    "qwen3-saved-modules": {
        "target_modules": r".*\.(k|o)_proj",
        "modules_to_save": ["embed_tokens", "lm_head", "q_norm", "norm"],
    },
    "gpt_neox-head": {"target_modules": ["query_key_value", "lm_head"], "bias": "lora_only"},
    "gpt2-transposed": {
        "target_modules": ["c_attn", "c_proj", "wpe"],
        "fan_in_fan_out": True,
        "lora_alpha": 1,
        "bias": "all",
    },
    "opt-lora-bias": {"target_modules": ["v_proj", "fc1", "fc2"], "lora_bias": True},
    "opt-saved-head": {"modules_to_save": ["lm_head"]},
    "qwen2-embedding": {"target_modules": ["embed_tokens"]},
    "qwen2-head": {"target_modules": ["lm_head"]},
    "qwen2-saved-embedding": {"modules_to_save": ["embed_tokens"]},
    "qwen2-saved-twice": {"modules_to_save": ["embed_tokens"], "save_embedding_layers": True},
    "qwen2-trained-embedding": {"target_modules": ["embed_tokens"], "trains_embedding": True},
    "qwen2-tied-embedding": {"target_modules": ["embed_tokens"], "ensure_weight_tying": True},
    "qwen2-tied-saved": {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True},
    "gemma3-with-tower": {"target_modules": ["q_proj", "v_proj"], "modules_to_save": ["k_norm"]},
    "gemma4_text-keys": {"target_modules": ["k_proj"]},
    "llava-head": {"target_modules": ["o_proj", "lm_head"]},
    "phi3-fused": {"target_modules": ["qkv_proj", "gate_up_proj"]},
}


def save_adapter(
    base: Path,
    folder: Path,
    trains_embedding: bool = False,
    save_embedding_layers: bool | str = "auto",
    **options: object,
) -> None:
    """As if it had been trained. It names its base by the folder's name alone."""
    torch.manual_seed(0)
    model = get_peft_model(load_floats(base), LoraConfig(task_type="CAUSAL_LM", r=2, **options))
    if trains_embedding:
        model.get_input_embeddings().weight.requires_grad_(True)
    for tensor in model.parameters():
        if tensor.requires_grad:
            tensor.data += 0.1 * torch.randn_like(tensor)
    shutil.rmtree(folder, ignore_errors=True)
    model.to(torch.bfloat16).save_pretrained(folder, save_embedding_layers=save_embedding_layers)
    (folder / "README.md").unlink()
    path = folder / "adapter_config.json"
    config = json.loads(path.read_text()) | {"base_model_name_or_path": base.name}
    if isinstance(config["target_modules"], list):
        config["target_modules"].sort()
    path.write_text(json.dumps(config) + "\n")


def main() -> None:
    shutil.rmtree(TESTS / "adapters", ignore_errors=True)
    for name, options in ADAPTERS.items():
        base, folder = TESTS / f"fixtures/{name.split('-')[0]}-small", TESTS / "adapters" / name
        save_adapter(base, folder, **options)
        ids = load_file(base / "reference.safetensors")["ids"][:16]
        with torch.no_grad():
            logits = PeftModel.from_pretrained(load_floats(base), folder)(ids.long()[None]).logits[
                0
            ]
        save_file({"ids": ids, "logits": logits}, folder / "reference.safetensors")


if __name__ == "__main__":
    main()
