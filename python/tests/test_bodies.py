"""`verify` against what was sent to the real server, and what came back."""

import json
import time

import openai
import pytest
from support import MESSAGES, PATIENCE, served

import sworn

REQUEST = {"model": "m", "messages": MESSAGES, "temperature": 2, "max_tokens": 3}


@pytest.fixture(scope="module")
def client(folder):
    with served(folder, "m.key") as url:
        direct = openai.DefaultHttpxClient(trust_env=False)
        with openai.OpenAI(base_url=url, api_key="secret", http_client=direct) as client:
            yield client


def fetch_proof(client, name):
    for _ in range(20 * PATIENCE):
        if not (body := client.get(f"/proofs/{name}", cast_to=bytes)).startswith(b"{"):
            break
        time.sleep(0.05)
    return body


@pytest.fixture(scope="module")
def exchange(client):
    raw = client.chat.completions.with_raw_response.create(**REQUEST)
    return raw, fetch_proof(client, raw.parse().id)


def test_bodies_may_be_bytes_files_or_parsed(key, exchange, tmp_path):
    raw, proof = exchange
    (tmp_path / "request").write_bytes(raw.http_request.content)
    (tmp_path / "response").write_bytes(raw.content)
    for request, response in [
        (raw.http_request.content, raw.content),
        (tmp_path / "request", str(tmp_path / "response")),
        (REQUEST, json.loads(raw.content)),
        (REQUEST, raw.parse()),
    ]:
        answer = sworn.verify(key.commitment, proof, request=request, response=response)
        assert answer.reply == raw.parse().choices[0].message.content
    with pytest.raises(sworn.RequestError, match="is a path"):
        sworn.verify(key.commitment, proof, response=raw.text)


def test_a_changed_body_is_rejected(key, exchange):
    raw, proof = exchange
    with pytest.raises(sworn.Rejected, match="temperature"):
        sworn.verify(key.commitment, proof, request=REQUEST | {"temperature": 1})
    with pytest.raises(sworn.Rejected, match="top-p"):
        sworn.verify(key.commitment, proof, request=REQUEST | {"top_p": 0.5})
    with pytest.raises(sworn.RequestError, match="min_p"):
        sworn.verify(key.commitment, proof, request=REQUEST | {"min_p": 0.5})
    response = json.loads(raw.content)
    response["choices"][0]["message"]["content"] += "!"
    with pytest.raises(sworn.Rejected, match="not its text"):
        sworn.verify(key.commitment, proof, response=response)


def test_a_streams_chunks_are_a_response(key, client):
    request = REQUEST | {"stream": True, "stream_options": {"include_usage": True}}
    chunks = list(client.chat.completions.create(**request))
    proof = fetch_proof(client, chunks[0].id)
    sworn.verify(key.commitment, proof, request=request, response=chunks)
    chunks[0].choices[0].delta.content = "Not "
    with pytest.raises(sworn.Rejected, match="not its text"):
        sworn.verify(key.commitment, proof, request=request, response=chunks)


def test_the_reply_and_the_servers_seed_pass_as_options(key, exchange):
    raw, proof = exchange
    stated, reply = json.loads(raw.content)["sworn"], raw.parse().choices[0].message.content
    checks = {name: stated[name] for name in ["model_id", "completion_ids", "seed"]}
    answer = sworn.verify(
        key.commitment, proof, MESSAGES, temperature=2, completion=reply, **checks
    )
    assert answer.seed == stated["seed"]


def test_an_answer_says_if_the_prover_chose_its_limit(key):
    proof = key.prove(MESSAGES, max_new_tokens=1)
    assert sworn.verify(key.commitment, proof, request={"messages": MESSAGES}).cut_by_prover
    assert not sworn.verify(key.commitment, proof, MESSAGES, max_new_tokens=1).cut_by_prover


def test_a_202_or_an_error_body_is_the_servers_error(key, exchange):
    with pytest.raises(sworn.ServerError, match="202 body") as pending:
        sworn.verify(key.commitment, b'{"id": "cmpl-1", "status": "pending"}')
    error = {"error": {"message": "\x1b[2J", "code": "queue_full"}}
    with pytest.raises(sworn.ServerError, match="error body") as refusal:
        sworn.verify(key.commitment, exchange[1], response=error)
    assert (pending.value.status, refusal.value.code) == (202, "queue_full")
    assert str(refusal.value).isprintable()
