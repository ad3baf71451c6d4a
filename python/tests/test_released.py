"""What has been released keeps working. Add to these lists, and take nothing from them."""

import dataclasses
import inspect
import operator

import pytest
from support import ROOT

import sworn
from sworn._request import Options

HARDWARE = "device threads max_memory"
CLIENT = "max_new_tokens temperature top_k seed"
# The parameters that may be given by position, in order, and the others.
CALLS = {
    "commit": ("model name", f"revision context public force {HARDWARE}"),
    "verify": ("commitment proof prompt", "completion options"),
    "Key.load": ("path", HARDWARE),
    "Key.generate": ("self prompt", "on_text options"),
    "Key.prove": ("self prompt", "on_text options"),
    "Commitment": ("data", ""),
    "Commitment.load": ("path", ""),
    "Proof": ("data", ""),
    "Proof.load": ("path", ""),
    "Proof.save": ("self path", ""),
    "Client": ("url commitment", "api_key timeout max_proof_bytes"),
    "Client.chat": ("self messages", CLIENT),
    "Client.complete": ("self prompt", CLIENT),
    "ray.prove": ("key prompt", "address workers options"),
    "ray.shutdown": ("", ""),
}
OPTIONS = "chat system max_new_tokens ignore_eos temperature seed top_k nonce"
ANSWER = """model_id prompt completion reply prompt_ids completion_ids stop max_new_tokens
    ignore_eos temperature seed top_k nonce proof"""
PROPERTIES = "Key.commitment Key.device Commitment.model_id Commitment.context"
ERRORS = "Rejected RequestError FileError ModelError DeviceError ProverError ServerError"


def find(name):
    return operator.attrgetter(name)(sworn)


@pytest.mark.parametrize("name", CALLS)
def test_a_call_keeps_its_parameters(name):
    positional, named = map(str.split, CALLS[name])
    parameters = list(inspect.signature(find(name)).parameters)
    assert parameters[: len(positional)] == positional
    assert set(named) <= set(parameters)


def test_options_fields_and_exceptions_keep_their_names():
    assert set(OPTIONS.split()) <= set(Options.__annotations__)
    assert set(ANSWER.split()) <= {field.name for field in dataclasses.fields(sworn.Answer)}
    assert all(isinstance(find(name), property) for name in PROPERTIES.split())
    assert all(issubclass(find(name), sworn.Error) for name in ERRORS.split())


def test_a_released_proof_verifies():
    folder = ROOT / "crates/sworn/tests/released/1"
    answer = sworn.verify(folder / "model.commitment", folder / "sampled.proof", seed=7)
    assert answer.nonce == "2f9c"


def test_a_released_key_proves_and_samples_no_more():
    key = sworn.Key.load(ROOT / "crates/sworn/tests/released/1/model.key", device="cpu")
    assert sworn.verify(key.commitment, key.prove("a", max_new_tokens=1)).prompt == "a"
    for call in [sworn.Key.generate, sworn.Key.prove, sworn.ray.prove]:
        with pytest.raises(sworn.RequestError, match="commit again"):
            call(key, "a", temperature=1, seed=1)
