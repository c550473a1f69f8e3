"""Noticing, without a tokenizer, that a server read only part of a prompt."""

import asyncio
import math
from collections.abc import Awaitable, Callable

from medschool.errors import TooLongError
from medschool.models.server.prompts import Sent
from medschool.models.server.wire import Usage

Count = Callable[[Sent], Awaitable[int | None]]
"""Asks the server for a prompt's length. None if it refuses aloud, which shows that it would."""

_BYTES_PER_TOKEN = 4
_FLOOR_SHARE = 0.75
_SMALLEST_WINDOW = 500
# A proxy or a setting may cap prompts far below any model's window.
_SMALLEST_CAP = 64
# A cut prompt has the window's length or half of it, give or take a few tokens.
_ROUND_WITHIN = 8
# How far the tokens per byte of one run's prompts may fall below or rise above those measured.
_THINNER, _DENSER = 0.9, 1.25
_FILLER, _LEAST_FILLER = " and", 8


def fewest_likely_tokens(text: str) -> float:
    """Tokens rarely span a space, and short words take a token each."""
    return min(len(text.split()), len(text) / _BYTES_PER_TOKEN)


class Truncation:
    """A count far too low is a cut. One that may be is tested: a longer prompt must count more."""

    def __init__(self) -> None:
        self.expected = False
        """Whether this server is known to cut prompts."""
        self._room = 0  # the highest count seen, so the window is no smaller
        self._densities: list[float] = []  # lowest and highest tokens per byte in whole prompts
        self._cut_at: set[int] = set()
        self._first_with: dict[int, int] = {}  # for each count, a hash of the first prompt
        self._near_the_window = False
        self._testing = asyncio.Lock()

    async def check(self, sent: Sent, usage: Usage, count: Count) -> None:
        tokens, fewest = usage.prompt, fewest_likely_tokens(sent.text)
        if tokens + usage.cached < _FLOOR_SHARE * fewest - 1:
            raise self._cut(tokens)
        size = max(len(sent.text.encode(errors="replace")), 1)
        self._room = max(self._room, tokens)
        self._first_with.setdefault(tokens, hash(sent))
        # A test under way may yet prove a cut at this count.
        if not (self._testing.locked() or self._doubtful(sent, tokens, fewest, size)):
            return
        async with self._testing:  # one test usually clears the prompts that wait behind it
            if not self._doubtful(sent, tokens, fewest, size):
                return
            if not await self._responds(sent, tokens, count):
                raise self._cut(tokens)
            # In a short prompt, much of the count is the template's. Pictures add none to `size`.
            if size >= _SMALLEST_WINDOW or not self._densities:
                seen = [*self._densities, min(tokens / size, 1) if sent.pictures else tokens / size]
                self._densities = [min(seen), max(seen)]

    def _doubtful(self, sent: Sent, tokens: int, fewest: float, size: int) -> bool:
        # A turn that was dropped with its picture may have had little text to be missed by.
        if tokens in self._cut_at or (self.expected and any(sent.pictures[:-1])):
            return True
        is_round = abs(tokens - 2 ** round(math.log2(tokens))) <= _ROUND_WITHIN
        if self.expected and is_round and tokens >= _SMALLEST_WINDOW:
            return True
        if self._densities and max(tokens, size * self._densities[-1]) * _DENSER <= self._room:
            return False
        if self.expected or tokens < fewest - 1:
            return True
        if tokens < _SMALLEST_CAP:
            return False
        if self._first_with[tokens] != hash(sent):  # a cap gives different prompts one count
            return True
        if tokens < _SMALLEST_WINDOW:
            return is_round and tokens + _ROUND_WITHIN >= self._room
        thinnest = min([*self._densities, 1 / _BYTES_PER_TOKEN])
        return is_round or tokens < _THINNER * thinnest * size

    async def _responds(self, sent: Sent, tokens: int, count: Count) -> bool:
        # Much filler proves room for the longer prompts to come, but may itself overflow.
        plenty = [] if self._near_the_window else [max(tokens, 2 * _LEAST_FILLER)]
        for filler in [*plenty, _LEAST_FILLER]:
            longer = await count(sent.extended(_FILLER * filler))
            if longer is None:
                self._room = max(self._room, tokens + filler)
                return True
            self._room = max(self._room, longer)
            self._near_the_window |= longer < tokens + filler / 2
            if longer >= tokens + _LEAST_FILLER / 2:
                return True
        return False

    def _cut(self, tokens: int) -> TooLongError:
        self.expected = True
        self._cut_at.add(tokens)
        return TooLongError(
            f"The server silently cut the prompt: it read only {tokens:,} tokens. "
            "Give the server a longer context (in Ollama, num_ctx or OLLAMA_CONTEXT_LENGTH)."
        )
