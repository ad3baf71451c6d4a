"""Zero-knowledge proofs that a text is exactly what a committed language model wrote.

key = sworn.commit("HuggingFaceTB/SmolLM2-135M-Instruct", "smol")
proof = key.prove("The capital of France is", max_new_tokens=32)
print(sworn.verify(key.commitment, proof).completion)
"""

from . import _native, ray
from ._certificate import verify_certificate
from ._client import Client
from ._errors import (
    DeviceError,
    Error,
    FileError,
    MissingLinkError,
    ModelError,
    ProverError,
    Rejected,
    RequestError,
    ServerError,
)
from ._key import Key, commit
from ._replies import Reply
from ._verify import Answer, Commitment, Proof, verify

__version__: str = _native.VERSION
__all__ = [
    "Answer",
    "Client",
    "Commitment",
    "DeviceError",
    "Error",
    "FileError",
    "Key",
    "MissingLinkError",
    "ModelError",
    "Proof",
    "ProverError",
    "Rejected",
    "Reply",
    "RequestError",
    "ServerError",
    "commit",
    "ray",
    "verify",
    "verify_certificate",
]

# Tracebacks and pickles then use the public names.
for _name in set(__all__) - {"ray"}:
    globals()[_name].__module__ = __name__
