"""Follows a local model's reply as text: stop strings, a thinking budget, a grammar, streaming."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from medschool.engine.odds import Odds
from medschool.models.encoding import Decoder
from medschool.models.protocol import Sampling
from medschool.models.thinking import MARKS, Marks, Parted, part_thinking

if TYPE_CHECKING:
    from medschool.models.grammar import Matcher

_OPENERS = [marks.opener for marks in MARKS]
_TAGS = [tag for marks in MARKS for tag in marks if tag.strip()]
_ANY_MARK = re.compile("|".join(map(re.escape, _TAGS)))
_LONGEST_MARK = max(map(len, _TAGS))


@dataclass
class Weighed:
    token: int
    odds: Odds
    start: int | None = None
    """Where it begins in the reply's text. None if it added nothing to that."""


OnText = Callable[[str, list[Weighed]], None]


class ReplyGuide:
    def __init__(
        self,
        decoder: Decoder,
        sampling: Sampling,
        opened: Marks | None,
        matcher: "Matcher | None",
        on_text: OnText | None,
    ) -> None:
        self._decoder, self._sampling, self._opened = decoder, sampling, opened
        self._matcher, self._on_text = matcher, on_text
        self._tokens: list[int] = []
        self._context = self._decoded = 0
        self._written = ""
        self._parted = Parted("", "", opened)
        self._forced: deque[int] = deque()
        self._thought = self._searched = self._shown = 0
        self._constrained = matcher is not None and opened is None
        self.stopped_text: str | None = None
        """The text before a stop string, once one has come."""
        self.weighed: list[Weighed] = []
        self._sent = 0

    def allowed(self) -> NDArray[np.bool_] | None:
        if self._forced:
            return np.asarray(np.arange(self._decoder.vocabulary) == self._forced[0])
        return self._matcher.allowed() if self._matcher and self._constrained else None

    def weigh(self, token: int, odds: Odds) -> None:
        self.weighed.append(Weighed(token, odds))

    def goes_on_after(self, token: int) -> bool:
        if self._forced:
            self._forced.popleft()
        elif self._matcher and self._constrained:
            self._matcher.take(token)
        thinking_before, length = self._parted.unclosed, len(self._parted.text)
        self._read(token)
        if self.weighed:
            self._place(length)
        if marks := self._parted.unclosed:
            self._thought += 1
            if self._thought == self._sampling.thinking:
                self._forced += self._decoder.tokens_of(f"\n{marks.closer}{marks.space}")
            return True
        self._constrained |= thinking_before is not None
        return self._goes_on(self._parted.text)

    def _read(self, token: int) -> None:
        """A token's text depends on the one before it, and may be part of a character."""
        self._tokens.append(token)
        before = self._decoder.text(self._tokens[self._context : self._decoded])
        now = self._decoder.text(self._tokens[self._context :])
        if not now.endswith("\ufffd") or len(self._tokens) - self._decoded > 8:
            self._context, self._decoded = self._decoded, len(self._tokens)
            self._add(now[len(before) :])

    def _place(self, length_before: int) -> None:
        length, waiting = len(self._parted.text), self._decoded < len(self._tokens)
        if length > length_before or (waiting and not self._parted.unclosed):
            self.weighed[-1].start = length_before
        elif length < length_before:  # what seemed to be text was a mark, or thinking
            for item in self.weighed:
                if item.start is not None and item.start >= length:
                    item.start = None

    def _add(self, piece: str) -> None:
        """Parting all of a long reply anew for each token would take quadratic time."""
        self._written += piece
        tail, parted = self._written[-len(piece) - _LONGEST_MARK :], self._parted
        if _ANY_MARK.search(tail) or not (parted.text or parted.unclosed):
            self._parted = part_thinking(self._written, self._opened)
        elif not parted.unclosed:
            self._parted = parted._replace(text=parted.text + piece)

    def look_for_stop(self, text: str) -> None:
        """Call it on the whole reply too, whose end may have waited for the rest of a character."""
        stops = self._sampling.stop
        found = [text.find(stop, max(0, self._searched - len(stop) + 1)) for stop in stops]
        self._searched = len(text)
        if max(found, default=-1) >= 0 and len(self._tokens) >= self._sampling.min_tokens:
            self.stopped_text = text[: min(place for place in found if place >= 0)]

    def _goes_on(self, text: str) -> bool:
        self.look_for_stop(text)
        if self.stopped_text is not None:
            return False
        if self._on_text:
            sure = len(text) - _undecided(text, [*self._sampling.stop, *_OPENERS])
            if sure > self._shown:
                waiting = self.weighed[self._sent :]
                ready = list(takewhile(lambda item: (item.start or 0) < sure, waiting))
                self._on_text(text[self._shown : sure], ready)
                self._shown, self._sent = sure, self._sent + len(ready)
        return True


def _undecided(text: str, marks: Sequence[str]) -> int:
    """How many last characters may turn out to begin one of `marks`."""
    sizes = (n for mark in marks for n in range(1, len(mark)) if text.endswith(mark[:n]))
    return max(sizes, default=0)
