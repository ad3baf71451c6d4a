"""What a server says, whole or streamed. None of it is believed here."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ._errors import ServerError
from ._http import Response
from ._verify import Answer


@dataclass
class Reply:
    """A server's reply. Until it has an `answer`, its text is only the server's word.

    The text leaves out a reasoning model's thoughts, which `answer.reply` has.
    """

    id: str
    text: str
    answer: Answer | None
    _check: Callable[[], Answer] = field(repr=False, compare=False)

    def check(self) -> Answer:
        """Fetches and verifies its proof, unless that has been done. It raises as `chat` does."""
        self.answer = self.answer or self._check()
        return self.answer


def read_whole(body: bytes, is_chat: bool) -> tuple[str, object]:
    """The response's id and its text."""
    with _as_completion():
        whole = json.loads(body)
        (choice,) = whole["choices"]
        return _id(whole), choice["message"]["content"] if is_chat else choice["text"]


class Stream:
    """Reads server-sent events as their bytes arrive, and hands on each piece of text."""

    def __init__(self, is_chat: bool, on_text: Callable[[str], object]) -> None:
        self._is_chat, self._on_text = is_chat, on_text
        self._line = bytearray()
        self._pieces: list[str] = []
        self._last: Any = None
        self._end: Any = {}
        self._is_done = False

    def feed(self, data: bytes) -> None:
        *ends, start = data.split(b"\n")
        for end in ends:
            line, self._line = bytes(self._line + end).rstrip(b"\r"), bytearray()
            if line.startswith(b"data: ") and (text := self._read(line.removeprefix(b"data: "))):
                self._pieces.append(text)
                self._on_text(text)
        self._line += start

    def end(self) -> tuple[str, object]:
        """The response's id and its text, which the event that ends it may have replaced."""
        if not self._is_done:
            raise ServerError("the server's stream was cut off", 200)
        with _as_completion():
            return _id(self._last), (self._end.get("sworn") or {}).get(
                "text", "".join(self._pieces)
            )

    def _read(self, event: bytes) -> str:
        self._is_done = event == b"[DONE]"
        if self._is_done:
            return ""
        with _as_completion():
            self._last = json.loads(event)
            if self._last.get("error"):
                raise Response(200, event).failure()
            (choice,) = self._last["choices"]
            if choice.get("finish_reason") is not None:
                self._end = self._last
            text = choice["delta"].get("content") if self._is_chat else choice["text"]
            if isinstance(text, str | None):
                return text or ""
            raise TypeError


def _id(body: dict[str, Any]) -> str:
    # It becomes part of a URL.
    if match := re.fullmatch("[A-Za-z0-9_-]{1,128}", body["id"]):
        return match[0]
    raise ValueError


@contextlib.contextmanager
def _as_completion() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ServerError("the server's response is not one completion with an id", 200) from None
