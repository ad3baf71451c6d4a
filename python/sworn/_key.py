"""What a model's owner does: commit, generate and prove."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, cast, get_args

from . import _certificate, _native, _nvrtc, _request
from ._certificate import Requests
from ._errors import Error, Rejected, RequestError
from ._request import FilePath, Options, Prompt
from ._verify import Answer, Commitment, Link, Proof, bytes_or_path

if TYPE_CHECKING:
    from typing_extensions import Unpack

Device: TypeAlias = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Hardware:
    device: Device
    threads: int | None
    max_memory: int | None

    def __post_init__(self) -> None:
        if self.device not in get_args(Device):
            raise RequestError(f"device must be 'auto', 'cpu' or 'cuda': {self.device!r}")
        _request.whole("threads", self.threads, 1, 12)
        _request.whole("max_memory, in bytes,", self.max_memory, 1, 64)

    def ready(self) -> Hardware:
        """For use in this process."""
        if self.device != "cpu":
            _nvrtc.load()
        return self


class Key:
    """The secret half of a committed model. Its weights go to the device on first use."""

    def __init__(self, path: FilePath, hardware: Hardware) -> None:
        """Private: use `Key.load` or `sworn.commit`."""
        self._native, commitment = _native.Key.load(path, hardware.ready())
        self._commitment = Commitment._of(commitment)
        self._path = Path(path).absolute()
        self._hardware = hardware

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        device: Device = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
    ) -> Key:
        """Maps and checks a key's file. `max_memory` is in bytes, the weights included."""
        return cls(path, Hardware(device, threads, max_memory))

    @property
    def commitment(self) -> Commitment:
        """What was published with this key."""
        return self._commitment

    @property
    def device(self) -> str:
        """The name of the device that does the work. Asking opens it."""
        return self._native.device()

    def generate(
        self,
        prompt: Prompt,
        *,
        on_text: Callable[[str], object] | None = None,
        **options: Unpack[Options],
    ) -> Answer:
        """The model's answer, with no proof. `on_text` gets the completion in pieces."""
        return Answer(**self._native.generate(_request.encode(prompt, options), on_text))

    def generate_all(
        self, prompts: Iterable[Prompt], **options: Unpack[Options]
    ) -> list[Answer | Error]:
        """What `generate` gives or raises for each prompt, far faster than one by one."""
        outcomes = self._native.generate_all(_encode_all("generate", prompts, options))
        return [Answer(**own) if isinstance(own, dict) else own for own in outcomes]

    def prove(
        self,
        prompt: Prompt,
        *,
        after: Link | None = None,
        on_text: Callable[[str], object] | None = None,
        **options: Unpack[Options],
    ) -> Proof:
        """Generates the same answer, proves it, and verifies the proof before it returns it.

        `after` is an earlier proof by this key. What its text has in common with the prompt's start
        is not proved again. If it is a prefix or has one, the prompt follows that.
        """
        request = _request.encode(prompt, options)
        return Proof(self._native.prove(request, _read_earlier(after), on_text))

    def prove_all(
        self, prompts: Iterable[Prompt], **options: Unpack[Options]
    ) -> list[Proof | Error]:
        """What `prove` gives or raises for each prompt. They are generated together, and a GPU
        works on several short proofs at once."""
        outcomes = self._native.prove_all(_encode_all("prove", prompts, options))
        return [Proof(own) if isinstance(own, bytes) else own for own in outcomes]

    def prefix(self, system: str) -> Proof:
        """Proves a system prompt and hides its text. Publish it beside the commitment."""
        if not isinstance(system, str):
            raise RequestError(f"system must be a string, not {type(system).__name__}")
        _request.text("system", system)
        return Proof(self._native.prefix(system))

    def certify(self, requests: Requests, path: FilePath, *, force: bool = False) -> list[Answer]:
        """Answers and proves all the requests, and writes their certificate.

        Each is a dictionary with a `prompt` and the options of `prove`, or they are in a file as
        `sworn prove --requests` reads it. After an interrupt the same call goes on where it was.
        """
        asked = _certificate.encode(requests)
        certificate = self._native.certify([asked], path, force)
        return [Answer(**fields) for fields in certificate.answers(asked)]

    def __repr__(self) -> str:
        return f"<sworn.Key of model {self.commitment.model_id}>"


def _encode_all(method: str, prompts: Iterable[Prompt], options: Options) -> list[str]:
    if isinstance(prompts, str | bytes):
        raise RequestError(f"{method}_all takes a list of prompts; for one, use {method}")
    # Each prompt needs all of `stop` and `score`, and an iterator can be read only once.
    lists = {name: list(own) for name, own in options.items() if isinstance(own, Iterator)}
    return [_request.encode(own, cast(Options, options | lists)) for own in prompts]


def _read_earlier(after: Link | None) -> bytes | None:
    earlier = None if after is None else bytes_or_path(after)
    if earlier is None or isinstance(earlier, bytes):
        return earlier
    try:
        return _native.read_proof(earlier)
    except Rejected as rejection:
        raise RequestError(f"the proof to continue cannot be used: {rejection}") from None


def commit(
    model: FilePath,
    name: FilePath,
    *,
    revision: str | None = None,
    context: int | None = None,
    public: bool = False,
    force: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: int | None = None,
) -> Key:
    """Writes NAME.commitment (publish it) and NAME.key (keep it secret), and loads the key.

    `model` is a checkpoint's folder, or else an id on the Hugging Face Hub. The last three options
    are those of `Key.load`. Notes on the checkpoint are warnings of the logger `sworn`.
    """
    name, hardware = os.fspath(name), Hardware(device, threads, max_memory)
    context = _request.whole("context", context, 1, 32)
    settings = {"revision": revision, "context": context, "public": public, "force": force}
    _native.commit(model, name, settings, hardware.ready())
    return Key(f"{name}.key", hardware)
