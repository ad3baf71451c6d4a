"""What can go wrong. Only `Rejected` says anything about a proof."""


class Error(Exception):
    """The base of Sworn's exceptions."""


class Rejected(Error):
    """The proof is false, malformed, for another model, or not what was asked for."""


class MissingLinkError(Error):
    """A proof continues one that was not given, so it is neither accepted nor rejected."""

    def __init__(self, message: str, proof_id: str | None = None) -> None:
        super().__init__(message)
        self.proof_id = proof_id


class RequestError(Error, ValueError):
    """A prompt or an option is refused."""


class FileError(Error, OSError):
    """A file cannot be read or written, or is not a usable key or commitment."""


class ModelError(Error):
    """A checkpoint cannot be had or is not supported, or its tokenizer or template fails."""


class DeviceError(Error):
    """A GPU, the memory or a cluster is missing or too small."""


class ProverError(Error):
    """A value left its range, or the device failed."""


class ServerError(Error):
    """A server gave no answer, or no proof, in time. `status` and `code` are its own, if any."""

    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
