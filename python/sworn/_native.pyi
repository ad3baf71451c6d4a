from collections.abc import Callable, Mapping
from typing import Any, final

from ._key import Hardware
from ._request import FilePath

__all__ = [
    "VERSION",
    "Commitment",
    "Job",
    "Key",
    "Verified",
    "Worker",
    "commit",
    "main",
    "proof_id",
    "read_proof",
    "save_proof",
]

VERSION: str

@final
class Commitment:
    @staticmethod
    def parse(data: bytes) -> Commitment: ...
    @staticmethod
    def load(path: FilePath) -> Commitment: ...
    def model_id(self) -> str: ...
    def context(self) -> int: ...
    def stages(self) -> int: ...
    def verify(
        self, proof: bytes | FilePath, options: str, checks: Mapping[str, object]
    ) -> tuple[dict[str, Any], bool, Verified, bytes | None]: ...

@final
class Verified: ...

@final
class Key:
    @staticmethod
    def load(path: FilePath, hardware: Hardware) -> tuple[Key, Commitment]: ...
    def device(self) -> str: ...
    def check(self, request: str) -> None: ...
    def generate(self, request: str, on_text: Callable[[str], object] | None) -> dict[str, Any]: ...
    def prove(
        self, request: str, after: bytes | None, on_text: Callable[[str], object] | None
    ) -> bytes: ...

@final
class Job:
    @staticmethod
    def check(commitment: Commitment, request: str) -> Job: ...
    def max_new_tokens(self) -> int: ...
    def prove(
        self, workers: int, ask: Callable[[str, list[tuple[int, bytes]]], list[bytes]]
    ) -> bytes: ...

@final
class Worker:
    @staticmethod
    def load(path: FilePath, hardware: Hardware) -> Worker: ...
    def obey(self, order: bytes) -> bytes: ...

def commit(
    model: FilePath,
    name: FilePath,
    settings: Mapping[str, object],
    hardware: Hardware,
) -> None: ...
def proof_id(proof: bytes) -> str: ...
def read_proof(path: FilePath) -> bytes: ...
def save_proof(proof: bytes, path: FilePath, force: bool) -> None: ...
def main(arguments: list[str]) -> int: ...
