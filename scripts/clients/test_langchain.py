"""LangChain, with its defaults."""

import pytest
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI, OpenAI

from forecast import Forecast, Rain


@tool
def weather(city: str) -> str:
    """Looks."""
    return f"Sun in {city}"


@pytest.mark.parametrize("use_responses_api", [False, True])
def test_a_chat_calls_a_tool_and_gives_a_structure(served, use_responses_api):
    model = ChatOpenAI(model="smol", max_retries=0, use_responses_api=use_responses_api)
    first = model.invoke("Hi")
    assert first.text == "It is sunny."

    with_tools = model.bind_tools([weather])
    start, *chunks = with_tools.stream("Hi")
    called = sum(chunks, start)
    result = weather.invoke(called.tool_calls[0])
    assert result.content == "Sun in Oslo"
    assert with_tools.invoke([("user", "Hi"), called, result]).text == "It is sunny."

    assert isinstance(model.with_structured_output(Forecast).invoke("Hi"), Forecast)
    ids = served.verify_all()
    assert len(ids) == 4 and ids[0] == first.response_metadata["id"]


def test_a_structure_also_comes_by_a_named_tool(served):
    model = ChatOpenAI(model="smol", max_retries=0).with_structured_output(
        Rain, method="function_calling"
    )
    assert isinstance(model.invoke("Hi"), Rain) and served.verify_all()


def test_a_batch_of_completions_ends_at_a_stop_string(served):
    replies = OpenAI(model="smol", max_retries=0, temperature=0).batch(
        ["<tell>", "<ask>"], stop=[" s"]
    )
    assert replies == ["It is", "<think>Let me"] and len(served.verify_all()) == 2
