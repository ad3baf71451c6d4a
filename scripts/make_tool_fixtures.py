"""Records the ids that transformers gives requests with tools, under templates of each habit.

pip install jinja2 transformers==5.27.1
python scripts/make_tool_fixtures.py
"""

import copy
import json
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

FIXTURES = Path(__file__).resolve().parent.parent / "crates/cli/tests/fixtures"

# No object has its keys in the alphabet's order.
ZONE = {"type": "array", "items": {"type": "string"}, "description": '<é> "\U0001f642"\n'}
NUMBERS = {
    "type": "number",
    "examples": [1.0, 0.1, 1e-7, -2.5e-5, 0.0001, 1e15, -(2**53), None, True],
}
PARAMETERS = {"type": "object", "properties": {"zone": ZONE, "at": NUMBERS}, "required": []}
TOOL = {"type": "function", "function": {"name": "w", "parameters": PARAMETERS, "description": "d"}}
FUNCTION = {"name": "w", "arguments": '{"zone":["\\u00e9"],"at":2.50}'}
CALL = {"id": "abcdefghi", "type": "function", "function": FUNCTION}
MESSAGES = [
    {"role": "user", "content": "a"},
    {"role": "assistant", "content": "", "reasoning_content": "r", "tool_calls": [CALL]},
    {"role": "tool", "content": '"b"', "tool_call_id": "abcdefghi"},
]
REQUESTS: list[dict[str, Any]] = [
    {"messages": MESSAGES[:1]},
    {
        "messages": MESSAGES[:1],
        "chat_template_kwargs": {"think": False, "style": {"z": 1, "a": [2]}},
    },
    {"messages": MESSAGES, "tools": [TOOL], "tool_choice": "none"},
]
PLAIN = "{% for m in messages %}{{ m.content }}{% endfor %}{{ think is false }}{{ style }}"
CALLS = "{% for m in messages if 'tool_calls' in m %}{% set f = m.tool_calls[0].function %}"
TEMPLATES: list[Any] = [
    PLAIN + "{{ tools | tojson }}{{ messages[1:2] | tojson }}{{ messages[-1].tool_call_id }}",
    PLAIN + "{% for t in tools or [] %}{{ t | tojson(indent=1) }}{% endfor %}"
    f"{CALLS}{{{{ f.name }}}}{{{{ f.arguments }}}}{{{{ m.reasoning_content }}}}{{% endfor %}}",
    PLAIN + "{% for t in tools or [] %}{{ t.function.name }}"
    "{% for name, own in t.function.parameters.properties | items %}{{ name }}"
    "{% for key, value in own.items() if key != 'examples' %}"
    "{{ key }}{{ value | string }}{% endfor %}{% endfor %}"
    f"{{% endfor %}}{CALLS}{{{{ (f | tojson)[:-1] }}}}{{% endfor %}}",
    {
        "default": f"\n {PLAIN}\n  \n",
        "tool_use": "{% macro say(x) %}{{ x | tojson }}{% endmacro %}"
        " {{ say([tools, messages[1]]) }}"
        f"{PLAIN}\n ",
    },
    # As Gemma 4's does, it sorts keys, writes values by their kinds, and captures a block.
    "{% macro own(x) %}{% if x is mapping %}{% for k, v in x | dictsort %}{{ k }}:{{ own(v) }}"
    "{{ ',' if not loop.last }}{% endfor %}{% elif x is string %}<{{ x | upper | lower }}>"
    "{% elif x is boolean %}{{ 'yes' if x else 'no' }}{% elif x is sequence %}"
    "{% for item in x %}{{ own(item) }}{% endfor %}{% endif %}{% endmacro %}"
    f"{{% set all %}} {PLAIN} {{% endset %}}{{{{ all | trim }}}}{{{{ own(tools) }}}}"
    "{{ {'b': 1, 'A': 2, 'B': 3, '_': 4, 'a': 5, '\u00c9': 6} | dictsort }}"
    "{% for i in range(1, messages | length) %}{{ own(messages[i].get('tool_calls')) }}"
    "{% endfor %}{{ '%s and %s' | format([true], messages[0].nothing | upper) }}",
    # As gpt-oss's does, it looks ahead from a loop, and has defaults for its variables.
    "{% macro effort() %}{% if style is not defined %}{% set style = 'some' %}{% endif %}"
    "{{ style }}{% endmacro %}{{ effort() }}{% for t in tools or [] %}{% set t = t.function %}"
    "{{ t.name }}{{ t.parameters.properties.zone['items'].type }}{% endfor %}"
    "{% for m in messages %}{% set later = namespace(n=0) %}{% for _ in messages[loop.index:] %}"
    "{% set later.n = later.n + 1 %}{% endfor %}{{ later.n }}{{ m.thinking if 'thinking' in m }}"
    "{{ m.content | tojson }}{{ m.tool_calls[0].function.name if 'tool_calls' in m }}{% endfor %}",
]


def ids(template: str | dict[str, str], request: dict[str, Any]) -> list[int]:
    """Arguments are parsed first, as transformers' manual asks and vLLM does."""
    messages = copy.deepcopy(request["messages"])
    for call in (call for message in messages for call in message.get("tool_calls", [])):
        call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    tokenizer = AutoTokenizer.from_pretrained(FIXTURES / "scripted")
    tokenizer.chat_template = template
    options = {"add_generation_prompt": True, "return_dict": False, "tools": request.get("tools")}
    return list(
        tokenizer.apply_chat_template(
            messages, **options, **request.get("chat_template_kwargs", {})
        )
    )


def record(template: str | dict[str, str]) -> str:
    """Each request is a text, which keeps the order of its keys."""
    cases = [(json.dumps(request), ids(template, request)) for request in REQUESTS]
    named = isinstance(template, dict) and [{"name": n, "template": t} for n, t in template.items()]
    return json.dumps({"template": named or template, "requests": cases}) + "\n"


if __name__ == "__main__":
    (FIXTURES / "tools.jsonl").write_text("".join(map(record, TEMPLATES)))
