"""Writes crates/models/tests/quantised/{compressed,modelopt}: llama-small as two libraries save it.

Each reference has the logits of the dequantised weights in float32, with no activation rounded.

pip install torch==2.13.0 transformers==5.27.1 peft==0.22.0
pip install compressed-tensors==0.21.0 nvidia-modelopt==0.49.0
python scripts/make_quantised_models.py
"""

import json
import shutil
from pathlib import Path

import modelopt.torch.quantization as mtq
import torch
from compressed_tensors import ModelCompressor
from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config
from compressed_tensors.quantization.utils import calculate_qparams
from modelopt.torch.export import export_hf_checkpoint
from modelopt.torch.export.quant_utils import from_quantized_weight
from peft import PeftModel
from safetensors.torch import load_file, save_file

from float_reference import load_floats

TESTS = Path(__file__).resolve().parent.parent / "crates/models/tests"
BASE = TESTS / "fixtures/llama-small"
IDS = load_file(BASE / "reference.safetensors")["ids"][:16]

# Two formats in one model, a head that is packed, and modules that are left alone.
MIXED = {
    "config_groups": {
        "group_0": {
            "targets": ["re:.*mlp.*_proj", "re:.*v_proj", "lm_head"],
            "weights": {"num_bits": 4, "group_size": 4, "symmetric": False},
        },
        "group_1": {
            "targets": ["re:.*(q|o)_proj"],
            "weights": {"type": "float", "num_bits": 8, "strategy": "channel"},
        },
    },
    "ignore": ["model.layers.1.mlp.down_proj"],
}


def record(model: torch.nn.Module, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    logits = model(IDS.long()[None]).logits[0]
    save_file({"ids": IDS, "logits": logits}, folder / "reference.safetensors")


def compressed(folder: Path) -> None:
    model = load_floats(BASE)
    apply_quantization_config(model, QuantizationConfig.model_validate(MIXED))
    for module in model.modules():
        if scheme := getattr(module, "quantization_scheme", None):
            groups = module.weight.unflatten(1, (module.weight_scale.shape[1], -1))
            scales, zeros = calculate_qparams(groups.amin(-1), groups.amax(-1), scheme.weights)
            module.weight_scale.data, module.weight_zero_point.data = scales, zeros
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)

    model = load_floats(folder)
    record(model, folder)
    record(PeftModel.from_pretrained(model, TESTS / "adapters/llama-plain"), folder / "adapted")


def modelopt(folder: Path) -> None:
    """As its earlier releases left it, with nothing about quantisation in config.json."""
    model = mtq.quantize(
        load_floats(BASE), mtq.FP8_DEFAULT_CFG, lambda model: model(IDS.long()[None])
    )
    export_hf_checkpoint(model, export_dir=folder)
    config = json.loads((folder / "config.json").read_text())
    del config["quantization_config"]
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")

    plain, stored = load_floats(BASE), load_file(folder / "model.safetensors")
    for name, weight in plain.named_parameters():
        scale = stored.get(f"{name}_scale")
        weight.data = from_quantized_weight(stored[name], scale, "fp8", torch.float32)
    record(plain, folder)


def main() -> None:
    torch.set_grad_enabled(False)
    for write in (compressed, modelopt):
        folder = TESTS / "quantised" / write.__name__
        shutil.rmtree(folder, ignore_errors=True)
        write(folder)
        (folder / "generation_config.json").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
