"""Records what a client and the server say, and checks it against OpenAI's types and the proofs."""

import contextlib
import http.client
import json
import os
import subprocess
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

ROOT = Path(__file__).resolve().parents[2]
SWORN = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/sworn"
API_KEY = "secret"
# It only keeps a broken server from hanging the tests.
PATIENCE_SECONDS = 600
# Those of a whole response and of a stream's events. A completion's chunks have none.
TYPES: dict[str, list[TypeAdapter[Any] | None]] = {
    "/v1/chat/completions": [TypeAdapter(ChatCompletion), TypeAdapter(ChatCompletionChunk)],
    "/v1/completions": [TypeAdapter(Completion), None],
    "/v1/responses": [TypeAdapter(Response), TypeAdapter(ResponseStreamEvent)],
}


@dataclass
class Exchange:
    path: str
    request: bytes
    response: bytes

    def proof_ids(self) -> list[str]:
        """One for each choice, in order. It fails on a part that is not of its type."""
        events = [line[6:] for line in self.response.splitlines() if line.startswith(b"data: {")]
        kind, parts = TYPES[self.path][bool(events)], events or [self.response]
        if kind:
            for part in parts:
                kind.validate_json(part, strict=True)
        last = json.loads(parts[-1])
        choices = [choice for part in parts for choice in json.loads(part).get("choices", [])]
        choices.sort(key=lambda choice: choice["index"])
        several = [choice["sworn"]["id"] for choice in choices if "sworn" in choice]
        return several or [last.get("response", last)["id"]]


@dataclass
class Served:
    folder: Path
    port: int
    exchanges: list[Exchange] = field(default_factory=list)

    def send(
        self, method: str, path: str, body: bytes, headers: dict[str, str]
    ) -> tuple[int, str, bytes]:
        with contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        ) as own:
            own.request(method, path, body, headers)
            reply = own.getresponse()
            return reply.status, reply.headers["Content-Type"], reply.read()

    def output(self, *command: str | Path, source: str = "") -> str:
        return subprocess.check_output(
            command, cwd=self.folder, input=source, encoding="utf-8", timeout=PATIENCE_SECONDS
        )

    def verify_all(self) -> list[str]:
        """The ids of all answers so far, each of which `sworn verify` accepts with its bodies."""
        verified: list[str] = []
        earlier: list[str] = []
        for number, exchange in enumerate(self.exchanges):
            request, response = f"{number}.request", f"{number}.response"
            (self.folder / request).write_bytes(exchange.request)
            (self.folder / response).write_bytes(exchange.response)
            previous = json.loads(exchange.request).get("previous_response_id")
            for choice, name in enumerate(exchange.proof_ids()):
                key = {"Authorization": f"Bearer {API_KEY}"}
                (self.folder / name).write_bytes(
                    self.send("GET", f"/v1/proofs/{name}?wait=500", b"", key)[2]
                )
                options = ["--request", request, "--response", response, *earlier]
                options += ["--choice", str(choice)]
                self.output(
                    SWORN,
                    "verify",
                    "smol.commitment",
                    name,
                    *options,
                    *(["--after", previous] if previous else []),
                )
                verified.append(name)
            earlier += ["--earlier", request, response] if exchange.path == "/v1/responses" else []
        return verified


class Relay(BaseHTTPRequestHandler):
    def __init__(self, served: Served, *given: Any) -> None:  # noqa: ANN401
        self.served = served
        super().__init__(*given)

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, kind, reply = self.served.send(self.command, self.path, body, dict(self.headers))
        if body and status == 200:
            self.served.exchanges.append(Exchange(self.path, body, reply))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_GET
