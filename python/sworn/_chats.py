"""The last verified turns of a client's chats, so that a next turn is proved after them."""

import contextlib
import dataclasses
from collections import deque
from typing import Any

from ._verify import _VERIFIED, Answer

_TURNS = 64


@dataclasses.dataclass(frozen=True, eq=False)
class Turn:
    id: str
    messages: list[dict[str, Any]]
    text: object
    """The reply without its reasoning."""
    answer: Answer

    def leads_to(self, messages: list[dict[str, Any]]) -> bool:
        own, later = messages[: len(self.messages)], messages[len(self.messages) :]
        replies = [self.text, self.answer.reply]
        return own == self.messages and bool(later) and later[0].get("content") in replies


class Chats:
    """Its methods take None for a prompt that is no chat. Any thread may call them."""

    def __init__(self, *, is_on: bool) -> None:
        self._turns: deque[Turn] = deque(maxlen=_TURNS if is_on else 0)

    def continued_by(self, messages: list[dict[str, Any]] | None) -> Turn | None:
        """Of the longest turns that these messages go on from, the newest."""
        earlier = [turn for turn in self._turns.copy() if messages and turn.leads_to(messages)]
        return max(earlier, key=lambda turn: len(turn.messages), default=None)

    def remember(
        self, messages: list[dict[str, Any]] | None, name: str, text: object, answer: Answer
    ) -> None:
        if messages:
            # It stands for its proof, and so need not keep those many bytes alive.
            light = dataclasses.replace(answer, proof=None)
            vars(light)[_VERIFIED] = vars(answer)[_VERIFIED]
            self._turns.appendleft(Turn(name, messages, text, light))

    def forget(self, turn: Turn | None) -> None:
        with contextlib.suppress(ValueError):
            if turn:
                self._turns.remove(turn)
