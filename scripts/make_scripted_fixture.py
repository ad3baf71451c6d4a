"""Writes a tiny Llama that reasons and calls a tool, since each of its tokens names the next.

python scripts/make_scripted_fixture.py
"""

import itertools
import json
import struct
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "crates/cli/tests/fixtures/scripted"
END = "<end>"
CALL = ['\n{"name": "weather", ', '"arguments": {"city": "Oslo"}}\n']
THOUGHT = ["<think>", "Let me", " see.", "</think>"]
# The template ends a chat with the first token of one of these.
SCRIPTS = [
    ["<ask>", *THOUGHT, "One moment.", "<tool_call>", *CALL, "</tool_call>"],
    ["<tell>", "It is", " sunny."],
]
# Where a schema forbids a script's token, the first allowed one of these comes, so values end soon.
FALLBACKS = [END, '"', "}", "]", ",", "{", "@", ".", "zz", "1"]
TEMPLATE = """\
{% for tool in tools or [] %}{{ tool.function | tojson(separators=[',', ':']) }}{% endfor %}
{% for m in messages %}{{ m.role[0] }}:{% if m.reasoning_content %}\
<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}{{ m.tool_call_id }}\
{% for call in m.tool_calls %}<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %};\
{% endfor %}
{% if enable_thinking is false %}!{% endif %}
{{ '<ask>' if tools and messages[-1].role == 'user' else '<tell>' }}
"""
WIDTH = 16

Matrix = list[list[float]]


def byte_tokens() -> list[str]:
    """As GPT-2 spells them."""
    visible, others = (
        [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)],
        itertools.count(256),
    )
    return [chr(byte if byte in visible else next(others)) for byte in range(256)]


def tensors(tokens: list[str]) -> dict[str, Matrix | list[float]]:
    """A script's token has a feature of its own, and all others share the first."""
    scripted = list(itertools.chain(*SCRIPTS))
    features = [scripted.index(token) + 1 if token in scripted else 0 for token in tokens]
    likings = [12 - FALLBACKS.index(token) if token in FALLBACKS else 0 for token in tokens]
    head = [[liking / 4] * WIDTH for liking in likings]
    for before, after in itertools.chain(*map(itertools.pairwise, SCRIPTS)):
        head[tokens.index(after)][features[tokens.index(before)]] = 4
    idle = [f"self_attn.{own}_proj" for own in "qkvo"] + [
        f"mlp.{own}_proj" for own in ["gate", "up", "down"]
    ]
    norms = ["layers.0.input_layernorm", "layers.0.post_attention_layernorm", "norm"]
    return {
        "model.embed_tokens.weight": [
            [float(at == own) for at in range(WIDTH)] for own in features
        ],
        "lm_head.weight": head,
        **{f"model.layers.0.{name}.weight": [[0.0] * WIDTH] * WIDTH for name in idle},
        **{f"model.{name}.weight": [1.0] * WIDTH for name in norms},
    }


def safetensors(named: dict[str, Matrix | list[float]]) -> bytes:
    header, data = {}, b""
    for name, rows in named.items():
        values = [value for row in rows for value in (row if isinstance(row, list) else [row])]
        shape = [len(rows)] if len(values) == len(rows) else [len(rows), WIDTH]
        own = struct.pack(f"<{len(values)}e", *values)
        header[name] = {
            "dtype": "F16",
            "shape": shape,
            "data_offsets": [len(data), len(data + own)],
        }
        data += own
    written = json.dumps(header).encode()
    written += b" " * (-len(written) % 8)
    return struct.pack("<Q", len(written)) + written + data


def main() -> None:
    added = [END, *itertools.chain(*SCRIPTS), "zz"]
    tokens = byte_tokens() + added
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    step = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": False,
        "use_regex": True,
    }
    files = {
        "config.json": {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_attention_heads": 1,
            "num_hidden_layers": 1,
            "max_position_embeddings": 1024,
            "vocab_size": len(tokens),
            "eos_token_id": tokens.index(END),
        },
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": END},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [
                {"id": tokens.index(own), "content": own, "special": own == END, **flags}
                for own in added
            ],
            "pre_tokenizer": step,
            "decoder": step,
            "model": {
                "type": "BPE",
                "vocab": {own: at for at, own in enumerate(tokens[:256])},
                "merges": [],
            },
        },
    }
    FOLDER.mkdir(exist_ok=True)
    for name, contents in files.items():
        (FOLDER / name).write_text(json.dumps(contents) + "\n")
    (FOLDER / "chat_template.jinja").write_text(TEMPLATE)
    (FOLDER / "model.safetensors").write_bytes(safetensors(tensors(tokens)))


if __name__ == "__main__":
    main()
