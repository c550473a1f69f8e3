"""How long to keep trying a server."""

import math
import random
import time
from asyncio import sleep
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

from medschool.errors import ItemError

Result = TypeVar("Result")

ATTEMPTS = 6
SLOW_ATTEMPTS = 2
LONGEST_WAIT = 120.0
_FIRST_WAIT = 0.25
# Under a rate limit, losing the race to the run's other requests is not a failure.
_LOST_RACES = 10

# Failed calls in a row. After a few, each call gets one attempt: that is quick, and the questions
# that a server can answer aren't lost to those that it can't. After many, it is left alone.
_FAILURES_TO_STOP_RETRYING = 4
_FAILURES_TO_STOP_SENDING = 64
_SLOW_FAILURE_COUNTS_AS = 16
_REST = 30.0


class Setback(Exception):
    """A failure that may pass. `slow` is one that took the whole timeout."""

    def __init__(self, advice: str, wait: float | None = None, *, slow: bool = False) -> None:
        super().__init__(advice)
        self.wait = wait
        self.slow = slow


class RateLimited(Setback):
    """HTTP 429."""


class Retrier:
    def __init__(self) -> None:
        self._failures = self._successes = 0
        self._last_advice = ""
        self._resting_until = 0.0

    async def run(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        if self._failures >= _FAILURES_TO_STOP_SENDING and time.monotonic() < self._resting_until:
            raise ItemError(f"Not sent, as the requests before it failed. {self._last_advice}")
        attempts, lost_races, successes = 0, 0, self._successes
        while True:
            try:
                result = await attempt()
            except Setback as setback:
                others_won = isinstance(setback, RateLimited) and successes < self._successes
                successes = self._successes
                if others_won and attempts and lost_races < _LOST_RACES:
                    lost_races += 1
                else:
                    attempts += 1
                backoff = _FIRST_WAIT * 2 ** (attempts - 1) * random.uniform(0.75, 1)
                wait = max(backoff, setback.wait or 0)
                if (
                    attempts >= (SLOW_ATTEMPTS if setback.slow else ATTEMPTS)
                    or wait > LONGEST_WAIT
                    or self._failures >= _FAILURES_TO_STOP_RETRYING
                ):
                    self._failures += _SLOW_FAILURE_COUNTS_AS if setback.slow else 1
                    self._last_advice = str(setback)
                    self._resting_until = time.monotonic() + _REST
                    raise ItemError(self._last_advice) from None
                await sleep(wait)
            else:
                self._failures = 0
                self._successes += 1
                return result


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """Seconds, from `retry-after-ms` or either form of `Retry-After`."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(wait := float(headers[name]) * unit):
                return wait
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
