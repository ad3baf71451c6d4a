"""Records what transformers makes of random mixes of tokenizer files.

pip install transformers==5.27.1
python scripts/make_tokenizer_fixtures.py [ROUNDS]
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

RECORDS = (
    Path(__file__).resolve().parent.parent / "crates/checkpoints/tests/fixtures/tokenizers.jsonl"
)

# A family, a class, and whether the vocabulary is SentencePiece's.
KINDS = [
    ("gpt2", None, False),
    ("opt", "GPT2TokenizerFast", False),
    ("gpt_neox", None, False),
    ("qwen2", "LlamaTokenizer", False),
    ("qwen3", "Qwen2Tokenizer", False),
    ("llama", "PreTrainedTokenizerFast", False),
    ("llama", "LlamaTokenizer", False),
    ("llama", "LlamaTokenizerFast", True),
    ("llama", "CodeLlamaTokenizer", True),
    ("llama", None, True),
    ("mistral", "LlamaTokenizer", True),
]
# These differ from one above in little but the choice of a class, so each gets fewer records.
MORE_KINDS = [
    ("gemma2", None, True),
    ("gemma3", "GemmaTokenizerFast", True),
    ("gemma4", "GemmaTokenizer", True),
    ("phi3", "LlamaTokenizer", True),
    ("phi3", "GPT2Tokenizer", False),
    ("olmo2", "GPT2Tokenizer", False),
    ("mixtral", "LlamaTokenizer", True),
    ("mistral3", "LlamaTokenizerFast", True),
    ("qwen3_moe", None, False),
    ("qwen2_5_vl", None, False),
    ("qwen3_5", "Qwen2Tokenizer", False),
    ("qwen3_next", None, False),
    ("deepseek_v3", "LlamaTokenizerFast", False),
    ("gpt_oss", None, False),
    ("llama4", "PreTrainedTokenizer", False),
]
TOKENS = ["<s>", "</s>", "<A>", "<B>", "<C>", "<D>", "<E>", "ab"]
DEFAULT_TOKENS = ["<|endoftext|>", "<|padding|>", "<unk>", "\u2581<PRE>", "\u2581<EOT>"]
NAMES = ["bos_token", "eos_token", "pad_token", "mask_token", "tool_token", "image_token"]

Json = dict[str, Any]


def flagged(content: str) -> Json:
    flags = ["single_word", "lstrip", "rstrip", "normalized"]
    return {"content": content} | {flag: random.random() < 0.3 for flag in flags}


def listed(first_id: int) -> dict[int, Json]:
    tokens = enumerate(random.sample(TOKENS, random.randrange(4)), first_id + random.randrange(2))
    return {at: flagged(token) | {"special": random.random() < 0.5} for at, token in tokens}


def special_tokens(mark: Json) -> Json:
    """`mark` is what the file adds to a token with flags."""
    fields: Json = {}
    for name in random.sample(NAMES, random.randrange(4)):
        token = random.choice(TOKENS)
        fields[name] = random.choice([token, token, flagged(token) | mark, None])
    some = random.sample(TOKENS, 2)
    if random.random() < 0.4:
        fields["additional_special_tokens"] = random.choice([some, some, []])
    if random.random() < 0.3:
        fields["extra_special_tokens"] = random.choice([some[::-1], {}, {"box_token": some[0]}])
    return fields


def tokenizer_json(model: Json, has_pieces: bool) -> Json:
    """Its steps are those of no class, so that a record shows whether they were kept."""
    if has_pieces:
        replace = {"type": "Replace", "pattern": {"String": " "}, "content": "\u2581"}
        steps: Json = {"normalizer": replace, "decoder": {"type": "Fuse"}}
    else:
        level = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}
        steps = {"pre_tokenizer": level, "decoder": level}
    text = {"Sequence": {"id": "A", "type_id": 0}}
    steps["post_processor"] = {
        "type": "TemplateProcessing",
        "single": [text, {"SpecialToken": {"id": "a", "type_id": 0}}],
        "pair": [text, {"Sequence": {"id": "B", "type_id": 0}}],
        "special_tokens": {"a": {"id": "a", "ids": [3], "tokens": ["a"]}},
    }
    added = [{"id": at} | token for at, token in listed(len(model["vocab"])).items()]
    return steps | {"added_tokens": added, "model": model}


def files(family: str, name: str | None, has_pieces: bool) -> dict[str, str]:
    space = "\u2581" if has_pieces else "\u0120"
    words = ["<unk>", "<s>", "</s>", *"ab<>/sABCDE", space, space + "a", "ab", "ba"]
    vocabulary = {word: at for at, word in enumerate(words)}
    merges = [f"{space} a", "a b"]
    model = {"type": "BPE", "vocab": vocabulary, "merges": merges, "ignore_merges": True}

    settings = special_tokens({"__type": "AddedToken"})
    if name:
        settings["tokenizer_class"] = name
    for flag in ["add_prefix_space", "add_bos_token", "add_eos_token", "legacy"]:
        if random.random() < 0.4:
            settings[flag] = random.random() < 0.6
    if random.random() < 0.35:
        settings["added_tokens_decoder"] = listed(len(words))

    contents: Json = {"config.json": {"model_type": family}, "tokenizer_config.json": settings}
    if random.random() < 0.7:
        contents["special_tokens_map.json"] = special_tokens({})
    if random.random() < 0.7:
        tokens = listed(len(words) + random.randrange(3)).items()
        contents["added_tokens.json"] = {token["content"]: at for at, token in reversed(tokens)}
    texts = {}
    # transformers reads Qwen3.5's vocabulary from tokenizer.json alone.
    has_older_files = family.startswith(("gpt2", "gpt_neox", "opt", "qwen")) and family != "qwen3_5"
    if has_older_files and random.random() < 0.4:
        contents["vocab.json"] = vocabulary
        texts["merges.txt"] = "\n".join(["#version: 0.2", *merges])
    else:
        contents["tokenizer.json"] = tokenizer_json(model, has_pieces)
    compact: Json = {"separators": (",", ":"), "ensure_ascii": False}
    return texts | {file: json.dumps(content, **compact) for file, content in contents.items()}


def record(texts: dict[str, str]) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        tokenizer = AutoTokenizer.from_pretrained(folder)
    prompts = []
    for prompt in ["ba " + " ".join(TOKENS), "a".join(TOKENS + DEFAULT_TOKENS) + "a?"]:
        ids = tokenizer.encode(prompt)
        prompts.append((prompt, ids, tokenizer.decode(ids)))
    return {"files": texts, "named": tokenizer.special_tokens_map, "prompts": prompts}


def main() -> None:
    random.seed(0)
    rounds = int(sys.argv[1]) if sys.argv[1:] else 2
    records = [record(files(*kind)) for kind in KINDS * 4 * rounds + MORE_KINDS * rounds]
    lines = [json.dumps(one, separators=(",", ":"), ensure_ascii=False) + "\n" for one in records]
    RECORDS.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
