"""Checks a prompt and its options, and writes them as the JSON that the native half reads."""

import json
import numbers
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

from ._errors import RequestError

FilePath: TypeAlias = str | os.PathLike[str]
Messages: TypeAlias = Iterable[Mapping[str, Any]]
Prompt: TypeAlias = str | Iterable[int] | Messages


class Options(TypedDict, total=False):
    """As on the command line."""

    chat: bool
    system: str | None
    max_new_tokens: int | None
    ignore_eos: bool
    temperature: float | None
    seed: int | None
    top_k: int | None
    top_p: float | None
    stop: str | Iterable[str] | None
    nonce: str | None
    json_schema: Mapping[str, Any] | None
    chat_template_kwargs: Mapping[str, Any] | None
    hide_prompt: bool
    salt: str | None
    score: str | Iterable[int] | None


def encode(prompt: Prompt | None, options: Options) -> str:
    return json.dumps(fields(prompt, options))


def fields(prompt: Prompt | None, options: Options) -> dict[str, Any]:
    known = Options.__annotations__
    for name in options.keys() - known.keys():
        raise RequestError(f"{name!r} cannot be proved; the options are {', '.join(known)}")
    system = options.get("system")
    if options.get("chat") or system is not None:
        if not isinstance(prompt, str):
            raise RequestError("chat and system are for a prompt that is one string")
        before = [] if system is None else [{"role": "system", "content": system}]
        prompt = [*before, {"role": "user", "content": prompt}]
    if bool(options.get("hide_prompt")) != (options.get("salt") is not None):
        raise RequestError("hide_prompt and salt go together; draw one with secrets.token_hex(16)")
    given = _prompt(prompt) | _score(options.get("score"))
    return given | {
        "salt": text("salt", options.get("salt")),
        "max_new_tokens": whole("max_new_tokens", options.get("max_new_tokens"), 1, 32),
        "ignore_eos": bool(options.get("ignore_eos")),
        "temperature": _temperature(options.get("temperature")),
        "seed": whole("seed", options.get("seed"), 0, 64),
        "top_k": whole("top_k", options.get("top_k"), 1, 32),
        "top_p": _top_p(options.get("top_p")),
        "stop": _stop_strings(options.get("stop")),
        "nonce": text("nonce", options.get("nonce")),
        "json_schema": _object("json_schema", options.get("json_schema")),
        "chat_template_kwargs": _object(
            "chat_template_kwargs", options.get("chat_template_kwargs")
        ),
    }


def whole(name: str, value: int | None, least: int, bits: int) -> int | None:
    """It takes NumPy's integers too."""
    if value is None:
        return None
    try:
        if not isinstance(value, bool) and least <= (number := operator.index(value)) < 2**bits:
            return number
    except TypeError:
        pass
    raise RequestError(f"{name} must be a whole number from {least} to {2**bits - 1}: {value!r}")


def token_ids(ids: Iterable[int]) -> list[int | None]:
    return [whole("a token id", item, 0, 32) for item in ids]


def text(name: str, value: str | None) -> str | None:
    if value is not None and not isinstance(value, str):
        raise RequestError(f"{name} must be a string, not {type(value).__name__}")
    try:
        (value or "").encode()
    except UnicodeEncodeError as error:
        raise RequestError(f"{name} has a lone surrogate at index {error.start}") from None
    return value


def _temperature(value: float | None) -> float | None:
    if value is None:
        return None
    if isinstance(value, numbers.Real) and (value == 0 or 0.001 <= value <= 100):
        return float(value)
    raise RequestError(f"temperature must be from 0.001 to 100, or 0 for greedy: {value!r}")


def _top_p(value: float | None) -> float | None:
    if value is None:
        return None
    if isinstance(value, numbers.Real) and 0.000001 <= value <= 1:
        return float(value)
    raise RequestError(f"top_p must be from 0.000001 to 1: {value!r}")


def _stop_strings(value: str | Iterable[str] | None) -> list[str | None]:
    if value is None:
        return []
    stops = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(stop, str) for stop in stops):
        raise RequestError(f"stop must be a string or a list of strings: {value!r}")
    return [text("a stop string", stop) for stop in stops]


def _prompt(prompt: Prompt | None) -> dict[str, Any]:
    if prompt is None or isinstance(prompt, str):
        return {"text": text("the prompt", prompt)}
    if isinstance(prompt, bytes | bytearray | Mapping) or not isinstance(prompt, Iterable):
        kind = type(prompt).__name__
        raise RequestError(f"a prompt is a string, or a list of token ids or messages, not {kind}")
    items: list[Any] = list(prompt)
    if not items or not all(isinstance(item, Mapping) for item in items):
        return {"ids": token_ids(items)}
    return {"messages": json.loads(_json("the messages", items))}


def _score(score: str | Iterable[int] | None) -> dict[str, Any]:
    if score is None or isinstance(score, str):
        return {"score": text("score", score)}
    if isinstance(score, bytes | bytearray) or not isinstance(score, Iterable):
        raise RequestError(f"score is a string or a list of token ids, not {type(score).__name__}")
    return {"score_ids": token_ids(score)}


def _object(name: str, value: Mapping[str, Any] | None) -> str | None:
    if value is not None and not isinstance(value, Mapping):
        raise RequestError(f"{name} must be a dictionary, not {type(value).__name__}")
    return None if value is None else _json(f"the entries of {name}", value)


def _json(name: str, value: object) -> str:
    try:
        written = json.dumps(value, default=dict, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise RequestError(f"{name} are not JSON: {error}") from None
    text(f"the JSON of {name}", written)
    return written
