"""The model `sworn` of lm-evaluation-harness. It needs the extra `sworn[eval]`.

With `key=`, each request is answered and proved, and `certificate=` is written. With `commitment=`,
each result is read from that certificate. Both make the same lists of ids as the harness's `hf`.
"""

from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any

from lm_eval import utils
from lm_eval.api.instance import Instance
from lm_eval.api.model import TemplateLM
from lm_eval.models.utils import normalize_gen_kwargs, postprocess_generated_text

from . import _native, _request
from ._errors import Error, Rejected, RequestError
from ._key import Key
from ._request import FilePath, Options
from ._verify import Answer, Commitment

_DEFAULT_NEW_TOKENS = 256
_MOST_STOP_STRINGS = 16


class SwornLM(TemplateLM):  # type: ignore[misc]
    def __init__(
        self,
        certificate: FilePath | None = None,
        key: FilePath | None = None,
        commitment: FilePath | None = None,
        model_id: str | None = None,
        add_bos_token: bool = True,
        prefix_token_id: int | None = None,
        max_length: int | None = None,
        seed: int = 1234,
        threads: int | None = None,
        max_memory: int | None = None,
        device: str | None = None,
        batch_size: object = None,
        max_batch_size: object = None,
    ) -> None:
        """The batch sizes, which the harness gives every model, have no effect."""
        super().__init__()
        if certificate is None or (key is None) == (commitment is None):
            raise RequestError(
                "--model_args needs certificate=FILE, and either key=FILE to write it or "
                "commitment=FILE to check it"
            )
        self._path, self._seed, self._adds_special = certificate, seed, add_bos_token
        self._key = None
        if key is not None:
            # The harness's default is `cuda:0`, even where there is none.
            self._key = Key.load(
                key,
                device="cpu" if device == "cpu" else "auto",
                threads=threads,
                max_memory=max_memory,
            )
        self._commitment = self._key.commitment if self._key else Commitment.load(commitment or "")
        self._native = self._commitment._native
        if model_id is not None and str(model_id).lower() != self._commitment.model_id:
            raise Rejected(f"the commitment is model {self._commitment.model_id}, not {model_id}")
        self._certificate: _native.Certificate | None = None
        # The owner may have none yet, or one that is to be replaced.
        with suppress(Error) if self._key else nullcontext():
            self._certificate = _native.Certificate.verify(self._native, certificate, None)
        self._lists: list[list[str] | FilePath] = []
        self._prefix_token_id = prefix_token_id
        self._context = min(max_length or self._commitment.context, self._commitment.context)
        # The harness does not count a scored text's last token, and a commitment's context does.
        self._scored_len = min(self._context + 1, self._commitment.context)

    @property
    def eot_token_id(self) -> int:
        if not (end_tokens := self._native.end_tokens()):
            raise RequestError("this model has no end token; add prefix_token_id=N to --model_args")
        return end_tokens[0]

    @property
    def prefix_token_id(self) -> int:
        """What a text with no context follows."""
        if self._prefix_token_id is not None:
            return self._prefix_token_id
        added = self._native.encode("", True)
        return added[0] if added else self.eot_token_id

    @property
    def tokenizer_name(self) -> str:
        return self._commitment.model_id

    def get_model_info(self) -> dict[str, str]:
        return {"sworn_model_id": self._commitment.model_id}

    def apply_chat_template(
        self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True
    ) -> str:
        if not add_generation_prompt:
            raise RequestError("a chat that ends within the assistant's message cannot be proved")
        return self._native.render(_request.encode(chat_history, {}))

    def tok_encode(
        self, string: str, add_special_tokens: bool | None = None, **_: object
    ) -> list[int]:
        own = self._native.encode(string, False)
        if add_special_tokens is None:
            # A chat template has written the first token already.
            is_there = own[:1] == self._native.encode("", True)[:1]
            add_special_tokens = self._adds_special and not is_there
        return self._native.encode(string, True) if add_special_tokens else own

    def _loglikelihood_tokens(
        self, requests: list[tuple[object, list[int], list[int]]], **_: object
    ) -> list[tuple[float, bool]]:
        # As in the harness's own models, a context that is too long loses its start.
        asked = [
            _request.encode(context[-max(1, self._scored_len - len(given)) :], {"score": given})
            for _, context, given in requests
        ]
        return [(sum(a.token_log_probabilities), bool(a.is_greedy)) for a in self._answers(asked)]

    def loglikelihood_rolling(
        self, requests: list[Instance], disable_tqdm: bool = False
    ) -> list[float]:
        windows = [self._windows(request.args[0]) for request in requests]
        scores = iter(self._loglikelihood_tokens([own for text in windows for own in text]))
        return [sum(next(scores)[0] for _ in text) for text in windows]

    def _windows(self, text: str) -> list[tuple[object, list[int], list[int]]]:
        rolling = utils.get_rolling_token_windows(
            self.tok_encode(text), self.prefix_token_id, self._scored_len - 1, context_len=1
        )
        windows = map(utils.make_disjoint_window, rolling)
        return [(None, context, given) for context, given in windows]

    def generate_until(self, requests: list[Instance], disable_tqdm: bool = False) -> list[str]:
        asked, stops, draws = [], [], Counter[str]()
        for context, given in (request.args for request in requests):
            options, until = self._options(given)
            if options["temperature"]:
                # A task that repeats a request wants another draw each time.
                options["seed"] = self._seed + draws[context]
                draws[context] += 1
            room = self._context - (options["max_new_tokens"] or 0)
            if room < 1:
                raise RequestError(f"max_gen_toks must be under the context of {self._context}")
            asked.append(_request.encode(self.tok_encode(context)[-room:], options))
            stops.append(until)
        answers = zip(self._answers(asked), stops, strict=True)
        return [self._text(answer.completion_ids, until) for answer, until in answers]

    def _options(self, given: Mapping[str, Any]) -> tuple[Options, list[str]]:
        own = dict(normalize_gen_kwargs(dict(given), _DEFAULT_NEW_TOKENS))
        until = [stop for stop in own.pop("until") if stop]
        temperature = own.pop("temperature", 1.0)
        options = Options(
            max_new_tokens=own.pop("max_gen_toks"),
            stop=until[:_MOST_STOP_STRINGS],
            temperature=temperature if own.pop("do_sample") else 0,
            top_k=own.pop("top_k", None) or None,
            top_p=own.pop("top_p", None),
        )
        if own:
            raise RequestError(f"these generation_kwargs cannot be proved: {', '.join(own)}")
        return options, until

    def _text(self, ids: list[int], until: list[str]) -> str:
        # A stop string never matches a special token's name in a proof, but does in the harness.
        ends = (at for at, own in enumerate(ids) if self._native.decode([own], True) in until)
        text = self._native.decode(ids[: next(ends, len(ids))], False)
        return str(postprocess_generated_text(text, until, None))

    def _has_answers(self, asked: list[str]) -> bool:
        with suppress(Error):
            return bool(self._certificate and self._certificate.find(asked))
        return False

    def _answers(self, asked: list[str]) -> list[Answer]:
        if self._key and asked:
            self._lists.append(list(dict.fromkeys(asked)))
            # To write a finished certificate's first lists again would drop its later ones.
            if not self._has_answers(asked):
                self._certificate = self._key._native.certify(self._lists, self._path, False)
        found = self._certificate.find(asked) if self._certificate else []
        return [Answer(**fields) for fields in found]
