"""OpenAI's Python client."""

import json
import re
import sys
from typing import Any

import openai
import pytest

from forecast import PARAMETERS, Forecast, Weather
from served import ROOT, SWORN

MESSAGES: list[Any] = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def client(served):
    with openai.OpenAI(max_retries=0) as client:
        yield client


def test_a_chat_calls_a_tool_and_gives_a_structure(served, client):
    chat = client.chat.completions
    assert chat.create(model="smol", messages=MESSAGES).choices[0].message.content == "It is sunny."

    tools = [openai.pydantic_function_tool(Weather, name="weather")]
    with chat.stream(
        model="smol", messages=MESSAGES, tools=tools, stream_options={"include_usage": True}
    ) as stream:
        message = stream.get_final_completion().choices[0].message
    (call,) = message.tool_calls
    assert (message.reasoning_content, call.function.parsed_arguments) == (
        "Let me see.",
        Weather(city="Oslo"),
    )
    result = {"role": "tool", "tool_call_id": call.id, "content": "sun"}
    last = chat.create(model="smol", messages=[*MESSAGES, message, result], tools=tools)
    assert last.choices[0].message.content == "It is sunny."

    parsed = (
        chat.parse(model="smol", messages=MESSAGES, response_format=Forecast)
        .choices[0]
        .message.parsed
    )
    assert isinstance(parsed, Forecast) and len(served.verify_all()) == 4


def test_a_response_calls_a_tool_and_gives_a_structure(served, client):
    assert client.responses.create(model="smol", input="Hi").output_text == "It is sunny."

    tools = [{"type": "function", "name": "weather", "parameters": PARAMETERS}]
    with client.responses.stream(model="smol", input="Hi", tools=tools) as stream:
        first = stream.get_final_response()
    call = first.output[-1]
    assert json.loads(call.arguments) == {"city": "Oslo"}
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "sun"}
    by_id = client.responses.create(model="smol", input=[result], previous_response_id=first.id)
    whole = client.responses.create(model="smol", input=[*MESSAGES, *first.output, result])
    assert by_id.output_text == "It is sunny." and by_id.usage == whole.usage

    parsed = client.responses.parse(model="smol", input="Hi", text_format=Forecast).output_parsed
    assert isinstance(parsed, Forecast) and len(served.verify_all()) == 5


def test_a_sampled_completion_is_what_the_command_gives_for_the_seed_that_it_returns(
    served, client
):
    options = {"temperature": 20, "top_p": 0.9, "max_tokens": 20, "stop": "e"}
    whole = client.completions.create(model="smol", prompt="a", **options)
    seed = whole.sworn["seed"]
    line = f"--prompt a --temperature 20 --top-p 0.9 --max-new-tokens 20 --stop e --seed {seed}"
    reply = json.loads(
        served.output(SWORN, "generate", "smol.key", "--device", "cpu", "--json", *line.split())
    )["reply"]
    chunks = client.completions.create(model="smol", prompt="a", seed=seed, stream=True, **options)
    assert whole.choices[0].text == reply == "".join(chunk.choices[0].text for chunk in chunks)


def test_models_are_described_and_refusals_are_the_clients_own_exceptions(client):
    assert (
        [model.id for model in client.models.list()]
        == [client.models.retrieve("smol").id]
        == ["smol"]
    )
    with pytest.raises(openai.BadRequestError) as refusal:
        client.chat.completions.create(model="smol", messages=MESSAGES, presence_penalty=1)
    assert refusal.value.param == "presence_penalty"
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="other").models.list()


def test_a_body_that_is_too_large_is_no_broken_connection(client, port):
    direct = client.with_options(base_url=f"http://127.0.0.1:{port}/v1")
    with pytest.raises(openai.APIStatusError) as too_large:
        direct.chat.completions.create(model="smol", messages=MESSAGES, user="u" * 2**22)
    assert too_large.value.status_code == 413


def test_the_manuals_example_gets_a_proof_that_verifies(served):
    manual = (ROOT / "docs/server.md").read_text(encoding="utf-8")
    _, ask, verify, *_ = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)
    served.output(sys.executable, "-c", ask)
    assert "Verified" in served.output("sh", "-c", verify.replace("sworn", '"$0"', 1), SWORN)
