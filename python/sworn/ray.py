"""One proof on several GPUs or machines, with Ray. Every worker sees the key."""

from __future__ import annotations

import importlib.util
from typing import TYPE_CHECKING

from . import _native, _request
from ._errors import DeviceError, RequestError
from ._key import Key
from ._request import Options, Prompt
from ._verify import Proof

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["prove", "shutdown"]


def prove(
    key: Key,
    prompt: Prompt,
    *,
    address: str | None = None,
    workers: int | None = None,
    **options: Unpack[Options],
) -> Proof:
    """As `Key.prove`, on an actor for each GPU or CPU slot. The actors stay for the next call.

    It uses the Ray that this process has joined. Otherwise it joins the cluster at `address`, or
    starts a local Ray. The key's device, threads and memory are those of each worker, and its file
    must be at the same path on every node.
    """
    if not isinstance(key, Key):
        raise TypeError(f"a sworn.Key is needed, not {type(key).__name__}; use sworn.Key.load")
    if "after" in options:
        raise RequestError("Ray proves a text from its start; leave out `after`, or use key.prove")
    if options.get("hide_prompt") or options.get("score") is not None:
        raise RequestError("Ray proves no hidden prompt and no score; use key.prove")
    request = _request.encode(prompt, options)
    key._native.check(request)
    job = _native.Job.check(key.commitment._native, request)
    workers = _request.whole("workers", workers, 1, 16)
    if importlib.util.find_spec("ray") is None:
        raise DeviceError("Ray is not installed; install sworn with the extra `ray`")
    from . import _crew

    return Proof(_crew.prove(key, job, address, workers))


def shutdown() -> None:
    """Stops the actors, which frees their devices, and leaves Ray if `prove` joined it."""
    if importlib.util.find_spec("ray") is not None:
        from . import _crew

        _crew.shutdown()
