"""The conversations in hand, each in memory only, under a key that only its own tab knows."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from medschool.clinic.ask.conversation import Conversation
from medschool.clinic.serve.offers import Offer
from medschool.data.pictures import Picture
from medschool.web import Problem

MOST_CONVERSATIONS = 200
MOST_MESSAGES = 200
MOST_BYTES = 40_000_000
MOST_BYTES_IN_ALL = 500_000_000
IDLE_MINUTES: float = 60
_START_ANOTHER = "Choose New conversation to go on. What you typed stays in the box."


@dataclass
class Seat:
    key: str = field(repr=False)
    offer: Offer
    conversation: Conversation
    pictures: dict[str, Picture] = field(default_factory=dict)
    """Those that were attached, by digest."""
    messages: int = 0
    size: int = 0
    users: int = 0
    """The requests that are at work on it."""
    timer: asyncio.TimerHandle | None = None


class Seats:
    """For one event loop only. Everyone has the same link, so a cookie can't tell them apart."""

    def __init__(self) -> None:
        self._seats: dict[str, Seat] = {}

    def __len__(self) -> int:
        return len(self._seats)

    def open(self, offer: Offer) -> Seat:
        if len(self) >= MOST_CONVERSATIONS:  # to make room would end someone else's
            raise _crowded()
        key = secrets.token_hex(16)
        seat = self._seats[key] = Seat(key, offer, Conversation(offer.advisor))
        self._rest(seat)
        return seat

    def find(self, key: str) -> Seat:
        """Never a new one in its place, or a follow-up would be answered without its subject."""
        if key not in self._seats:
            why = f"The server forgets one after {IDLE_MINUTES:g} idle minutes."
            raise Problem(410, "This conversation has ended", f"{why} {_START_ANOTHER}")
        return self._seats[key]

    def end(self, key: str) -> None:
        if (seat := self._seats.pop(key, None)) and seat.timer:
            seat.timer.cancel()

    @contextmanager
    def using(self, seat: Seat) -> Iterator[None]:
        """It is not idle meanwhile."""
        if seat.timer:
            seat.timer.cancel()
        seat.users += 1
        try:
            yield
        finally:
            seat.users -= 1
            if not seat.users and seat.key in self._seats:
                self._rest(seat)

    def check_room(self, seat: Seat, size: int) -> None:
        if seat.messages >= MOST_MESSAGES or seat.size + size > MOST_BYTES:
            most = f"It may have {MOST_MESSAGES} messages and {MOST_BYTES // 10**6} MB."
            raise Problem(413, "This conversation is full", f"{most} {_START_ANOTHER}")
        if size + sum(other.size for other in self._seats.values()) > MOST_BYTES_IN_ALL:
            raise _crowded()

    def _rest(self, seat: Seat) -> None:
        seat.timer = asyncio.get_running_loop().call_later(60 * IDLE_MINUTES, self.end, seat.key)


def _crowded() -> Problem:
    advice = "Close any chat tabs that you no longer need, or try again later."
    return Problem(503, "The server has no room for more", advice)
