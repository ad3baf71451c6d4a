"""Starts or joins Ray, and sees how many workers it has room for."""

import logging
import os
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants, services
from ray.exceptions import RayError

from ._errors import DeviceError
from ._key import Hardware

# A local Ray is kept on loopback through its private names, so each version needs a new reading.
# `scripts/only-loopback` then checks the result.
_KNOWN_RAY = "2.61"


def join(address: str | None) -> None:
    """Starts a local Ray if there is no address. Nothing here contacts any other host."""
    if not ray.__version__.startswith(f"{_KNOWN_RAY}."):
        raise DeviceError(
            f"Sworn starts and joins only Ray {_KNOWN_RAY}, and this is {ray.__version__}; install "
            "that, or call ray.init yourself first"
        )
    is_local = address in (None, "local")
    with (
        # With clusters on, Ray finds its address by way of a public name server, and listens on
        # every interface. The variable is for its child processes.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"),
        # This server probes the clouds' metadata addresses, even with usage statistics off.
        patch.object(services, "start_api_server", return_value=("", None)),
        # Under `uv run`, Ray would upload the working folder, with any key in it.
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
    ):
        # Ray asks a metadata address about any TPU that it finds.
        local: dict[str, Any] = {"include_dashboard": False, "resources": {"TPU": 0}}
        options = local if is_local else {}
        try:
            ray.init("local" if is_local else address, logging_level=logging.WARNING, **options)
        except (OSError, ValueError, RayError) as error:
            raise DeviceError(f"Ray cannot be used: {error}") from error


def resources() -> list[dict[str, float]]:
    """Those of each living node."""
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return [node["Resources"] for node in nodes if node["Alive"]]


def slots(
    nodes: list[dict[str, float]], wanted: Hardware, workers: int | None, stages: int
) -> tuple[int, Hardware]:
    """How many workers to start, and what each gets."""
    has_gpus = any(node.get("GPU", 0) >= 1 for node in nodes)
    on_gpus = wanted.device == "cuda" or (wanted.device == "auto" and has_gpus)

    def room(node: dict[str, float], threads: int) -> int:
        by_cores = int(node.get("CPU", 0) // threads)
        return min(by_cores, int(node.get("GPU", 0))) if on_gpus else by_cores

    def total(threads: int) -> int:
        return sum(room(node, threads) for node in nodes)

    most = total(wanted.threads or 1)
    count = min(workers or max(most, 1), stages)
    if count > most:
        each = f"{'a GPU and ' if on_gpus else ''}{wanted.threads or 1} CPU"
        raise DeviceError(f"this Ray has room for {most} workers with {each} each, not {count}")
    threads = wanted.threads or 1
    while wanted.threads is None and total(threads + 1) >= count:
        threads += 1
    if on_gpus:
        return count, replace(wanted, device="cuda", threads=threads)
    # Workers on one node share its memory, and each would otherwise plan with all of it.
    used = [node for node in nodes if room(node, threads)]
    memory = min(int(node["memory"] // min(room(node, threads), count)) for node in used)
    return count, Hardware("cpu", threads, min(memory, wanted.max_memory or memory))
