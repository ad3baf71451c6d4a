"""Writes crates/models/tests/quantised/mxfp4: a gpt-oss with random experts, packed as published.

pip install torch transformers==5.27.1
python scripts/make_quantised_experts.py
"""

import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from family_configurations import GPT_OSS
from float_reference import float_logits, load_floats
from random_checkpoints import save_random

FOLDER = Path(__file__).resolve().parent.parent / "crates/models/tests/quantised/mxfp4"
BLOCK = 32


def main() -> None:
    torch.set_grad_enabled(False)
    shutil.rmtree(FOLDER, ignore_errors=True)
    ids = save_random(GPT_OSS | {"intermediate_size": 2 * BLOCK}, "small", FOLDER)[:16]
    tensors = load_file(FOLDER / "model.safetensors")
    for name in [name for name in tensors if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = tensors.pop(name).shape
        blocks = (experts, outputs, inputs // BLOCK)
        tensors[f"{name}_blocks"] = torch.randint(256, (*blocks, BLOCK // 2), dtype=torch.uint8)
        tensors[f"{name}_scales"] = torch.randint(121, 124, blocks, dtype=torch.uint8)
    save_file({name: own.clone() for name, own in tensors.items()}, FOLDER / "model.safetensors")
    config = json.loads((FOLDER / "config.json").read_text())
    config["quantization_config"] = {"quant_method": "mxfp4", "dequantize": True}
    (FOLDER / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    reference = {"ids": torch.tensor(ids).float(), **float_logits(load_floats(FOLDER), ids)}
    save_file(reference, FOLDER / "reference.safetensors")


if __name__ == "__main__":
    main()
