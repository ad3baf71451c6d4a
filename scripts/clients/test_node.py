"""OpenAI's Node client and Vercel's AI SDK. Each script prints the id of each answer's proof."""

import shutil
from pathlib import Path

import pytest

from served import ROOT


@pytest.mark.parametrize("script", ["openai.mjs", "vercel.mjs"])
def test_a_client_calls_a_tool_and_gives_a_structure(served, script):
    # Node finds packages beside a script.
    copy = ROOT / ".tools/clients" / script
    for name in [script, "forecast.mjs"]:
        shutil.copy(Path(__file__).with_name(name), copy.parent)
    printed = served.output(ROOT / ".tools/node/bin/node", copy).split()
    assert printed == served.verify_all() and len(printed) >= 5
