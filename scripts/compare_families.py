"""Measures each family's mean KL divergence from transformers in float32.

pip install torch transformers==5.27.1
python scripts/compare_families.py                    # random checkpoints of each family
python scripts/compare_families.py --write-fixtures   # the small ones, for crates/models/tests
python scripts/compare_families.py --long             # linear attention over 8,192 tokens
python scripts/compare_families.py --model ID --text FILE
"""

import argparse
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
from transformers import AutoTokenizer

from family_configurations import FAMILIES, OPTIONS, QWEN3_5
from float_reference import float_logits, load_floats
from random_checkpoints import CONDITIONS, save_random

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "crates/models/tests/fixtures"
MOST_KL = 3e-5
# A longer text is compared at so many rows, evenly spaced.
MOST_ROWS = 512
LONG_TOKENS = 8192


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
