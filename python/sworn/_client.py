"""Asks `sworn serve`, and believes only the proof."""

import json
import re
import secrets
import time
from collections.abc import Iterable

from . import _native, _request
from ._errors import Rejected, RequestError, ServerError
from ._http import Server
from ._request import FilePath, Messages, Options, Prompt
from ._verify import Answer, Commitment, Proof, as_commitment, verify

_ANSWER_BYTES = 16 << 20
_LONGEST_TIMEOUT = 1e6
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
# A proof outlasts a restart of the server, which a reverse proxy reports with one of these.
_NOT_YET = (202, 502, 503, 504)
_SENT = ["temperature", "seed", "top_k", "top_p", "stop", "nonce"]


class Client:
    """Each call returns an answer that the committed model wrote for that very call, or raises."""

    def __init__(
        self,
        url: str,
        commitment: Commitment | bytes | FilePath,
        *,
        api_key: str | None = None,
        timeout: float = 600,
        max_proof_bytes: int = 256 << 20,
    ) -> None:
        """`commitment` must not come from this server. `timeout` is the seconds for a call."""
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise RequestError(f"timeout must be over 0 and at most a million seconds: {timeout!r}")
        _request.whole("max_proof_bytes", max_proof_bytes, 1, 64)
        self._server = Server(url, api_key)
        self._commitment = as_commitment(commitment)
        self._timeout = timeout
        self._max_proof_bytes = max_proof_bytes

    def chat(
        self,
        messages: Messages,
        *,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        stop: str | Iterable[str] | None = None,
    ) -> Answer:
        """The verified reply to OpenAI's messages. It is greedy unless there is a temperature."""
        options = Options(
            max_new_tokens=max_new_tokens,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            stop=stop,
        )
        return self._ask(messages, options, seed, is_chat=True)

    def complete(
        self,
        prompt: str | Iterable[int],
        *,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        stop: str | Iterable[str] | None = None,
    ) -> Answer:
        """The verified continuation of a text or of token ids."""
        options = Options(
            max_new_tokens=max_new_tokens,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            stop=stop,
        )
        return self._ask(prompt, options, seed, is_chat=False)

    def _ask(self, prompt: Prompt, options: Options, seed: int | None, is_chat: bool) -> Answer:
        deadline = time.monotonic() + self._timeout
        # The server is left no choice. Some proxies would round a seed of over 53 bits.
        options["seed"] = secrets.randbits(53) if seed is None and options["temperature"] else seed
        options["nonce"] = secrets.token_hex(16)
        fields = _request.fields(prompt, options)
        if is_chat != ("messages" in fields):
            raise RequestError("chat takes a list of messages, and complete a string or token ids")
        job = _native.Job.check(self._commitment._native, json.dumps(fields))
        options["max_new_tokens"] = job.max_new_tokens()

        # The caller's prompt and stop strings may have been iterators, or may change meanwhile.
        prompt = next(fields[kind] for kind in ["messages", "ids", "text"] if kind in fields)
        options["stop"] = fields["stop"]
        request = {name: fields[name] for name in _SENT}
        request |= {"messages" if is_chat else "prompt": prompt, "max_tokens": job.max_new_tokens()}
        name, text = self._fetch_answer(json.dumps(request).encode(), is_chat, deadline)
        answer = verify(self._commitment, self._fetch_proof(name, deadline), prompt, **options)
        if text != (answer.reply or ""):
            raise Rejected("the text that the server sent is not the text that it proved")
        return answer

    def _fetch_answer(self, request: bytes, is_chat: bool, deadline: float) -> tuple[str, object]:
        """The response's id and its text."""
        path = "/chat/completions" if is_chat else "/completions"
        response = self._server.send(path, request, deadline, _ANSWER_BYTES)
        if response.status != 200:
            raise response.failure()
        try:
            body = json.loads(response.body)
            (choice,) = body["choices"]
            text = choice["message"]["content"] if is_chat else choice["text"]
            # It becomes part of a URL.
            if re.fullmatch("[A-Za-z0-9_-]{1,128}", body["id"]):
                return body["id"], text
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        raise ServerError("the server's response is not one completion with an id", 200)

    def _fetch_proof(self, name: str, deadline: float) -> Proof:
        pause = _FIRST_PAUSE
        while True:
            try:
                reply = self._server.send(f"/proofs/{name}", None, deadline, self._max_proof_bytes)
            except ServerError as error:
                if error.code != "connection":
                    raise
            else:
                if reply.status == 200:
                    return Proof(reply.body)
                if reply.status not in _NOT_YET:
                    raise reply.failure()
            time.sleep(max(0, min(pause, deadline - time.monotonic())))
            pause = min(2 * pause, _LONGEST_PAUSE)
