"""The package on a GPU that PyTorch uses too. Without both, these are skipped."""

import os

import pytest
from support import PROMPT, checkpoint

import sworn
from sworn import _native, _request
from sworn._key import Hardware

if os.environ.get("SWORN_REQUIRE_GPU", "") in ("", "0"):
    torch = pytest.importorskip("torch")
    pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
else:
    import torch


def test_pytorch_works_before_during_and_after_a_proof(folder, key, tmp_path):
    matrix = torch.rand(1024, 1024, device="cuda")
    square = matrix @ matrix
    agreements = []

    def multiply(_=None):
        agreements.append(torch.equal(matrix @ matrix, square))

    on_gpu = sworn.commit(folder / "model", tmp_path / "m", device="cuda")
    assert torch.cuda.get_device_name() in on_gpu.device
    answer = sworn.verify(on_gpu.commitment, on_gpu.prove(PROMPT, on_text=multiply))
    assert answer.completion_ids == key.generate(PROMPT).completion_ids

    free, _ = torch.cuda.mem_get_info()
    del on_gpu
    assert torch.cuda.mem_get_info()[0] > free
    multiply()
    assert len(agreements) > 2 and all(agreements)


def test_an_interrupted_call_leaves_the_gpu_usable(tmp_path):
    model = checkpoint(tmp_path / "model", "llama-biased-f16", max_position_embeddings=8192)
    key = sworn.commit(model, tmp_path / "m", device="cuda")
    with pytest.raises(ZeroDivisionError):
        key.generate("a", max_new_tokens=8000, ignore_eos=True, on_text=lambda _: 1 / 0)
    assert sworn.verify(key.commitment, key.prove([5], max_new_tokens=2)).prompt_ids == [5]


@pytest.mark.parametrize("devices", [["cuda"] * 2, ["cuda"] * 4, ["cuda", "cpu", "cuda"]])
def test_workers_on_a_gpu_make_one_proof(folder, key, devices):
    hardware = [Hardware(device, None, None).ready() for device in devices]
    workers = [_native.Worker.load(folder / "m.key", each) for each in hardware]
    job = _native.Job.check(key.commitment._native, _request.encode(PROMPT, {}))
    proof = job.prove(len(workers), lambda _, orders: [workers[at].obey(o) for at, o in orders])
    assert sworn.verify(key.commitment, proof) == key.generate(PROMPT)
