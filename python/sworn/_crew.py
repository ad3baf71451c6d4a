"""Ray's actors as the workers of one proof. What they say to each other is the native half's."""

import logging
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from . import _cluster, _native
from ._errors import DeviceError, Error, ProverError, RequestError
from ._key import Hardware, Key

ATTEMPTS = 3
START_SECONDS = 300

_log = logging.getLogger("sworn.ray")


@dataclass(frozen=True)
class Plan:
    """Actors serve again for as long as all of this stays the same."""

    session: str
    version: str
    path: Path
    model_id: str
    workers: int
    hardware: Hardware


class Worker:
    """It opens the key with its first order, since Ray keeps no type of a constructor's error."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._native: _native.Worker | None = None

    def obey(self, order: bytes) -> bytes:
        if self._native is None:
            if self._plan.version != _native.VERSION:
                raise DeviceError(f"a node has Sworn {_native.VERSION}, not {self._plan.version}")
            self._native = _native.Worker.load(self._plan.path, self._plan.hardware.ready())
        return self._native.obey(order)


class Crew:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # Ray must replay no order: a failure starts the whole proof anew, with new randomness.
        actor = ray.remote(
            num_cpus=plan.hardware.threads or 1,
            num_gpus=int(plan.hardware.device == "cuda"),
            max_restarts=0,
            max_task_retries=0,
        )(Worker)
        self.actors: list[Any] = [actor.remote(plan) for _ in range(plan.workers)]

    def wait_for_start(self) -> None:
        """On a cluster that is in use, an actor would wait for its resources for ever."""
        pending = [actor.__ray_ready__.remote() for actor in self.actors]
        ready, _ = ray.wait(pending, num_returns=len(pending), timeout=START_SECONDS)
        if len(ready) < len(pending):
            raise DeviceError(
                f"only {len(ready)} of {len(pending)} workers started in {START_SECONDS} s; if the "
                "cluster is in use, ask for fewer workers or threads"
            )

    def ask(self, step: str, orders: list[tuple[int, bytes]]) -> list[bytes]:
        start = time.monotonic()
        pending = [self.actors[worker].obey.remote(order) for worker, order in orders]
        replies: list[bytes] = ray.get(pending)
        _log.debug("%s took %.3f s", step, time.monotonic() - start)
        return replies


_lock = threading.Lock()
_crew: Crew | None = None
# The address by which `prove` last joined Ray, and the session that this began.
_joined: tuple[str, str] | None = None


def prove(key: Key, job: _native.Job, address: str | None, workers: int | None) -> bytes:
    global _joined
    with _lock:
        if not ray.is_initialized():
            _cluster.join(address)
            _joined = (address or "local", _session())
        elif address is not None and _joined != (address, _session()):
            raise RequestError(
                "this process has joined a Ray already; leave out the address to use that one, or "
                "call ray.shutdown first"
            )
        for _ in range(ATTEMPTS):
            crew = _hire(key, workers)
            try:
                crew.wait_for_start()
                return job.prove(len(crew.actors), crew.ask)
            except BaseException as error:
                # The others may be hours from the end of their orders.
                _dismiss()
                if isinstance(error, RayTaskError) and isinstance(error.cause, Error):
                    raise error.cause from None
                if isinstance(error, RayTaskError) or not isinstance(error, RayError):
                    raise
                _log.warning("a worker was lost, and its attempt is given up: %s", error)
                lost = error
        raise ProverError(f"a worker was lost in each of {ATTEMPTS} attempts") from lost


def shutdown() -> None:
    with _lock:
        _dismiss()
        if _joined is not None and ray.is_initialized() and _joined[1] == _session():
            ray.shutdown()


def _hire(key: Key, workers: int | None) -> Crew:
    global _crew
    stages, model_id = key.commitment._native.stages(), key.commitment.model_id
    count, hardware = _cluster.slots(_cluster.resources(), key._hardware, workers, stages)
    plan = Plan(_session(), _native.VERSION, key._path, model_id, count, hardware)
    if _crew is None or _crew.plan != plan:
        _dismiss()
        _crew = Crew(plan)
    return _crew


def _dismiss() -> None:
    global _crew
    crew, _crew = _crew, None
    if crew is not None and ray.is_initialized() and crew.plan.session == _session():
        for actor in crew.actors:
            ray.kill(actor)


def _session() -> str:
    """It changes if the process leaves Ray and joins again, which ends its actors."""
    context = ray.get_runtime_context()
    return f"{context.get_node_id()} {context.get_job_id()}"
