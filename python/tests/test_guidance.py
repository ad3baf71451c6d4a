"""Schemas, a template's variables, reasoning and `/v1/responses`, with the scripted model."""

import json

import openai
import pytest
from support import ROOT, checkpoint, served

import sworn

CHAT = [{"role": "user", "content": "a"}]


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripted")
    return folder, sworn.commit(
        ROOT / "crates/cli/tests/fixtures/scripted", folder / "m", device="cpu"
    )


def test_a_schema_and_variables_keep_their_order_and_are_verified(scripted):
    _, key = scripted
    schema = {"properties": {"z": {"const": 1}, "a": {"const": 2}}, "required": ["a", "z"]}
    options = {"json_schema": schema, "chat_template_kwargs": {"enable_thinking": False}}
    proof = key.prove(CHAT, **options)
    answer = sworn.verify(key.commitment, proof, CHAT, **options)
    assert answer.constrained and list(json.loads(answer.reply)) == ["z", "a"]
    for name, part in [("json_schema", "constraint"), ("chat_template_kwargs", "prompt")]:
        with pytest.raises(sworn.Rejected, match=part):
            sworn.verify(key.commitment, proof, CHAT, **options | {name: None})
    with pytest.raises(sworn.RequestError, match="for a chat"):
        sworn.verify(key.commitment, proof, **options)
    with pytest.raises(sworn.RequestError, match="must be a dictionary"):
        key.generate(CHAT, json_schema="{}")


def test_the_objects_of_openais_responses_verify_whole_or_streamed(scripted, monkeypatch):
    folder, key = scripted
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with served(folder, "m.key") as url, openai.OpenAI(base_url=url, api_key="secret") as client:

        def proof(response):
            return client.get(f"/proofs/{response.id}?wait=300", cast_to=bytes)

        text = {"format": {"type": "json_schema", "name": "n", "schema": {"const": 1}}}
        first = {"input": "a", "text": text, "temperature": 0.5}
        whole = client.responses.create(**first)
        answer = sworn.verify(key.commitment, proof(whole), request=first, response=whole)
        assert answer.seed_chosen_by_prover and answer.choice == 0

        second = {"input": "b", "previous_response_id": whole.id, "stream": True}
        events = list(client.responses.create(**second))
        bodies = {"request": second, "response": events, "earlier": [(first, whole)]}
        later = sworn.verify(key.commitment, proof(events[-1].response), after=answer, **bodies)
        assert later.reply == "It is sunny." and later.reused_tokens


def test_the_client_believes_a_reply_that_starts_with_reasoning(tmp_path):
    model = checkpoint(tmp_path / "model", "scripted")
    (model / "chat_template.jinja").write_text("{{ messages[0].content }}<think>")
    key = sworn.commit(model, tmp_path / "m", device="cpu")
    with served(tmp_path, "m.key") as url:
        reply = sworn.Client(url, key.commitment, api_key="secret").ask(
            CHAT, check=1, max_new_tokens=4
        )
    assert (reply.text, reply.answer.reply) == ("One moment.", "Let me see.</think>One moment.")
