#!/usr/bin/env python3
"""Reruns the tables of docs/fidelity.md, for any model and text.

`compare` scores a text with `sworn eval` and with transformers in float32, and `scores` compares
each token's log-probability. `ranges` feeds the integer model unusual texts, and fails if a tensor
leaves its range. All print Markdown rows.

pip install torch transformers==5.27.1
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from transformers import AutoTokenizer

PERPLEXITY_CHANGE = 0.0005
SAME_TOP_TOKEN = 0.995
SCORE_ERROR = 0.002
# Logits are made for so many rows at a time, which bounds their memory in a long window.
HEAD_ROWS = 512
# Greek, Cyrillic, Hebrew, Arabic, Devanagari, Thai, kana, Han, Hangul and emoji.
SCRIPTS = [0x3B1, 0x430, 0x5D0, 0x627, 0x915, 0xE01, 0x3041, 0x4E00, 0xAC00, 0x1F600]
# Their ranges follow from the arithmetic, so no text can take them out.
BOUNDED = ("norm", "softmax denominator")


@dataclass(frozen=True)
class Committed:
    sworn: str
    folder: Path

    def run(self, *words: object) -> Any:  # noqa: ANN401
        command = [self.sworn, *map(str, words), "--json"]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        if done.returncode != 0:
            sys.exit(done.stderr.rstrip())
        return json.loads(done.stdout)

    @property
    def key(self) -> Path:
        return self.folder / "model.key"

    def evaluate(self, text: str, window: int) -> Any:  # noqa: ANN401
        file = self.folder / "text.txt"
        file.write_bytes(text.encode())
        return self.run("eval", self.key, "--text", file, "--window", window)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def fullest(report: dict[str, Any]) -> str:
    use = next(use for use in report["ranges"] if not use["tensor"].endswith(BOUNDED))
    return f"{use['share']:.1%}: {use['tensor']}, {use['stage']}"


def reference(name: str, ids: list[int], window: int) -> tuple[list[float], list[int]]:
    """Each scored token's -ln p in float32, and the top token in its place."""
    # Here, so that `ranges` runs without it.
    import torch

    from float_reference import load_floats

    torch.set_grad_enabled(False)
    model = load_floats(name)
    cap = getattr(model.config.get_text_config(), "final_logit_softcapping", None)
    surprises, best = [], []
    for tokens in torch.tensor(ids).split(window):
        if len(tokens) < 2:
            continue
        states = model.base_model(tokens[None, :-1], use_cache=False).last_hidden_state[0]
        for rows, actual in zip(states.split(HEAD_ROWS), tokens[1:].split(HEAD_ROWS), strict=True):
            logits = model.get_output_embeddings()(rows)
            if cap is not None:
                logits = cap * torch.tanh(logits / cap)
            losses = torch.nn.functional.cross_entropy(logits, actual, reduction="none")
            surprises += losses.tolist()
            best += logits.argmax(-1).tolist()
    return surprises, best


def compare(model: Committed, options: argparse.Namespace) -> bool:
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    text = options.text.read_text(encoding="utf-8-sig")
    spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True).offset_mapping
    if options.tokens is not None and options.tokens < len(spans):
        text = text[: spans[options.tokens][0]]
    ids = tokenizer(text, add_special_tokens=False).input_ids

    ours = model.evaluate(text, options.window)
    surprises, best = reference(options.model, ids, options.window)
    perplexity = math.exp(fmean(surprises))
    if len(best) != ours["tokens"]:
        sys.exit(f"error: sworn scored {ours['tokens']} tokens, and transformers {len(best)}")
    change = ours["perplexity"] / perplexity - 1
    same = sum(a == b for a, b in zip(ours["best_ids"], best, strict=True)) / len(best)
    figures = f"{perplexity:.4f}", f"{ours['perplexity']:.4f}", f"{change:+.4%}", f"{same:.2%}"
    print_row(options.model, options.window, f"{len(best):,}", *figures, fullest(ours))
    return bool(abs(change) <= PERPLEXITY_CHANGE and same >= SAME_TOP_TOKEN)


def scores(model: Committed, options: argparse.Namespace) -> bool:
    tokenizer, window = AutoTokenizer.from_pretrained(options.model), options.window
    text = options.text.read_text(encoding="utf-8-sig")
    ids = tokenizer(text, add_special_tokens=False).input_ids[: options.tokens]
    ids = ids[: len(ids) - len(ids) % window]
    ours = []
    for first in range(0, len(ids), window):
        given = ",".join(map(str, ids[first + 1 : first + window]))
        answer = model.run("generate", model.key, "--prompt-ids", ids[first], "--score-ids", given)
        ours += answer["token_log_probabilities"]
    surprises, _ = reference(options.model, ids, window)
    errors = [own + surprise for own, surprise in zip(ours, surprises, strict=True)]
    starts = range(0, len(errors), window - 1)
    worst = max(abs(fmean(errors[first : first + window - 1])) for first in starts)
    figures = [fmean(map(abs, errors)), max(map(abs, errors)), worst]
    print_row(options.model, window, f"{len(errors):,}", *(f"{own:.4f}" for own in figures))
    return worst <= SCORE_ERROR


def ranges(model: Committed, options: argparse.Namespace) -> bool:
    tokenizer, chance = AutoTokenizer.from_pretrained(options.model), random.Random(0)
    context = model.run("inspect", model.key)["context"]
    length = min(options.tokens, context)

    def encode(text: str) -> list[int]:
        return list(tokenizer(text, add_special_tokens=False).input_ids)

    def cut(text: str) -> str:
        return str(tokenizer.decode(encode(text)[:length]))

    def check(name: str, text: str, window: int) -> None:
        report = model.evaluate(text, window)
        print_row(options.model, name, f"{report['tokens']:,}", fullest(report))

    # In windows of two, each token before an end token is a whole prompt. A token that is only a
    # part of a character has no text, and is met among the random ids.
    every = chance.sample(range(len(tokenizer)), len(tokenizer))
    pairs = ((token, tokenizer.decode([token]) + tokenizer.eos_token) for token in every)
    singles = [text for token, text in pairs if encode(text) == [token, tokenizer.eos_token_id]]
    check("single tokens", "".join(singles[: options.singles]), 2)
    repeats = min(options.repeats or context, context)
    check("one token, repeated", " the" * repeats, repeats)
    check("code", cut(Path(argparse.__file__).read_text(encoding="utf-8")), length)
    alphabets = [[chr(first + at) for at in range(24)] for first in SCRIPTS]
    words = ("".join(chance.choices(chance.choice(alphabets), k=5)) for _ in range(length))
    check("other scripts", cut(" ".join(words)), length)

    ids = [chance.randrange(len(tokenizer)) for _ in range(length - 1)]
    prompt = ",".join(map(str, ids))
    model.run("generate", model.key, "--prompt-ids", prompt, "--max-new-tokens", 1)
    print_row(options.model, "random ids", f"{len(ids):,}", "in range")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sworn", default="sworn", help="the binary")
    commands = parser.add_subparsers(required=True)
    comparing, scoring, probing = map(commands.add_parser, ["compare", "scores", "ranges"])
    for command, measure in [(comparing, compare), (scoring, scores), (probing, ranges)]:
        command.add_argument("model", help="a checkpoint's folder, or its id on the Hub")
        command.set_defaults(measure=measure)
    for command in [comparing, scoring]:
        command.add_argument("--text", type=Path, required=True)
        command.add_argument("--window", type=int, default=512)
        command.add_argument("--tokens", type=int, help="use only the text's first so many tokens")
    probing.add_argument("--singles", type=int, default=2000, help="how many one-token prompts")
    probing.add_argument("--repeats", type=int, help="how often one token repeats (the context)")
    probing.add_argument("--tokens", type=int, default=1024, help="the other texts' length")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        model = Committed(options.sworn, Path(folder))
        model.run("commit", options.model, "-o", model.key.with_suffix(""))
        return 0 if options.measure(model, options) else 1


if __name__ == "__main__":
    sys.exit(main())
