"""What people asked or changed, and how it ended. Rows are kept in memory, and nowhere else."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Literal

from medschool.clinic.ehr.answers import Answer
from medschool.errors import MedschoolError
from medschool.store.database import StoreError
from medschool.store.people import Person
from medschool.web import Problem, failure

MOST_IN_HAND = 8
"""For one link."""
MOST_KEPT = 200
"""For one link."""
MOST_BYTES = 500_000_000
_BYTES_A_CELL = 60

Work = Callable[[], Coroutine[Any, Any, Answer]]


@dataclass
class Turn:
    owner: int
    kind: Literal["ask", "step", "sql"]
    question: str
    typed: str = ""
    """The correction or the query, which is shown again if it fails."""
    step: int | None = None
    before: str | None = None
    """The id of the turn that it changes."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    answer: Answer | None = None
    trouble: str | None = None
    size: int = 0


class Turns:
    """For the server's event loop. Work outlives its request, which a proxy may end."""

    def __init__(self) -> None:
        self._turns: dict[str, Turn] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def of(self, person: Person) -> list[Turn]:
        """The oldest first."""
        return [turn for turn in self._turns.values() if turn.owner == person.id]

    def find(self, person: Person, id: str | None) -> Turn | None:
        turn = self._turns.get(id or "")
        return turn if turn and turn.owner == person.id else None

    def get(self, person: Person, id: str) -> Turn:
        if turn := self.find(person, id):
            return turn
        advice = "An answer is kept for a while, for the person who asked. Ask the question again."
        raise Problem(404, "That answer is not here", advice)

    def start(self, person: Person, turn: Turn, work: Work) -> None:
        if sum(map(self.in_hand, self.of(person))) >= MOST_IN_HAND:
            advice = f"You have {MOST_IN_HAND} questions in hand. Wait for one, or stop it."
            raise Problem(429, "Too many at once", advice)
        self._turns[turn.id] = turn
        self._tasks[turn.id] = task = asyncio.create_task(self._carry_out(person, turn, work))
        task.add_done_callback(lambda _: self._tasks.pop(turn.id))

    def in_hand(self, turn: Turn) -> bool:
        return turn.answer is None and turn.trouble is None

    async def wait(self, turn: Turn, seconds: float) -> None:
        if task := self._tasks.get(turn.id):
            await asyncio.wait([task], timeout=seconds)

    def stop(self, turn: Turn) -> None:
        if self.in_hand(turn):
            turn.trouble = "You stopped it."
            self._tasks[turn.id].cancel()

    async def close(self) -> None:
        """So that each is logged as stopped, while the log is still open."""
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _carry_out(self, person: Person, turn: Turn, work: Work) -> None:
        try:
            answer = await work()
            turn.size = await asyncio.to_thread(_size, answer)
            turn.answer = answer
        except Exception as error:
            # The others may quote the question or the record: they are for the asker, not a log.
            if isinstance(error, StoreError) or not isinstance(error, MedschoolError):
                problem = failure(error)
                turn.trouble = f"{problem.title}. {problem.advice}"
            else:
                turn.trouble = str(error)
        self._trim(person, turn)

    def _trim(self, person: Person, newest: Turn) -> None:
        for turn in self.of(person)[:-MOST_KEPT]:
            if not self.in_hand(turn):
                del self._turns[turn.id]
        excess = sum(turn.size for turn in self._turns.values()) - MOST_BYTES
        # The largest go first, so that one person's huge results don't end the others' small ones.
        for turn in sorted(self._turns.values(), key=lambda turn: -turn.size):
            if excess > 0 and turn is not newest and not self.in_hand(turn):
                excess -= self._turns.pop(turn.id).size


def _size(answer: Answer) -> int:
    return sum(_BYTES_A_CELL + len(str(cell)) for row in answer.rows for cell in row)
