"""Proofs on a real local Ray with two workers."""

import os
import shutil
import signal
import threading

import pytest
import ray
from support import PROMPT, examples, python

import sworn
from sworn import _cluster, _crew
from sworn._key import Hardware

OPTIONS = {"max_new_tokens": 4, "temperature": 20, "seed": 1, "nonce": "n", "top_p": 0.9}


@pytest.fixture(scope="module", autouse=True)
def _machine(tmp_path_factory):
    """Two cores and no GPU, and a home of its own for Ray's token."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2, "GPU": 0}')
        patch.delenv("RAY_ADDRESS", raising=False)
        yield
        sworn.ray.shutdown()
    assert not ray.is_initialized()


def pids(crew):
    return ray.get([actor.__ray_call__.remote(lambda _: os.getpid()) for actor in crew.actors])


def words(data):
    """A field element or a point takes 32 bytes."""
    return {data[at : at + 32] for at in range(len(data) - 31)}


def test_two_workers_make_an_ordinary_proof_and_stay_for_the_next(key):
    proof = sworn.ray.prove(key, PROMPT, **OPTIONS)
    assert sworn.verify(key.commitment, proof) == key.generate(PROMPT, **OPTIONS)
    workers = pids(_crew._crew)
    assert len({*workers, os.getpid()}) == 3
    proof = sworn.ray.prove(key, "a", system="b", stop="e")
    assert sworn.verify(key.commitment, proof) == key.generate("a", system="b", stop="e")
    assert pids(_crew._crew) == workers


def test_after_a_kill_in_mid_proof_the_proof_verifies_and_has_fresh_masks(key, monkeypatch):
    ask, attempts = _crew.Crew.ask, []

    def ask_and_kill(crew, step, orders):
        if step == "prove" and len(attempts) == 1:
            # The first worker's segments get out, and the second dies with its order in hand.
            attempts[0][step] = ask(crew, step, orders[:1])
            victim = pids(crew)[1]
            os.kill(victim, signal.SIGSTOP)
            threading.Timer(0.2, os.kill, [victim, signal.SIGKILL]).start()
            return ask(crew, step, orders[1:])
        replies = ask(crew, step, orders)
        if step == "commit" and len(orders) == 2:
            attempts.append({step: replies})
        elif step == "prove":
            attempts[-1][step] = replies
        return replies

    monkeypatch.setattr(_crew.Crew, "ask", ask_and_kill)
    proof = sworn.ray.prove(key, PROMPT, **OPTIONS)
    assert sworn.verify(key.commitment, proof) == key.generate(PROMPT, **OPTIONS)
    lost, kept = attempts
    in_proof = words(bytes(proof))
    for step in ["commit", "prove"]:
        assert all(words(reply) & in_proof for reply in kept[step])
        assert not any(words(reply) & in_proof for reply in lost[step])


def test_workers_that_keep_dying_end_in_an_error(key, monkeypatch):
    ask, crews = _crew.Crew.ask, []

    def kill_and_ask(crew, step, orders):
        crews.append(crew)
        ray.kill(crew.actors[0])
        while True:
            ask(crew, step, orders)

    monkeypatch.setattr(_crew.Crew, "ask", kill_and_ask)
    with pytest.raises(sworn.ProverError, match="each of 3 attempts"):
        sworn.ray.prove(key, PROMPT, workers=1)
    assert len(set(crews)) == 3


def test_a_workers_error_keeps_its_type(folder, tmp_path):
    path = shutil.copy(folder / "m.key", tmp_path)
    key = sworn.Key.load(path, device="cpu")
    (tmp_path / "m.key").unlink()
    with pytest.raises(sworn.FileError, match=r"cannot read .*m\.key"):
        sworn.ray.prove(key, PROMPT, workers=1)


def test_what_this_ray_cannot_give_is_refused(folder, key):
    with pytest.raises(sworn.DeviceError, match="room for 2 workers"):
        sworn.ray.prove(key, PROMPT, workers=3)
    with pytest.raises(sworn.DeviceError, match="room for 0 workers with a GPU"):
        sworn.ray.prove(sworn.Key.load(folder / "m.key", device="cuda"), PROMPT)
    with pytest.raises(sworn.RequestError, match="joined a Ray already"):
        sworn.ray.prove(key, PROMPT, address=ray.get_runtime_context().gcs_address)


def test_a_cluster_that_is_in_use_ends_in_an_error(key, monkeypatch):
    _crew._dismiss()
    other = ray.remote(num_cpus=2)(type("Other", (), {})).remote()
    ray.get(other.__ray_ready__.remote())
    monkeypatch.setattr(_crew, "START_SECONDS", 1)
    with pytest.raises(sworn.DeviceError, match="only 0 of 2 workers started"):
        sworn.ray.prove(key, PROMPT)
    ray.kill(other)


def test_an_unknown_version_is_not_started(monkeypatch):
    monkeypatch.setattr(ray, "__version__", "2.610.0")
    with pytest.raises(sworn.DeviceError, match=r"this is 2\.610\.0"):
        _cluster.join(None)


def test_the_manuals_examples_start_a_ray_and_join_one(folder, key, tmp_path):
    for kind in ["key", "commitment"]:
        shutil.copy(folder / f"m.{kind}", tmp_path / f"smol.{kind}")
    local, cluster = examples("docs/ray.md")
    sworn.ray.shutdown()
    assert python(tmp_path, local).strip()
    _cluster.join(None)
    try:
        # This one is not Sworn's to end.
        sworn.ray.shutdown()
        assert ray.is_initialized()
        python(tmp_path, cluster, RAY_ADDRESS=ray.get_runtime_context().gcs_address)
    finally:
        ray.shutdown()
    assert sworn.verify(key.commitment, tmp_path / "answer.proof").seed == 7


def test_each_gpu_or_cpu_slot_gets_a_worker():
    gpus = [{"CPU": 64, "GPU": 8, "memory": 800}, {"CPU": 4, "memory": 80}]
    auto = Hardware("auto", None, None)
    assert _cluster.slots(gpus, auto, None, 82) == (8, Hardware("cuda", 8, None))
    assert _cluster.slots(gpus, auto, None, 4) == (4, Hardware("cuda", 16, None))
    assert _cluster.slots(gpus, Hardware("cpu", 4, None), None, 82) == (17, Hardware("cpu", 4, 50))
    assert _cluster.slots(gpus[1:], auto, 2, 82) == (2, Hardware("cpu", 2, 40))
