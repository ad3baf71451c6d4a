"""Writes crates/models/tests/quantised/tensors: one tensor in each quantised format.

Each is packed by the library that defines the format, and `expected` beside it is what that library
unpacks in float32.

pip install torch==2.13.0 transformers==5.27.1 compressed-tensors==0.21.0 nvidia-modelopt==0.49.0
pip install autoawq==0.2.9 gptqmodel==7.7.0
python scripts/make_quantised_tensors.py
"""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from awq.modules.linear.gemm import WQLinear_GEMM
from awq.utils.packing_utils import dequantize_gemm
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.compressors.mx_utils import decompress_mx_scale
from compressed_tensors.compressors.nvfp4.helpers import unpack_fp4_from_uint8
from compressed_tensors.compressors.pack_quantized.helpers import pack_to_int32, unpack_from_int32
from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme, dequantize
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from gptqmodel import QuantizeConfig
from gptqmodel.nn_modules.qlinear.torch import TorchLinear
from gptqmodel.utils.model import (
    convert_gptq_v1_to_v2_format_module,
    convert_gptq_v2_to_v1_format_module,
)
from modelopt.torch.export.convert_hf_config import convert_hf_quant_config_format
from modelopt.torch.quantization.qtensor import FP8QTensor, NVFP4QTensor
from safetensors.torch import save_file
from torch import Tensor
from transformers import AwqConfig, FbgemmFp8Config, FineGrainedFP8Config, GPTQConfig, Mxfp4Config
from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

FOLDER = Path(__file__).resolve().parent.parent / "crates/models/tests/quantised/tensors"
GROUP = 16

# A `quantization_config`, the tensors of the module `up`, and the values that they stand for.
Case = tuple[dict[str, Any], dict[str, Tensor], Tensor]


def weights(*shape: int) -> Tensor:
    """No two groups have one size, so a scale that is taken from the wrong one shows."""
    return 0.05 * torch.randn(shape) * torch.randn(shape).exp()


def fp8(shape: tuple[int, ...], name: str = "weight", **options: object) -> Case:
    config = FineGrainedFP8Config(**options)
    parts = Fp8Quantize(SimpleNamespace(quantization_config=config)).convert(
        {name: weights(*shape)}
    )
    return config.to_dict(), parts, scaled(*parts.values())


def scaled(codes: Tensor, scales: Tensor) -> Tensor:
    return Fp8Dequantize(None)._dequantize_one(codes, scales, torch.float32)


def every_code(dtype: torch.dtype) -> Case:
    """The first row has each finite code, and the second each power of two."""
    patterns = torch.arange(256, dtype=torch.uint8)
    finite = patterns.view(dtype).float().nan_to_num(1, 1, 1)
    codes = torch.stack([finite, torch.ones(256)]).to(dtype)
    scales = torch.stack([torch.full_like(patterns, 127), patterns.clamp(max=254)])
    config = FineGrainedFP8Config(weight_block_size=(1, 1), scale_fmt="ue8m0").to_dict()
    expected = scaled(codes, scales.view(torch.float8_e8m0fnu))
    return config, {"weight": codes, "weight_scale_inv": scales}, expected


def fbgemm() -> Case:
    """Its kernels need a GPU. The parts are those that transformers' FbgemmFp8Linear declares."""
    codes, scales = (
        Fp8Quantize(
            SimpleNamespace(quantization_config=FineGrainedFP8Config(weight_block_size=(1, 16)))
        )
        .convert({"weight": weights(16, 16)})
        .values()
    )
    return (
        FbgemmFp8Config().to_dict(),
        {"weight": codes, "weight_scale": scales},
        scaled(codes, scales),
    )


def gpt_oss() -> Case:
    blocks = torch.randint(256, (3, 5, 2, 16), dtype=torch.uint8)
    scales = torch.randint(115, 130, (3, 5, 2), dtype=torch.uint8)
    parts = {
        "down_proj_blocks": blocks,
        "down_proj_scales": scales,
        "down_proj_bias": weights(3, 5),
    }
    expected = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32)
    return Mxfp4Config().to_dict(), parts, expected


def modelopt(algorithm: str, **options: int) -> dict[str, Any]:
    stated = {"producer": {"name": "modelopt"}, "quantization": {"quant_algo": algorithm} | options}
    config: dict[str, Any] = convert_hf_quant_config_format(stated)
    return config


def modelopt_fp8(config: dict[str, Any], scale_shape: tuple[int, ...], **options: object) -> Case:
    """`scale_shape` is the one that its exporter gives the scales."""
    tensor, scales = FP8QTensor.quantize(weights(12, 24), **options)
    parts = {
        "weight": tensor._quantized_data,
        "weight_scale": scales.reshape(scale_shape),
        "input_scale": torch.tensor(0.3),
    }
    return config, parts, tensor.dequantize(scale=scales, **options)


def modelopt_nvfp4() -> Case:
    tensor, scales, whole = NVFP4QTensor.quantize(weights(6, 48), GROUP)
    parts = {"weight": tensor._quantized_data, "weight_scale": scales, "weight_scale_2": whole}
    expected = tensor.dequantize(scale=scales, double_scale=whole, block_sizes={-1: GROUP})
    return modelopt("NVFP4"), parts | {"input_scale": torch.tensor(0.3)}, expected


def compressed(
    form: str, shape: tuple[int, int], block: tuple[int, int], **options: object
) -> Case:
    """`block` is the rows and columns that share a scale."""
    args, weight = QuantizationArgs(**options), weights(*shape)
    highest, negated = (
        torch.max_pool2d(side[None], block, ceil_mode=True)[0] for side in (weight, -weight)
    )
    whole = generate_gparam(weight.min(), weight.max()) if form.startswith("nvfp4") else None
    scales, zeros = calculate_qparams(-negated, highest, args, global_scale=whole)
    if args.strategy == "tensor":
        scales, zeros = scales[0], zeros[0]
    given = {"weight_scale": scales, "weight_zero_point": zeros, "weight_global_scale": whole}
    given = {name: part for name, part in given.items() if part is not None}
    scheme = QuantizationScheme(targets=["Linear"], weights=args)
    compressor = BaseCompressor.get_value_from_registry(form)
    parts = compressor.compress({"weight": weight} | given, scheme)

    if form.startswith(("nvfp4", "mx")):
        # These compressors round to bfloat16, so their steps are taken here in float32.
        stored = parts["weight_scale"]
        scales = (decompress_mx_scale(stored) if whole is None else stored).float()
        is_packed = "weight_packed" in parts
        codes = (
            unpack_fp4_from_uint8(parts["weight_packed"], *shape) if is_packed else parts["weight"]
        )
        expected = dequantize(codes, scales, args=args, global_scale=whole)
    else:
        expected = compressor.decompress(parts, scheme)["weight"]
    groups = {"group_0": scheme.model_dump(mode="json")}
    config = {"quant_method": "compressed-tensors", "format": form, "config_groups": groups}
    return config, parts, expected


def compressed_as_of_old() -> Case:
    """Earlier releases had unpacked zero points, and act-order, which shuffled columns give."""
    shape, order = (12, 48), torch.randperm(48)
    options: dict[str, object] = {"num_bits": 4, "group_size": GROUP, "symmetric": False}
    config, parts, expected = compressed("pack-quantized", shape, (1, GROUP), **options)
    config["config_groups"]["group_0"]["weights"]["actorder"] = "group"
    codes = unpack_from_int32(parts["weight_packed"], 4, shape)
    parts["weight_packed"] = pack_to_int32(codes[:, order], 4)
    parts["weight_g_idx"] = (order // GROUP).int()
    parts["weight_zero_point"] = unpack_from_int32(parts["weight_zero_point"], 4, (12, 3), 0)
    return config, parts, expected[:, order]


def int4_module(groups: Tensor) -> tuple[torch.nn.Linear, Tensor, Tensor]:
    """With its scales and zero points, as `[outputs, groups]`. The zero points take every value."""
    linear, shape = torch.nn.Linear(len(groups), 32, bias=False), (32, int(groups.max()) + 1)
    scales, zeros = (0.01 + 0.02 * torch.rand(shape)).half().float(), torch.randint(16, shape)
    linear.weight.data = (torch.randint(16, (32, len(groups))) - zeros[:, groups]) * scales[
        :, groups
    ]
    return linear, scales, zeros


def awq() -> Case:
    linear, scales, zeros = int4_module(torch.arange(48) // GROUP)
    module = WQLinear_GEMM.from_linear(linear, 4, GROUP, scales=scales.T, zeros=zeros.T)
    expected = dequantize_gemm(module.qweight, module.qzeros, module.scales.float(), 4, GROUP).T
    assert torch.equal(expected, linear.weight)
    return AwqConfig(group_size=GROUP).to_dict(), module.state_dict(), expected


def gptq(form: str, group_size: int, desc_act: bool) -> Case:
    order = torch.randperm(64) if desc_act else torch.arange(64)
    groups = order // (64 if group_size == -1 else group_size)
    linear, scales, zeros = int4_module(groups)
    options = {"bits": 4, "group_size": group_size, "sym": False, "desc_act": desc_act}
    module = TorchLinear(in_features=64, out_features=32, register_buffers=True, **options)
    module.pack_original(linear, scales, zeros, groups.int())
    if form == "gptq":
        convert_gptq_v2_to_v1_format_module(module, QuantizeConfig(bits=4))
    parts = {name: part.clone() for name, part in module.state_dict().items()}
    if form == "gptq":
        convert_gptq_v1_to_v2_format_module(module, 4, torch.int32)
    module.scales = module.scales.float()
    expected = module.dequantize_weight().T
    assert torch.equal(expected, linear.weight)
    return GPTQConfig(format=form, **options).to_dict(), parts, expected


def cases() -> Iterator[tuple[str, Case]]:
    yield "fp8-tensor", fp8((8, 12), weight_block_size=None)
    yield "fp8-block", fp8((12, 24), weight_block_size=(4, 8))
    yield "fp8-ue8m0", fp8((12, 24), weight_block_size=(4, 8), scale_fmt="ue8m0")
    yield "fp8-experts", fp8((3, 8, 16), "down_proj", weight_block_size=(4, 8))
    yield "fp8-every-e4m3", every_code(torch.float8_e4m3fn)
    yield "fp8-every-e5m2", every_code(torch.float8_e5m2)
    yield "fbgemm", fbgemm()
    yield "mxfp4-experts", gpt_oss()

    yield "modelopt-tensor", modelopt_fp8(modelopt("FP8"), ())
    yield "modelopt-channel", modelopt_fp8(modelopt("FP8_PER_CHANNEL_PER_TOKEN"), (12,), axis=0)
    by_block = modelopt("FP8_PB_WO", group_size=8)
    yield "modelopt-block", modelopt_fp8(by_block, (2, 1, 3, 1), block_sizes={-1: 8, -2: 8})
    yield "modelopt-nvfp4", modelopt_nvfp4()

    floats: dict[str, object] = {"type": "float", "num_bits": 8}
    powers: dict[str, object] = {"type": "float", "group_size": 32, "scale_dtype": torch.uint8}
    nvfp4 = {"type": "float", "num_bits": 4, "strategy": "tensor_group", "group_size": GROUP}
    forms: list[tuple[str, str, tuple[int, int], tuple[int, int], dict[str, Any]]] = [
        ("tensor", "naive-quantized", (8, 12), (8, 12), floats),
        ("channel", "float-quantized", (12, 12), (1, 12), floats | {"strategy": "channel"}),
        # The last blocks are cut short, though their counts divide the shape.
        (
            "block",
            "float-quantized",
            (10, 18),
            (8, 8),
            floats | {"strategy": "block", "block_structure": [8, 8]},
        ),
        ("mxfp8", "mxfp8-quantized", (4, 64), (1, 32), powers | {"num_bits": 8}),
        ("mxfp4", "mxfp4-pack-quantized", (4, 64), (1, 32), powers | {"num_bits": 4}),
        (
            "nvfp4",
            "nvfp4-pack-quantized",
            (6, 48),
            (1, GROUP),
            nvfp4 | {"scale_dtype": torch.float8_e4m3fn},
        ),
        (
            "int4-channel",
            "pack-quantized",
            (6, 20),
            (1, 20),
            {"num_bits": 4, "strategy": "channel"},
        ),
        (
            "int4-zero-points",
            "pack-quantized",
            (12, 48),
            (1, GROUP),
            {"num_bits": 4, "group_size": GROUP, "symmetric": False},
        ),
    ]
    for name, form, shape, block, options in forms:
        yield f"compressed-{name}", compressed(form, shape, block, **options)
    yield "compressed-int4-act-order", compressed_as_of_old()

    yield "awq", awq()
    yield "gptq-act-order", gptq("gptq", GROUP, desc_act=True)
    yield "gptq-v2", gptq("gptq_v2", 32, desc_act=False)
    yield "gptq-channel", gptq("gptq", -1, desc_act=False)


def main() -> None:
    torch.manual_seed(0)
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    for name, (config, parts, expected) in cases():
        assert expected.dtype == torch.float32
        tensors = {f"up.{part}": value for part, value in parts.items()} | {"expected": expected}
        save_file(
            {key: value.detach().contiguous() for key, value in tensors.items()},
            FOLDER / f"{name}.safetensors",
            metadata={"quantization_config": json.dumps(config)},
        )


if __name__ == "__main__":
    main()
