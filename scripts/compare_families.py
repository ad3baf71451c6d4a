"""Measures each family's mean KL divergence from transformers in float32.

pip install torch transformers==5.27.1
python scripts/compare_families.py                    # random checkpoints of each family
python scripts/compare_families.py --write-fixtures   # the small ones, for crates/models/tests
python scripts/compare_families.py --model ID --text FILE
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "crates/models/tests/fixtures"
MOST_KL = 3e-5
TOKENS = 48
# A longer text is compared at so many rows, evenly spaced.
MOST_ROWS = 512
CONDITIONS = ["small", "outliers", "wide"]

GROUPED = {"num_key_value_heads": 2}
STRETCHED = {"rope_theta": 100.0, "factor": 4.0, "original_max_position_embeddings": 32}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0, **STRETCHED}
YARN = {"rope_type": "yarn", **STRETCHED}
TUNED_YARN = {"beta_fast": 3, "beta_slow": 0.5, "mscale": 2, "mscale_all_dim": 1, "truncate": False}
LINEAR = {"rope_type": "linear", "rope_theta": 100.0, "factor": 2.0, "partial_rotary_factor": 0.25}
DYNAMIC = {"rope_type": "dynamic", "rope_theta": 100.0, "factor": 4.0}
UNREAD = {"rope_interleaved": True, "max_sequence_length": 16, "num_local_experts": 2}
WINDOWED = {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1}

# Each family as its models are published.
FAMILIES: dict[str, dict[str, Any]] = {
    "gpt2": {"model_type": "gpt2"},
    "opt": {"model_type": "opt"},
    "gpt_neox": {"model_type": "gpt_neox", "rotary_pct": 0.5},
    "llama": {"model_type": "llama", **GROUPED, "rope_parameters": LLAMA3},
    "mistral": {"model_type": "mistral", **GROUPED, "sliding_window": 7},
    "qwen2": {"model_type": "qwen2", **GROUPED, "tie_word_embeddings": True},
    "qwen3": {"model_type": "qwen3", **GROUPED},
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
}


def configuration(fields: dict[str, Any], is_wide: bool) -> transformers.PretrainedConfig:
    width, heads, hidden, vocabulary = (4096, 32, 2048, 500) if is_wide else (32, 4, 20, 29)
    family = fields["model_type"]
    sizes = {
        "vocab_size": vocabulary,
        "max_position_embeddings": 128,
        "num_hidden_layers": 3 if is_wide else 2,
        "hidden_size": width,
        "num_attention_heads": heads,
        {"gpt2": "n_inner", "opt": "ffn_dim"}.get(family, "intermediate_size"): hidden,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    if family == "qwen3":
        sizes["head_dim"] = 128 if is_wide else 6
    copied = {name: dict(at) if isinstance(at, dict) else at for name, at in fields.items()}
    return AutoConfig.for_model(**sizes, **copied)


def randomise(model: torch.nn.Module, is_wide: bool) -> None:
    """Gains and biases are far from 1 and 0, so that each one sways the logits."""
    for name, tensor in model.named_parameters():
        if tensor.dim() == 2:
            tensor.normal_(std=0.02 if is_wide else 0.25)
        elif name.endswith("bias"):
            tensor.normal_(std=0.1 if is_wide else 0.5)
        else:
            tensor.uniform_(math.log(0.01 if is_wide else 0.3), math.log(2.5)).exp_()


def plant_outliers(model: transformers.PreTrainedModel) -> None:
    """A residual channel of 10^5 for some tokens, and key biases of several hundred."""
    model.get_input_embeddings().weight[::8, 3] = 1e5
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


def save_random(fields: dict[str, Any], condition: str, folder: Path) -> list[int]:
    """Returns a text for the checkpoint."""
    torch.manual_seed(0)
    if condition == "outliers":
        # Tied, the outlier would decide every token.
        fields = fields | {"tie_word_embeddings": False}
    config = configuration(fields, condition == "wide")
    with transformers.initialization.no_init_weights():
        model = AutoModelForCausalLM.from_config(config)
    model.tie_weights()
    randomise(model, condition == "wide")
    if condition == "outliers":
        plant_outliers(model)
    model.to(torch.bfloat16).save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    ids: list[int] = torch.randint(config.vocab_size, [TOKENS - 1]).tolist()
    return [0, *ids]


def float_logits(folder: Path, ids: list[int], every: int = 1) -> torch.Tensor:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    kept = torch.arange(every - 1, len(ids), every)
    return model(torch.tensor([ids]), use_cache=False, logits_to_keep=kept).logits[0]


def compare(name: str, folder: Path, ids: list[int]) -> bool:
    """Prints one row, and returns whether the divergence is within bounds."""
    every = -(-len(ids) // MOST_ROWS)
    rows = len(ids) // every
    command = ["cargo", "run", "--quiet", "--package", "sworn-models", "--example", "logits"]
    command += ["--", str(folder), str(every), *map(str, ids)]
    written = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    found = torch.frombuffer(bytearray(written), dtype=torch.float64).view(rows, -1)
    wanted = float_logits(folder, ids, every).double()
    found, wanted = found.log_softmax(-1), wanted.log_softmax(-1)
    kl = float((wanted.exp() * (wanted - found)).sum(-1).mean())
    agreed = int((found.argmax(-1) == wanted.argmax(-1)).sum())
    print(f"{name:28} mean KL {kl:.1e}   same top token {agreed}/{rows}", flush=True)
    return kl <= MOST_KL


def cases(conditions: list[str]) -> dict[str, tuple[dict[str, Any], str]]:
    return {
        f"{name}-{condition}": (fields, condition)
        for condition in conditions
        for name, fields in (FAMILIES | OPTIONS if condition == "small" else FAMILIES).items()
    }


def write_fixtures() -> None:
    shutil.rmtree(FIXTURES, ignore_errors=True)
    for name, (fields, condition) in cases(["small", "outliers"]).items():
        ids = save_random(fields, condition, FIXTURES / name)
        reference = {"ids": torch.tensor(ids).float(), "logits": float_logits(FIXTURES / name, ids)}
        save_file(reference, FIXTURES / name / "reference.safetensors")


def compare_random(conditions: list[str], only: str) -> bool:
    passed = True
    for name, (fields, condition) in cases(conditions).items():
        if name.startswith(only):
            with tempfile.TemporaryDirectory() as folder:
                passed &= compare(name, Path(folder), save_random(fields, condition, Path(folder)))
    return passed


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
    parser.add_argument("--model", help="a published model's id or folder")
    parser.add_argument("--text", type=Path, help="a UTF-8 file for --model")
    parser.add_argument("--tokens", type=int, default=256, help="how many of the text's to use")
    options = parser.parse_args()
    if bool(options.model) != bool(options.text):
        parser.error("--model and --text go together")
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    if options.write_fixtures:
        return write_fixtures()
    if options.model:
        passed = compare_published(options.model, options.text, options.tokens)
    else:
        passed = compare_random(options.conditions, options.only)
    if not passed:
        sys.exit(f"error: a mean KL is over {MOST_KL}")


if __name__ == "__main__":
    main()
