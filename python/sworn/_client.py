"""Asks `sworn serve`, and believes only the proof."""

import json
import secrets
import time
from collections.abc import Callable, Iterable
from typing import Any

from . import _native, _request
from ._chats import Chats, Turn
from ._errors import MissingLinkError, RequestError, ServerError
from ._http import Response, Server
from ._replies import Reply, Stream, read_whole
from ._request import FilePath, Messages, Options, Prompt
from ._verify import (
    _VERIFIED,
    Answer,
    Commitment,
    Link,
    Proof,
    as_commitment,
    bytes_or_path,
    verify,
)

_ANSWER_BYTES = 16 << 20
_LONGEST_TIMEOUT = 1e6
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
# A proof outlasts a restart of the server, which a reverse proxy reports with one of these.
_NOT_YET = (202, 429, 502, 503, 504)
# With a `Retry-After`, these say that the request was not taken.
_BUSY = (429, 503)
# Proxies end a silent request after half a minute or more.
_WAIT_SECONDS = 20
_SENT = ["temperature", "seed", "top_k", "top_p", "stop", "nonce"]


class Client:
    """Each `Answer` that it returns is what the committed model wrote for that very call."""

    def __init__(
        self,
        url: str,
        commitment: Commitment | bytes | FilePath,
        *,
        api_key: str | None = None,
        timeout: float = 600,
        max_proof_bytes: int = 256 << 20,
        continue_chats: bool = True,
        after: Link | None = None,
        hide_prompt: bool = False,
    ) -> None:
        """`commitment` must not come from this server. `timeout` is the seconds for a call.

        `after` is the published prefix of a server that has a hidden system prompt. With
        `hide_prompt`, each proof hides its prompt under a fresh salt, which is `Answer.salt`.
        """
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise RequestError(f"timeout must be over 0 and at most a million seconds: {timeout!r}")
        _request.whole("max_proof_bytes", max_proof_bytes, 1, 64)
        self._server = Server(url, api_key)
        self._commitment = as_commitment(commitment)
        self._timeout = timeout
        self._max_proof_bytes = max_proof_bytes
        self._chats = Chats(is_on=continue_chats)
        self._hides_prompts = hide_prompt
        self._prefix = None if after is None else _verified_prefix(self._commitment, after)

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
        hide_prompt: bool | None = None,
        on_text: Callable[[str], object] | None = None,
    ) -> Answer:
        """The verified reply to OpenAI's messages. It is greedy unless there is a temperature.

        `on_text` gets the text as it is streamed, which is before it is verified.
        """
        options = self._options(max_new_tokens, temperature, top_k, top_p, seed, stop, hide_prompt)
        return self._ask(messages, options, on_text, share=1, is_chat=True).check()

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
        hide_prompt: bool | None = None,
        on_text: Callable[[str], object] | None = None,
    ) -> Answer:
        """The verified continuation of a text or of token ids."""
        options = self._options(max_new_tokens, temperature, top_k, top_p, seed, stop, hide_prompt)
        return self._ask(prompt, options, on_text, share=1, is_chat=False).check()

    def ask(
        self,
        prompt: Prompt,
        *,
        check: float,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        stop: str | Iterable[str] | None = None,
        hide_prompt: bool | None = None,
        on_text: Callable[[str], object] | None = None,
    ) -> Reply:
        """The reply to messages, a text or token ids. It is verified with the probability `check`.

        The lot is drawn after the reply has arrived, so the server cannot know it.
        """
        if not 0 <= check <= 1:
            raise RequestError(f"check is a share of the answers, from 0 to 1: {check!r}")
        options = self._options(max_new_tokens, temperature, top_k, top_p, seed, stop, hide_prompt)
        return self._ask(prompt, options, on_text, share=check)

    def _options(
        self,
        max_new_tokens: int | None,
        temperature: float | None,
        top_k: int | None,
        top_p: float | None,
        seed: int | None,
        stop: str | Iterable[str] | None,
        hide_prompt: bool | None,
    ) -> Options:
        """With a seed, a nonce and a salt that are drawn here, so the server is left no choice."""
        is_hidden = self._hides_prompts if hide_prompt is None else hide_prompt
        return Options(
            max_new_tokens=max_new_tokens,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            # Some proxies would round a seed of over 53 bits.
            seed=secrets.randbits(53) if seed is None and temperature else seed,
            stop=stop,
            nonce=secrets.token_hex(16),
            hide_prompt=is_hidden,
            salt=secrets.token_hex(32) if is_hidden else None,
        )

    def _ask(
        self,
        prompt: Prompt,
        options: Options,
        on_text: Callable[[str], object] | None,
        share: float,
        is_chat: bool | None = None,
    ) -> Reply:
        deadline = time.monotonic() + self._timeout
        fields = _request.fields(prompt, options)
        # The caller's prompt and stop strings may have been iterators, or may change meanwhile.
        asked = next(fields[kind] for kind in ["messages", "ids", "text"] if kind in fields)
        messages, options["stop"] = fields.get("messages"), fields["stop"]
        if is_chat not in (None, bool(messages)):
            raise RequestError("chat takes a list of messages, and complete a string or token ids")
        prefix = getattr(self._prefix, _VERIFIED, None)
        job = _native.Job.check(self._commitment._native, json.dumps(fields), prefix)
        options["max_new_tokens"] = job.max_new_tokens()

        request = {name: fields[name] for name in _SENT} | {"max_tokens": job.max_new_tokens()}
        request |= {"messages" if messages else "prompt": asked}
        request |= {"stream": True} if on_text else {}
        request |= {"hide_prompt": True, "salt": options["salt"]} if options["salt"] else {}
        stream = Stream(bool(messages), on_text) if on_text else None
        # A hidden prompt continues no turn, and no turn continues it.
        chat = None if options["salt"] else messages
        earlier = self._chats.continued_by(chat)
        response = self._post(request, earlier, stream, deadline)
        name, text = stream.end() if stream else read_whole(response.body, bool(messages))

        def check(deadline: float) -> Answer:
            proof = self._fetch_proof(name, deadline)
            after = [link for link in [self._prefix, earlier.answer if earlier else None] if link]
            # Only the verifier knows which part of a reply is its text.
            bodies: dict[str, Any] = {"request": request, "response": response.body}
            try:
                answer = verify(self._commitment, proof, asked, after=after, **bodies, **options)
            except MissingLinkError:
                self._chats.forget(earlier)
                raise
            self._chats.remember(chat, name, text, answer)
            return answer

        answer = check(deadline) if secrets.SystemRandom().random() < share else None
        if not isinstance(text, str):
            raise ServerError("the server's response has no text", 200)
        return Reply(name, text, answer, lambda: check(time.monotonic() + self._timeout))

    def _post(
        self, request: dict[str, Any], earlier: Turn | None, stream: Stream | None, deadline: float
    ) -> Response:
        path = "/chat/completions" if "messages" in request else "/completions"
        body, on_piece = json.dumps(request).encode(), stream.feed if stream else None
        while True:
            headers = {"Sworn-After": earlier.id} if earlier else {}
            response = self._server.send(path, body, deadline, _ANSWER_BYTES, headers, on_piece)
            if response.status == 200:
                return response
            failure, pause = response.failure(), response.retry_after
            if earlier and failure.code == "answer_not_found":
                earlier = None
            elif response.status in _BUSY and pause is not None:
                if time.monotonic() + pause >= deadline:
                    raise failure
                time.sleep(max(pause, _FIRST_PAUSE))
            else:
                raise failure

    def _fetch_proof(self, name: str, deadline: float) -> Proof:
        path, pause = f"/proofs/{name}?wait={_WAIT_SECONDS}", _FIRST_PAUSE
        while True:
            asked_pause = 0
            try:
                reply = self._server.send(path, None, deadline, self._max_proof_bytes)
            except ServerError as error:
                if error.code != "connection":
                    raise
            else:
                if reply.status == 200:
                    return Proof(reply.body)
                if reply.status not in _NOT_YET:
                    raise reply.failure()
                asked_pause = reply.retry_after or 0
            time.sleep(max(0, min(max(pause, asked_pause), deadline - time.monotonic())))
            pause = min(2 * pause, _LONGEST_PAUSE)


def _verified_prefix(commitment: Commitment, given: Link) -> Answer:
    prefix = verify(commitment, bytes_or_path(given))
    if prefix.prompt_tokens:
        raise RequestError("after must be a prefix, and this is the proof of an answer")
    return prefix
