"""`sworn serve` on loopback with the scripted model, behind a relay that records each exchange."""

import json
import os
import subprocess
import threading
from collections.abc import Iterator
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from served import API_KEY, ROOT, SWORN, Relay, Served


@pytest.fixture(scope="session")
def port(folder: Path) -> Iterator[int]:
    command = [str(SWORN), "serve", "smol.key", "--port=0", "--device=cpu", "--prove=on-demand"]
    command += ["--json"]
    environment = os.environ | {"SWORN_API_KEY": API_KEY}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            yield int(json.loads(server.stdout.readline())["url"].split(":")[2].split("/")[0])
        finally:
            server.kill()


@pytest.fixture(scope="session")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """With no sampling secret, a seed gives one text in every run."""
    folder, model = tmp_path_factory.mktemp("served"), ROOT / "crates/cli/tests/fixtures/scripted"
    subprocess.check_output(
        [SWORN, "commit", model, "-o", "smol", "--public", "--device", "cpu"], cwd=folder
    )
    return folder


@pytest.fixture
def served(folder: Path, port: int, monkeypatch: pytest.MonkeyPatch) -> Iterator[Served]:
    """The environment has all that a client needs, and turns its telemetry off."""
    served = Served(folder, port)
    with ThreadingHTTPServer(("127.0.0.1", 0), lambda *given: Relay(served, *given)) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        for name, value in {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{relay.server_port}/v1",
            "OPENAI_API_KEY": API_KEY,
            "LANGSMITH_TRACING": "false",
            "LANGCHAIN_TRACING_V2": "false",
            "DO_NOT_TRACK": "1",
            "no_proxy": "127.0.0.1",
            "NO_PROXY": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        yield served
        relay.shutdown()
