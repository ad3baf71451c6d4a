"""Writes crates/cli/tests/fixtures: tiny checkpoints, and what transformers answers in float32.

pip install torch==2.16.0 transformers==5.27.1 peft==0.22.0
python scripts/make_fixtures.py
"""

import json
import shutil
import string
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GPT2Config, LlamaConfig

from make_adapter_fixtures import save_adapter

FIXTURES = Path(__file__).resolve().parent.parent / "crates/cli/tests/fixtures"

REAL_MODELS = [
    "openai-community/gpt2",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "EleutherAI/pythia-70m",
]
# Each prompt, and how many tokens follow it.
REAL_PROMPTS = {
    "The capital of France is": 48,
    "def fibonacci(n):\n    if n <  2:\r\n\t": 48,
    "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n": 48,
    "\ufeff Cafe\u0301 or caf\u00e9? \u6771\u4eac \U0001f642 it's 2048<|endoftext|>In": 16,
    " ".join(f"Day {day}: the river rose by {day * 7 % 13} inches." for day in range(1, 25)): 24,
}
TINY_PROMPTS = {"the rain in the north": 40, " a  12345\r\n\u00e9 it's<end>the": 24}
# Here the families' patterns and normalisers differ.
FAMILY_PROMPTS = {**TINY_PROMPTS, "inThe e\u0301 i'th.\n/in 1234": 8}

MERGES = [("t", "h"), ("th", "e"), ("i", "n"), ("1", "2"), ("3", "4")]
CONTEXT = 70
# The pattern that Llama 3 splits text by.
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# That of Mistral's Tekken.
CASED_WORDS = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def vocabulary(alphabet: list[str]) -> dict[str, int]:
    tokens = ["<end>", "<start>", *alphabet, *(left + right for left, right in MERGES)]
    return {token: index for index, token in enumerate(tokens)}


def byte_tokenizer(family: str, **options: object) -> transformers.PreTrainedTokenizerBase:
    tokens = vocabulary(sorted(pre_tokenizers.ByteLevel.alphabet()))
    special = {"bos_token": "<start>", "eos_token": "<end>", "unk_token": "<end>"}
    make = getattr(transformers, f"{family}Tokenizer")
    return make(vocab=tokens, merges=MERGES, **special, **options)


def llama2_tokenizer() -> transformers.PreTrainedTokenizerBase:
    alphabet = [f"<0x{byte:02X}>" for byte in range(256)]
    tokens = vocabulary([*alphabet, "\u2581", *string.ascii_lowercase, *string.digits])
    special = {"bos_token": "<start>", "eos_token": "<end>", "unk_token": "<end>"}
    return transformers.LlamaTokenizer(vocab=tokens, merges=MERGES, add_bos_token=True, **special)


def splitting_tokenizer(pattern: str) -> transformers.PreTrainedTokenizerBase:
    tokens = vocabulary(sorted(pre_tokenizers.ByteLevel.alphabet()))
    tokenizer = Tokenizer(models.BPE(tokens, MERGES, ignore_merges=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(pattern), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    start = processors.TemplateProcessing("<start> $A", special_tokens=[("<start>", 1)])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), start])
    tokenizer.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<start>", eos_token="<end>"
    )


def tiny_checkpoints() -> dict[str, dict[str, Any]]:
    """Between them, the options that the real models leave untested."""
    gpt2 = {"n_positions": CONTEXT, "n_layer": 2, "n_embd": 18, "n_head": 3, "n_inner": 26}
    llama = {
        "max_position_embeddings": CONTEXT,
        "num_hidden_layers": 2,
        "hidden_size": 18,
        "intermediate_size": 28,
    }
    stretched = {
        "rope_type": "llama3",
        "rope_theta": 100.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 32,
    }
    return {
        "gpt2-f32": {
            "config": GPT2Config(**gpt2),
            "tokenizer": byte_tokenizer("GPT2"),
            "dtype": torch.float32,
        },
        "gpt2-untied-f16": {
            "config": GPT2Config(
                **gpt2,
                activation_function="relu",
                scale_attn_by_inverse_layer_idx=True,
                tie_word_embeddings=False,
            ),
            "tokenizer": byte_tokenizer("GPT2"),
            "dtype": torch.float16,
        },
        "llama-biased-f16": {
            "config": LlamaConfig(
                **llama,
                num_attention_heads=3,
                attention_bias=True,
                mlp_bias=True,
                hidden_act="gelu",
                tie_word_embeddings=True,
                rope_parameters={"rope_type": "linear", "rope_theta": 100.0, "factor": 2.0},
            ),
            "tokenizer": llama2_tokenizer(),
            "dtype": torch.float16,
        },
        "llama-sharded-bf16": {
            "config": LlamaConfig(
                **llama,
                num_attention_heads=6,
                num_key_value_heads=2,
                head_dim=10,
                rope_parameters=stretched,
            ),
            "tokenizer": splitting_tokenizer(WORDS),
            "dtype": torch.bfloat16,
            "shard_bytes": 24_000,
        },
    }


def other_families() -> dict[str, dict[str, Any]]:
    """For their tokenizers. family_configurations.py has their options."""

    def recipe(family: str, tokenizer: object, **fields: object) -> dict[str, Any]:
        sizes = {"num_hidden_layers": 2, "hidden_size": 12, "num_attention_heads": 2}
        config = AutoConfig.for_model(family, max_position_embeddings=CONTEXT, **sizes, **fields)
        return {"config": config, "tokenizer": tokenizer, "dtype": torch.bfloat16}

    mlp = {"intermediate_size": 14}
    grouped = {**mlp, "num_key_value_heads": 1, "head_dim": 6}
    linear = grouped | {"full_attention_interval": 2, "partial_rotary_factor": 0.67}
    linear |= {f"linear_{name}_head_dim": 6 for name in ["key", "value"]}
    linear |= {"linear_num_key_heads": 1, "linear_num_value_heads": 2}
    padded = {"pad_token": "<end>"}
    opt = byte_tokenizer("GPT2", add_bos_token=True)
    qwen = byte_tokenizer("Qwen2", **padded)
    return {
        "opt": recipe("opt", opt, ffn_dim=14, tie_word_embeddings=False),
        "gpt_neox": recipe("gpt_neox", byte_tokenizer("GPTNeoX", **padded), **mlp, rotary_pct=0.7),
        "mistral": recipe("mistral", splitting_tokenizer(CASED_WORDS), **grouped, sliding_window=5),
        "qwen2": recipe("qwen2", qwen, **grouped) | {"unused_ids": 120},
        "qwen3": recipe("qwen3", qwen, **grouped),
        "qwen3_5_text": recipe("qwen3_5_text", byte_tokenizer("Qwen3_5", **padded), **linear),
    }


def save_tiny(name: str, recipe: dict[str, Any]) -> None:
    config, tokenizer = recipe["config"], recipe["tokenizer"]
    vocabulary_size = len(tokenizer) + recipe.get("unused_ids", 0)
    config.update({"vocab_size": vocabulary_size, "eos_token_id": 0, "bos_token_id": 1})
    model = AutoModelForCausalLM.from_config(config)
    # Large matrices, and gains and biases off their defaults, so that every tensor sways the text.
    torch.manual_seed(0)
    for tensor_name, tensor in model.named_parameters():
        is_gain = tensor.dim() == 1 and tensor_name.endswith("weight")
        torch.nn.init.normal_(tensor, mean=float(is_gain), std=0.3)
    shutil.rmtree(FIXTURES / name, ignore_errors=True)
    shard_bytes = recipe.get("shard_bytes", 1 << 30)
    model.to(recipe["dtype"]).save_pretrained(FIXTURES / name, max_shard_size=shard_bytes)
    tokenizer.save_pretrained(FIXTURES / name)


def answers(checkpoint: str, prompts: dict[str, int]) -> list[dict[str, object]]:
    """Greedy tokens, past any end token, and the lead of each one's logit over the next best."""
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32).eval()
    cases: list[dict[str, object]] = []
    for prompt, count in prompts.items():
        prompt_ids = tokenizer(prompt).input_ids
        ids, leads, cache, unseen = [], [], None, prompt_ids
        for _ in range(count):
            output = model(torch.tensor([unseen]), past_key_values=cache, use_cache=True)
            logits, best = output.logits[0, -1].topk(2)
            cache, unseen = output.past_key_values, [int(best[0])]
            ids += unseen
            leads.append(round(float(logits[0] - logits[1]), 4))
        cases.append(
            {"prompt": prompt, "prompt_ids": prompt_ids, "completion_ids": ids, "leads": leads}
        )
    return cases


def adapter_answers(base: str, name: str) -> list[dict[str, object]]:
    """transformers loads the two from one folder."""
    save_adapter(FIXTURES / base, FIXTURES / name, target_modules="all-linear")
    with tempfile.TemporaryDirectory() as folder:
        for part in [base, name]:
            shutil.copytree(FIXTURES / part, folder, dirs_exist_ok=True)
        return answers(folder, TINY_PROMPTS)


def write(name: str, by_model: dict[str, list[dict[str, object]]]) -> None:
    """One case a line."""
    lines = [json.dumps({"model": model, **case}) for model in by_model for case in by_model[model]]
    (FIXTURES / name).write_text("\n".join(lines) + "\n")


def main() -> None:
    torch.set_grad_enabled(False)
    tiny = tiny_checkpoints()
    for name, recipe in tiny.items():
        save_tiny(name, recipe)
    by_model = {name: answers(str(FIXTURES / name), TINY_PROMPTS) for name in tiny}
    for name, recipe in other_families().items():
        save_tiny(name, recipe)
        by_model[name] = answers(str(FIXTURES / name), FAMILY_PROMPTS)
    by_model["qwen3-lora"] = adapter_answers("qwen3", "qwen3-lora")
    write("tiny.jsonl", by_model)
    write("real.jsonl", {name: answers(name, REAL_PROMPTS) for name in REAL_MODELS})


if __name__ == "__main__":
    main()
