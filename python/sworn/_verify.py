"""Commitments, proofs, and what a proof establishes."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _bodies, _native, _request
from ._bodies import Body, Json
from ._errors import RequestError
from ._request import FilePath, Options, Prompt

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Commitment:
    """The public half of a committed model. Get it from its owner, not along with a proof."""

    def __init__(self, data: bytes) -> None:
        """Checks a commitment's bytes."""
        self._native = _native.Commitment.parse(_as_bytes(data))

    @classmethod
    def load(cls, path: FilePath) -> Commitment:
        """Reads and checks a commitment's file."""
        return cls._of(_native.Commitment.load(path))

    @classmethod
    def _of(cls, native: _native.Commitment) -> Commitment:
        commitment = cls.__new__(cls)
        commitment._native = native
        return commitment

    @property
    def model_id(self) -> str:
        """The hash of its bytes, which every proof names."""
        return self._native.model_id()

    @property
    def context(self) -> int:
        """The most tokens in a prompt and its completion together."""
        return self._native.context()

    def __repr__(self) -> str:
        return f"<sworn.Commitment of model {self.model_id}>"


class Proof:
    """Bytes that claim to be a proof. Only `verify` says whether they are one."""

    def __init__(self, data: bytes) -> None:
        self._data = _as_bytes(data)

    @classmethod
    def load(cls, path: FilePath) -> Proof:
        """Reads a proof's file."""
        return cls(_native.read_proof(path))

    @property
    def id(self) -> str:
        """The BLAKE3 hash of its bytes, by which a later proof names it."""
        return _native.proof_id(self._data)

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes the file atomically. It may replace an older proof or an empty file.

        With `force` it may replace any file but a key or a commitment.
        """
        _native.save_proof(self._data, path, force)

    def __bytes__(self) -> bytes:
        return self._data

    def __repr__(self) -> str:
        return f"<sworn.Proof of {len(self._data)} bytes>"


@dataclass(frozen=True)
class Answer:
    """A request and its completion. The texts are None if the model has no tokenizer."""

    model_id: str
    prompt: str | None
    completion: str | None
    reply: str | None
    """The completion before the end token or the stop string that ended it."""
    prompt_ids: list[int]
    completion_ids: list[int]
    stop: Literal["eos", "limit", "stop"]
    max_new_tokens: int
    ignore_eos: bool
    temperature: float | None
    seed: int | None
    top_k: int | None
    nonce: str | None
    proof: Proof | None = field(default=None, compare=False)
    """What established it. `Key.generate` gives none, and nor does a certificate."""
    cut_by_prover: bool = field(default=False, compare=False)
    """Whether `verify` found it cut by a token limit that the request did not set."""
    top_p: float | None = None
    stop_strings: list[str] = field(default_factory=list)
    reused_tokens: int = field(default=0, compare=False)
    """How many of the prompt's tokens an earlier proof has covered."""
    earlier_proof_id: str | None = field(default=None, compare=False)
    constrained: bool = False
    """Whether a schema decided which tokens could come."""
    seed_chosen_by_prover: bool = field(default=False, compare=False)
    """Whether `verify` found it sampled for a `request` with neither a seed nor a nonce."""
    stream_replaced: bool = field(default=False, compare=False)
    """Whether `response` was a stream whose end replaced its pieces by the proven text."""
    choice: int | None = field(default=None, compare=False)
    """Which choice of `request` it is. Each other needs its own proof."""
    prompt_tokens: int = field(default=0, compare=False)
    """The prompt's length. A hidden prompt has no text and no ids here until its salt is given."""
    prompt_hidden: bool = False
    prefix_tokens: int = 0
    """How many tokens of a hidden system prompt come before the prompt."""
    continuation: str | None = None
    """The text that was given as `score`. Such an answer has no completion."""
    continuation_ids: list[int] = field(default_factory=list)
    log_probability: float | None = None
    is_greedy: bool | None = None
    """Whether greedy decoding would have written the continuation."""
    token_log_probabilities: list[float] = field(default_factory=list)
    salt: str | None = field(default=None, compare=False, repr=False)
    """What opens a hidden prompt, if `verify` was given it. Keep it as secret as the prompt."""

    def __getstate__(self) -> dict[str, Any]:
        """A copy does not stand for the proof: only this process knows that it was verified."""
        return {name: value for name, value in vars(self).items() if name != _VERIFIED}


# The attribute that `verify` gives an answer. It is no field, so `asdict` and `replace` skip it.
_VERIFIED = "_verified"
Link: TypeAlias = Answer | Proof | bytes | FilePath


def verify(
    commitment: Commitment | bytes | FilePath,
    proof: Proof | bytes | FilePath,
    prompt: Prompt | None = None,
    *,
    after: Link | Iterable[Link] | None = None,
    model_id: str | None = None,
    request: Body | None = None,
    response: Body | Iterable[Json] | None = None,
    choice: int | None = None,
    earlier: Iterable[tuple[Body, Body | Iterable[Json]]] = (),
    completion: str | None = None,
    completion_ids: Iterable[int] | None = None,
    **options: Unpack[Options],
) -> Answer:
    """The answer that the proof establishes for this commitment, or else raises `Rejected`.

    Each option that is given must equal the proof's. With a prompt, the proof must also be greedy,
    honour the end token and have no stop string, unless the options say otherwise. `request` and
    `response` are what was sent to a server and what came back: bytes, a path, or parsed JSON.
    `choice` says which of several the proof must be of, by default the first. `earlier` has each
    request and response that one to `/v1/responses` refers to, oldest first.

    `after` has the proofs that this one continues, in any order. An answer that `verify` gave
    stands for its proof and all before it. Without one of them this raises `MissingLinkError`. The
    proof must follow any prefix that is among them, so verify each turn against its own request.
    """
    expected = _request.fields(prompt, options) | {
        "model_id": _request.text("model_id", model_id),
        "choice": _request.whole("choice", choice, 0, 32),
        "completion": _request.text("completion", completion),
        "completion_ids": None if completion_ids is None else _request.token_ids(completion_ids),
    }
    inputs = {
        "after": [getattr(link, _VERIFIED, None) or bytes_or_path(link) for link in _links(after)],
        "request": _bodies.request(request),
        "response": _bodies.response(response),
        "earlier": [(_bodies.request(sent), _bodies.response(got)) for sent, got in earlier],
    }
    native = as_commitment(commitment)._native
    if not isinstance(proof, Proof | str | PathLike):
        proof = Proof(proof)
    fields, remarks, verified, read = native.verify(
        bytes_or_path(proof), json.dumps(expected), inputs
    )
    held = proof if isinstance(proof, Proof) else Proof(read or b"")
    answer = Answer(**fields, **remarks, proof=held, salt=options.get("salt"))
    vars(answer)[_VERIFIED] = verified
    return answer


def _links(after: Link | Iterable[Link] | None) -> Iterable[Link]:
    if after is None:
        return []
    if isinstance(after, str | bytes) or not isinstance(after, Iterable):
        return [after]
    return after


def bytes_or_path(link: Link) -> bytes | FilePath:
    if isinstance(link, Answer):
        if link.proof is None:
            raise RequestError("an answer from `generate` has no proof, so nothing can continue it")
        link = link.proof
    if isinstance(link, Proof):
        return bytes(link)
    return link if isinstance(link, str | PathLike) else _as_bytes(link)


def as_commitment(given: Commitment | bytes | FilePath) -> Commitment:
    if isinstance(given, Commitment):
        return given
    return Commitment.load(given) if isinstance(given, str | PathLike) else Commitment(given)


def _as_bytes(data: bytes) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"bytes are needed, not {type(data).__name__}; to read a file, use `load`")
    return bytes(data)
