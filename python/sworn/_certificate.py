"""Many answers in one file."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, TypeAlias, cast

from . import _native, _request
from ._errors import RequestError
from ._request import FilePath, Options
from ._verify import Answer, Commitment, as_commitment

Requests: TypeAlias = Iterable[Mapping[str, Any]] | FilePath


def verify_certificate(
    commitment: Commitment | bytes | FilePath,
    path: FilePath,
    requests: Requests | None = None,
    *,
    model_id: str | None = None,
) -> list[Answer]:
    """All of a certificate's answers, in the order of their requests, or else raises `Rejected`.

    With `requests`, as `Key.certify` takes them, they must be the answers to just those.
    """
    asked = None if requests is None else encode(requests)
    native = as_commitment(commitment)._native
    certificate = _native.Certificate.verify(native, path, _request.text("model_id", model_id))
    return [Answer(**fields) for fields in certificate.answers(asked)]


def encode(requests: Requests) -> list[str] | FilePath:
    if isinstance(requests, str | PathLike):
        return requests
    return [_encode_one(number, request) for number, request in enumerate(requests, 1)]


def _encode_one(number: int, request: Mapping[str, Any]) -> str:
    if not isinstance(request, Mapping) or request.get("prompt") is None:
        raise RequestError(f"request {number} is not a dictionary with a 'prompt'")
    options = {name: value for name, value in request.items() if name != "prompt"}
    try:
        return _request.encode(request["prompt"], cast(Options, options))
    except RequestError as error:
        raise RequestError(f"request {number}: {error}") from None
