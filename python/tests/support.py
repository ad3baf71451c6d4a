"""Tiny checkpoints, and processes that a test starts."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SWORN = Path(sys.executable).with_name("sworn")
PROMPT = "the rain in the north"
MESSAGES = [{"role": "user", "content": PROMPT}]
# It only keeps a broken build from hanging the tests.
PATIENCE = 300


def checkpoint(folder, name="gpt2-untied-f16", **config):
    """A copy whose chats are their messages' texts."""
    shutil.copytree(ROOT / "crates/cli/tests/fixtures" / name, folder)
    (folder / "chat_template.jinja").write_text(
        "{% for m in messages %}{{ m.content }}{% endfor %}"
    )
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | config))
    return folder


def run(folder, *command, **variables):
    """Its standard output. It must succeed."""
    environment = os.environ | variables
    return subprocess.check_output(
        command, cwd=folder, env=environment, timeout=PATIENCE, encoding="utf-8"
    )


def python(folder, source, **variables):
    return run(folder, sys.executable, "-c", source, **variables)


def examples(page):
    """The Python blocks of a page of the manual."""
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@contextlib.contextmanager
def started(folder, *command, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=os.environ | variables, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def served(folder, key, *options):
    """The URL of `sworn serve`, whose API key is `secret`."""
    command = [SWORN, "serve", key, "--port", "0", "--device", "cpu", "--json", *options]
    with started(folder, *command, SWORN_API_KEY="secret") as server:
        yield json.loads(server.stdout.readline())["url"]
