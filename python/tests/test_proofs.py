"""Committing, proving and verifying give what the command gives."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from support import MESSAGES, PROMPT, SWORN, checkpoint, run

import sworn

SAMPLING = {"temperature": 20, "seed": 2**64 - 1, "top_k": 200}


@pytest.fixture(scope="module")
def proof(key):
    return key.prove(PROMPT, max_new_tokens=3, nonce="n")


@pytest.mark.parametrize(
    ("prompt", "options", "flags"),
    [
        (PROMPT, {"nonce": "é"}, ["--prompt", PROMPT, "--nonce", "é"]),
        (range(5, 8), {"ignore_eos": True}, ["--prompt-ids", "5,6,7", "--ignore-eos"]),
        (
            "a",
            {"temperature": 1, "seed": 1, "top_p": 0.9, "stop": ["é", "ab"]},
            ["--prompt=a", "--temperature=1", "--seed=1", "--top-p=0.9", "--stop=é", "--stop=ab"],
        ),
        (MESSAGES, {}, ["--chat", "--prompt", PROMPT]),
        ("a", {"system": "b"}, ["--system", "b", "--prompt", "a"]),
        (
            "a\r\n",
            SAMPLING,
            ["--prompt", "a\r\n", "--temperature=20", f"--seed={2**64 - 1}", "--top-k=200"],
        ),
    ],
)
def test_the_command_and_the_package_accept_each_others_proofs(folder, key, prompt, options, flags):
    options, flags = options | {"max_new_tokens": 4}, [*flags, "--max-new-tokens=4", "--json"]
    key.prove(prompt, **options).save(folder / "ours.proof")
    printed = json.loads(run(folder, SWORN, "verify", "m.commitment", "ours.proof", *flags))
    run(folder, SWORN, "prove", "m.key", "-o", "theirs.proof", "--device=cpu", *flags)
    answer = sworn.verify(folder / "m.commitment", folder / "theirs.proof", prompt, **options)
    assert answer == key.generate(prompt, **options)
    fields = asdict(answer)
    assert fields.keys() - printed.keys() == {"proof", "salt"}
    for name in ["continuation_ids", "token_log_probabilities"]:
        assert (fields.pop(name), printed[name]) == ([], None)
    assert all(printed.get(name, value) == value for name, value in fields.items())


def test_text_is_streamed_and_a_reply_leaves_out_the_end_token(key):
    pieces = []
    answer = key.generate(PROMPT, on_text=pieces.append)
    assert len(pieces) > 1
    assert "".join(pieces) == answer.completion == answer.reply + "<end>"
    assert sworn.verify(key.commitment, key.prove(PROMPT), completion=answer.reply) == answer
    assert (answer.stop, answer.proof, key.device[:3]) == ("eos", None, "CPU")


def test_a_reply_and_its_pieces_end_before_a_stop_string(key):
    whole, pieces = key.generate(PROMPT).reply, []
    stop = next(character for character in reversed(whole) if character != "\ufffd")
    proof = key.prove(PROMPT, stop=stop, on_text=pieces.append)
    answer = sworn.verify(key.commitment, proof, PROMPT, stop=iter([stop]))
    assert "".join(pieces) == answer.reply == whole.partition(stop)[0]
    assert answer.completion.startswith(answer.reply + stop)
    assert (answer.stop, answer.stop_strings) == ("stop", [stop])
    with pytest.raises(sworn.Rejected, match="stop strings"):
        sworn.verify(key.commitment, proof, PROMPT)


def test_commit_logs_the_commands_notes(tmp_path, caplog):
    model = checkpoint(tmp_path / "model")
    (model / "generation_config.json").write_text('{"eos_token_id": 5}')
    sworn.commit(model, tmp_path / "a", device="cpu")
    (model / "tokenizer.json").unlink()
    sworn.commit(model, tmp_path / "b", device="cpu")
    assert {(record.name, record.levelname) for record in caplog.records} == {("sworn", "WARNING")}
    assert "is not among the model's" in caplog.text and "has no tokenizer.json" in caplog.text


def test_files_bytes_and_pickles_hold_the_same_proof(folder, key, proof):
    answer = sworn.verify(key.commitment, proof)
    assert answer.proof is proof
    assert sworn.verify((folder / "m.commitment").read_bytes(), bytes(proof)) == answer
    assert bytes(pickle.loads(pickle.dumps(answer)).proof) == bytes(proof)
    assert sworn.Commitment.load(folder / "m.commitment").model_id == answer.model_id


@pytest.mark.parametrize(
    ("expected", "part"),
    [
        ({"prompt": PROMPT + " "}, "prompt"),
        ({"completion": "no"}, "completion"),
        ({"completion_ids": [1]}, "completion"),
        ({"model_id": "0" * 64}, "model"),
        ({"max_new_tokens": 4}, "token limit"),
        ({"ignore_eos": True}, "ignore-eos"),
        ({"temperature": 1}, "temperature"),
        ({"seed": 1}, "seed"),
        ({"top_k": 1}, "top-k"),
        ({"top_p": 0.5}, "top-p"),
        ({"stop": "a"}, "stop strings"),
        ({"nonce": "m"}, "nonce"),
    ],
)
def test_a_proof_of_another_request_is_rejected(key, proof, expected, part):
    with pytest.raises(sworn.Rejected, match=part):
        sworn.verify(key.commitment, proof, **expected)


def test_a_changed_proof_or_another_models_is_rejected(key, other_key, proof):
    changed = bytearray(bytes(proof))
    changed[len(changed) // 2] ^= 1
    for data in [changed, bytes(proof)[:-1], b""]:
        with pytest.raises(sworn.Rejected):
            sworn.verify(key.commitment, data)
    with pytest.raises(sworn.Rejected, match="model"):
        sworn.verify(other_key.commitment, proof)


@pytest.mark.parametrize(
    ("prompt", "options", "cause"),
    [
        ("a", {"min_p": 0.1}, "'min_p' cannot be proved"),
        ("a", {"top_p": 0.9}, "add a temperature"),
        ("a", {"top_p": 0}, "from 0.000001 to 1"),
        ("a", {"temperature": 1, "seed": 1, "top_p": 0.91}, "a top-p of 0.9"),
        ("a", {"stop": b"a"}, "a list of strings"),
        ("a", {"stop": ""}, "0 bytes"),
        ("a", {"stop": ["a"] * 17}, "16 or fewer"),
        ("a", {"temperature": 1}, "needs a seed"),
        ("a", {"seed": 1}, "add a temperature"),
        ("a", {"temperature": float("nan"), "seed": 1}, "from 0.001 to 100"),
        ("a", {"max_new_tokens": -1}, "max_new_tokens must be"),
        ("a", {"max_new_tokens": 70}, "context is 70"),
        ("a", {"nonce": b"n"}, "nonce must be a string"),
        ("a\ud800", {}, "lone surrogate"),
        (b"a", {}, "not bytes"),
        (None, {}, "no prompt"),
        ([], {}, "no tokens"),
        ([263], {}, "under 263"),
        (["a", "b"], {}, "a token id must be"),
        ([1], {"chat": True}, "one string"),
        ([{"role": "user"}], {}, "content"),
        ([{"role": "user", "content": object()}], {}, "not JSON"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(key, prompt, options, cause):
    with pytest.raises(sworn.RequestError, match=cause):
        key.prove(prompt, **options)


def test_no_key_is_replaced_unless_that_is_forced(folder, proof, tmp_path):
    model, name = folder / "model", tmp_path / "a.b"
    first = sworn.commit(model, name, public=True, context=9, device="cpu").commitment
    with pytest.raises(sworn.FileError, match="force=True"):
        sworn.commit(model, name, device="cpu")
    with pytest.raises(sworn.FileError, match="never replaces"):
        proof.save(tmp_path / "a.b.key")
    again = sworn.commit(model, name, public=True, context=9, force=True, device="cpu").commitment
    assert (again.model_id, again.context) == (first.model_id, 9)


def test_only_force_saves_a_proof_over_another_file(proof, tmp_path):
    (path := tmp_path / "notes.txt").write_text("notes")
    with pytest.raises(sworn.FileError, match="force=True"):
        proof.save(path)
    assert path.read_text() == "notes"
    proof.save(path, force=True)
    assert path.read_bytes() == bytes(proof)


def test_a_file_that_goes_on_is_rejected_at_its_first_bad_section(key, proof, tmp_path):
    header_end = 16 + int.from_bytes(bytes(proof)[12:16], "little")
    with (path := tmp_path / "a.proof").open("wb") as file:
        file.write(bytes(proof)[:header_end] + (2 << 30).to_bytes(4, "little"))
        file.truncate(100 << 30)
    with pytest.raises(sworn.Rejected, match="after its end"):
        sworn.verify(key.commitment, path)


def test_each_failure_has_its_type(folder, proof, tmp_path):
    with pytest.raises(sworn.FileError, match=r"cannot read .*\\u\{1b\}"):
        sworn.Key.load(tmp_path / "\x1b.key")
    with pytest.raises(sworn.FileError, match="commitment cannot be used"):
        sworn.verify(b"no commitment", proof)
    with pytest.raises(sworn.ModelError, match="bert"):
        sworn.commit(checkpoint(tmp_path / "b", model_type="bert"), tmp_path / "m", device="cpu")
    with pytest.raises(sworn.DeviceError, match=r"limit \(max_memory\)"):
        sworn.Key.load(folder / "m.key", device="cpu", max_memory=1).prove("a")
    with pytest.raises(sworn.RequestError, match="device must be"):
        sworn.Key.load(folder / "m.key", device="gpu")
    with pytest.raises(sworn.RequestError, match="names a folder"):
        sworn.commit(folder / "model", f"{tmp_path}/")
    with pytest.raises(sworn.RequestError, match="is on this disk"):
        sworn.commit(folder / "model", tmp_path / "m", revision="main", device="cpu")


def test_threads_share_a_key(key):
    prompts = ["a", "b", "c"]
    with ThreadPoolExecutor() as pool:
        proofs = pool.map(lambda prompt: key.prove(prompt, max_new_tokens=1), prompts)
    assert [sworn.verify(key.commitment, proof).prompt for proof in proofs] == prompts


def test_a_batch_gives_each_prompt_its_own_answer_or_error(key):
    options = {"max_new_tokens": 5, "temperature": 20, "seed": 1}
    first, refused, last = key.generate_all([PROMPT, [10**6], MESSAGES], **options)
    assert [first, last] == [key.generate(prompt, **options) for prompt in [PROMPT, MESSAGES]]
    assert isinstance(refused, sworn.RequestError)
    assert key.generate_all([]) == []
    with pytest.raises(sworn.RequestError, match="list of prompts"):
        key.generate_all(PROMPT)


def test_each_prompt_of_a_batch_gets_the_stop_strings_of_an_iterator(key):
    answers = key.generate_all(["a", "b"], max_new_tokens=1, stop=iter(["x"]))
    assert [answer.stop_strings for answer in answers] == [["x"], ["x"]]


def test_a_batch_gives_each_prompt_its_own_proof_or_error(key):
    first, refused, last = key.prove_all(["a", [10**6], "b"], max_new_tokens=1)
    assert [sworn.verify(key.commitment, proof).prompt for proof in [first, last]] == ["a", "b"]
    assert isinstance(refused, sworn.RequestError)
