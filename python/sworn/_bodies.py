"""A request or a response, in any form that a program holds it, as bytes or a path."""

import json
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Protocol, TypeAlias, runtime_checkable

from ._errors import RequestError
from ._request import FilePath


@runtime_checkable
class Model(Protocol):
    """A response or a chunk of the `openai` package."""

    def model_dump(self, *, by_alias: bool) -> dict[str, Any]: ...


Json: TypeAlias = Mapping[str, Any] | Model
Body: TypeAlias = bytes | FilePath | Json


def request(body: Body | None) -> bytes | FilePath | None:
    return None if body is None else _whole("request", body)


def response(body: Body | Iterable[Json] | None) -> bytes | FilePath | None:
    """A stream's chunks become its events again."""
    if body is None:
        return None
    if isinstance(body, bytes | str | PathLike | Mapping | Model):
        return _whole("response", body)
    events = [_event(chunk) for chunk in body]
    return b"".join(events) + b"data: [DONE]\n\n"


def _event(chunk: Json) -> bytes:
    """Those of `/v1/responses` are named by their type."""
    data = _encode("response", chunk)
    kind = chunk.get("type") if isinstance(chunk, Mapping) else getattr(chunk, "type", None)
    name = b"event: " + json.dumps(kind).encode().strip(b'"') + b"\n" if kind else b""
    return name + b"data: " + data + b"\n\n"


def _whole(name: str, body: Body) -> bytes | FilePath:
    if isinstance(body, str) and body.lstrip("\ufeff \r\n").startswith(("{", "data:", "event:")):
        raise RequestError(f"a string as the {name} is a path; for the body itself, give bytes")
    return body if isinstance(body, bytes | str | PathLike) else _encode(name, body)


def _encode(name: str, body: Json) -> bytes:
    value = body.model_dump(by_alias=True) if isinstance(body, Model) else body
    try:
        return json.dumps(value, default=_plain, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise RequestError(f"the {name} is not JSON: {error}") from None


def _plain(value: Json) -> dict[str, Any]:
    """A chat's history can hold a message as the `openai` package gave it."""
    return value.model_dump(by_alias=True) if isinstance(value, Model) else dict(value)
