"""Requests to a server that is not trusted: each is bounded in size and in time."""

import contextlib
import http.client
import json
import re
import socket
import threading
import time
import urllib.parse
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass

from ._errors import RequestError, ServerError

_CONNECTIONS: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}
_VISIBLE_ASCII = re.compile("[!-~]+")
_PIECE_BYTES = 1 << 20
_QUOTED_CHARACTERS = 500
_TIMED_OUT = "the server did not answer and prove within the timeout"


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    retry_after: int | None = None
    """The seconds that the server asks for before the next try."""

    def failure(self) -> ServerError:
        """From OpenAI's form of error. The server's words are quoted, and so escaped."""
        try:
            error = json.loads(self.body)["error"]
            message, code = str(error["message"]), str(error["code"])
        except (ValueError, LookupError, TypeError, RecursionError):
            message, code = self.body.decode(errors="replace"), None
        quoted = repr(message[:_QUOTED_CHARACTERS])
        return ServerError(f"the server answered {self.status}: {quoted}", self.status, code)


class Server:
    """It follows no redirect and uses no proxy, so the API key goes to this host alone."""

    def __init__(self, url: str, api_key: str | None) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
            self._connect, self._port = _CONNECTIONS[parts.scheme], parts.port
        except (ValueError, KeyError):
            parts = None
        is_plain = _VISIBLE_ASCII.fullmatch(url) and not set(url) & set("@?#")
        if not parts or not parts.hostname or not is_plain:
            raise RequestError("the URL must be like http://127.0.0.1:8000/v1")
        self._host, self._root = parts.hostname, parts.path.rstrip("/").removesuffix("/v1") + "/v1"
        self._headers = {"Content-Type": "application/json"}
        if api_key is not None:
            if not _VISIBLE_ASCII.fullmatch(api_key):
                raise RequestError("the API key must be visible ASCII with no space or line break")
            self._headers["Authorization"] = f"Bearer {api_key}"

    def send(
        self,
        path: str,
        body: bytes | None,
        deadline: float,
        limit: int,
        headers: Mapping[str, str] | None = None,
        on_piece: Callable[[bytes], None] | None = None,
    ) -> Response:
        """A POST if there is a body. `deadline` is a `time.monotonic()`.

        `on_piece` gets the body of a 200 as it arrives. What it raises is left as it is.
        """
        received = bytearray()
        exchange = self._exchange(path, body, self._headers | dict(headers or {}), deadline, limit)
        with contextlib.closing(exchange):
            for reply, piece in exchange:
                received += piece
                if on_piece and reply.status == 200:
                    on_piece(piece)
        seconds = re.fullmatch("[0-9]{1,9}", reply.getheader("Retry-After", ""))
        return Response(reply.status, bytes(received), int(seconds[0]) if seconds else None)

    def _exchange(
        self, path: str, body: bytes | None, headers: dict[str, str], deadline: float, limit: int
    ) -> Generator[tuple[http.client.HTTPResponse, bytes], None, None]:
        if (seconds := deadline - time.monotonic()) <= 0:
            raise ServerError(_TIMED_OUT, code="timeout")
        port = self._port or self._connect.default_port
        connection = self._connect(self._host, port, timeout=seconds)
        try:
            with contextlib.closing(connection):
                connection.connect()
                # A socket's timeout starts anew with each byte, so a timer ends a trickle.
                timer = threading.Timer(deadline - time.monotonic(), _cut, [connection.sock])
                timer.start()
                try:
                    method = "GET" if body is None else "POST"
                    connection.request(method, self._root + path, body, headers)
                    with connection.getresponse() as reply:
                        yield from ((reply, piece) for piece in _read(reply, limit))
                finally:
                    timer.cancel()
        except (OSError, ValueError, http.client.HTTPException) as error:
            if time.monotonic() < deadline:
                cause = repr(error)[:_QUOTED_CHARACTERS]
                raise ServerError(f"the connection failed: {cause}", code="connection") from None
        else:
            if time.monotonic() < deadline:
                return
        raise ServerError(_TIMED_OUT, code="timeout")


def _cut(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _read(reply: http.client.HTTPResponse, limit: int) -> Iterator[bytes]:
    """The last piece is empty."""
    size = 0
    while size + (reply.length or 0) <= limit:
        piece = reply.read1(_PIECE_BYTES)
        if not piece and reply.length:
            raise http.client.IncompleteRead(b"", reply.length)
        size += len(piece)
        yield piece
        if not piece:
            return
    raise ServerError(f"the server's response passes the limit of {limit} bytes", code="too_large")
