"""Records what transformers' `apply_chat_template` makes of some chats.

pip install jinja2 transformers==5.27.1
python scripts/make_chat_fixtures.py
"""

import json
from pathlib import Path

from transformers import AutoTokenizer

FIXTURES = Path(__file__).resolve().parent.parent / "crates/cli/tests/fixtures"
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Its tokenizer starts every plain prompt with a token, which a chat must not get twice.
TINY_MODEL = "llama-sharded-bf16"

CHATS = [
    [("user", "Hi")],
    [("system", "Be brief."), ("user", " a\r\n\u00e9 \U0001f642\x1f")],
    [("user", "1<end>"), ("assistant", "<t>x</t>\n2"), ("user", '"<|im_end|>')],
]
WHOLE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role[0] + m['content'] | trim + eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}a:{% endif %}"
)
# A chat is refused unless each of its messages reaches the prompt.
TEXTS = "{% for m in messages %}{{ m.content }}{% endfor %}"
# Between them, the parts of Jinja that published templates use, and those where Python's habits
# are not Rust's.
PARTS = [
    "{% for m in messages[::-1] %}\r\n  {% if loop.first %}\n {{ m.content.strip() }}\n"
    "  {% endif %}\n{# note #}\n{%- endfor %}\n.\n",
    "{% set ns = namespace(all=[]) %}{% for m in messages if m.role != 'system' %}"
    "{% set ns.all = ns.all + [m.content.split('</t>')[-1].lstrip('\\n')] %}{% endfor %}"
    "{{ ns.all | join('-' * 2) }}{{ (messages | length) * 3 % 2 }}",
    "{{ messages[-1] | tojson }}",
    "{{ {'b': [1, none], 'a': messages[-1].content[4:]} | tojson(indent=1, sort_keys=true) }}",
    "{{ messages[-1].content | tojson(ensure_ascii=true) }}{{ tools is none }}{{ [1, 'a'] }}",
    "{% macro say(m, mark=':') %}{{ m.role | upper ~ mark }}{% endmacro %}"
    "{% for m in messages %}{% generation %}{{ say(m) }}{% endgeneration %}"
    "{% if loop.index == 2 %}{% break %}{% endif %}{% endfor %}",
    "{{ messages | selectattr('role', 'equalto', 'user') | map(attribute='role') | list }}"
    "{% for k, v in messages[0] | items %}{{ k }}{% endfor %}"
    "{{ messages[0].get('name', 'x') }}{{ messages[0].name is defined }}{{ none is iterable }}",
]


def cases(model: str, checkpoint: str, template: str | None) -> list[dict[str, object]]:
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    chats = [[{"role": role, "content": text} for role, text in chat] for chat in CHATS]
    options = {"chat_template": template, "add_generation_prompt": True, "return_dict": False}
    answers = [(chat, tokenizer.apply_chat_template(chat, **options)) for chat in chats]
    return [{"model": model, "template": template, "chats": answers}]


def main() -> None:
    records = cases(REAL_MODEL, REAL_MODEL, None)
    for template in [WHOLE, *(TEXTS + part for part in PARTS)]:
        records += cases(TINY_MODEL, str(FIXTURES / TINY_MODEL), template)
    (FIXTURES / "chats.jsonl").write_text("".join(json.dumps(one) + "\n" for one in records))


if __name__ == "__main__":
    main()
