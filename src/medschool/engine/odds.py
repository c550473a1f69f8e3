"""How likely a token was in its place, and which tokens were likeliest there."""

from typing import NamedTuple

from torch import Tensor

MOST_ALTERNATIVES = 20

Top = tuple[tuple[int, float], ...]
"""Tokens with their log-probabilities, the best first."""


class Odds(NamedTuple):
    logprob: float
    top: Top = ()


def likeliest(logprobs: Tensor) -> list[Top]:
    """For each row of `(rows, vocabulary)`."""
    values, tokens = logprobs.topk(min(MOST_ALTERNATIVES, logprobs.shape[1]))
    rows = zip(tokens.tolist(), values.tolist(), strict=True)
    return [tuple(zip(*row, strict=True)) for row in rows]


class Recalled:
    """The odds that were found after stored tokens, so that a prompt is echoed only once."""

    def __init__(self) -> None:
        self._by_slot: dict[int, tuple[int, Odds]] = {}

    def note(self, slot: int, token: int, odds: Odds) -> None:
        self._by_slot[slot] = token, odds

    def get(self, slot: int, token: int) -> Odds | None:
        if slot not in self._by_slot:
            return None
        noted, odds = self._by_slot[slot]
        if noted == token:
            return odds
        return next((Odds(value, odds.top) for other, value in odds.top if other == token), None)

    def forget(self, slots: list[int]) -> None:
        for slot in slots if self._by_slot else ():
            self._by_slot.pop(slot, None)
