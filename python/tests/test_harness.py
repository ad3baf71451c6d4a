"""lm-evaluation-harness with the key, with the commitment, and with its own `hf` model."""

import struct

import pytest
from support import ROOT

import sworn

lm_eval = pytest.importorskip("lm_eval", reason="scripts/install-harness installs it")

EXAMPLE = ROOT / "examples/harness"
TASKS = ["capitals_chosen", "capitals_written"]
DOCUMENTS = 2
START_BYTES = 12


@pytest.fixture(scope="module", autouse=True)
def offline(tmp_path_factory):
    """The tasks name their data from the repository's root."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hub")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


def evaluate(model="sworn", limit=DOCUMENTS, **arguments):
    from lm_eval.tasks import TaskManager

    return lm_eval.simple_evaluate(
        model,
        {name: str(value) for name, value in arguments.items()},
        TASKS,
        task_manager=TaskManager(include_path=EXAMPLE, include_defaults=False),
        limit=limit,
        device="cpu",
    )


def responses(results, task):
    return [own for sample in results["samples"][task] for own in sample["filtered_resps"]]


def packs(certificate):
    """Each with its length in front."""
    rest = certificate[START_BYTES:]
    while rest:
        end = 8 + struct.unpack_from("<Q", rest)[0]
        yield rest[:end]
        rest = rest[end:]


@pytest.fixture(scope="module")
def owners(folder):
    return evaluate(key=folder / "m.key", certificate=folder / "run.certificate")


def test_the_owner_gets_what_the_harness_own_model_gets(folder, owners):
    theirs = evaluate("hf", pretrained=folder / "model", dtype="float32")
    chosen, expected = (responses(results, TASKS[0]) for results in [owners, theirs])
    assert len(chosen) == 4 * DOCUMENTS
    for (score, is_greedy), (their_score, their_is_greedy) in zip(chosen, expected, strict=True):
        assert (score, is_greedy) == (pytest.approx(their_score, abs=0.01), their_is_greedy)
    written = responses(owners, TASKS[1])
    assert written == responses(theirs, TASKS[1]) and any(written)
    assert owners["results"] == theirs["results"]


def test_a_long_text_is_scored_in_the_windows_of_the_harness_own_model(folder, tmp_path):
    from lm_eval.api.instance import Instance
    from lm_eval.api.registry import get_model

    text = [Instance("loglikelihood_rolling", {}, ("the rain in the north, " * 2,), 0)]
    options = {"device": "cpu", "max_length": 16, "prefix_token_id": 1}
    theirs = get_model("hf")(str(folder / "model"), dtype="float32", **options)
    ours = get_model("sworn")(tmp_path / "c", folder / "m.key", **options)
    score = ours.loglikelihood_rolling(text)
    assert score == pytest.approx(theirs.loglikelihood_rolling(text), abs=0.05)
    assert len(sworn.verify_certificate(folder / "m.commitment", tmp_path / "c")) > 1


def test_anyone_gets_the_owners_results_with_no_weights(folder, owners):
    results = evaluate(commitment=folder / "m.commitment", certificate=folder / "run.certificate")
    assert results["results"] == owners["results"]
    assert all(responses(results, task) == responses(owners, task) for task in TASKS)


def test_a_second_run_leaves_a_finished_certificate_as_it_is(folder, owners):
    before = (folder / "run.certificate").read_bytes()
    results = evaluate(key=folder / "m.key", certificate=folder / "run.certificate")
    assert results["results"] == owners["results"]
    assert (folder / "run.certificate").read_bytes() == before


def test_a_missing_changed_or_foreign_answer_fails(folder, owners, other_key, tmp_path):
    def check(certificate, **arguments):
        (tmp_path / "c").write_bytes(certificate)
        return evaluate(commitment=folder / "m.commitment", certificate=tmp_path / "c", **arguments)

    honest = (folder / "run.certificate").read_bytes()
    with pytest.raises(sworn.Rejected, match="has no answer to it"):
        check(honest, limit=DOCUMENTS + 1)
    *most, last = packs(honest)
    with pytest.raises(sworn.Rejected, match=r"no answer to it|lacks an answer"):
        check(honest[:START_BYTES] + b"".join(most))

    # A surprise is stored seven bits to a byte. This moves one by a single step.
    answers = sworn.verify_certificate(folder / "m.commitment", folder / "run.certificate")
    steps = round(-4096 * min(own for it in answers for own in it.token_log_probabilities))
    at = honest.index(bytes([steps & 127 | 128, steps >> 7 & 127 | 128, steps >> 14]))
    with pytest.raises(sworn.Rejected, match="does not show"):
        check(honest[:at] + bytes([honest[at] ^ 1]) + honest[at + 1 :])

    evaluate(limit=1, key=folder / "other.key", certificate=tmp_path / "other")
    *_, foreign = packs((tmp_path / "other").read_bytes())
    with pytest.raises(sworn.Rejected, match=other_key.commitment.model_id[:4]):
        check(honest.replace(last, foreign))
    with pytest.raises(sworn.Rejected, match="the commitment is model"):
        check(honest, model_id=other_key.commitment.model_id)
