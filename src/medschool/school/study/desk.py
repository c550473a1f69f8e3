"""One rater's work. It is addressed by a position in their own queue, which tells nothing of an
item and can't name anyone else's."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import NamedTuple

from medschool.data.question import Message
from medschool.errors import InputError, RefusedError
from medschool.school.study.records import Design, Response
from medschool.school.study.rubric import Axis
from medschool.school.study.storage import read_cases, read_ratings

MAX_NOTE = 5_000
MAX_WRITTEN = 30_000
_LONGEST_VISIT = 24 * 3600
_POSITIONS = 1 << 62  # SQLite holds no larger number
_OWN = "FROM assignments WHERE rater = ?"


class NotAssignedError(RefusedError):
    """The rater has no such item, or it was given to someone else."""


class StaleError(RefusedError):
    """Something else was saved for the item after this page was loaded."""


class UnfinishedError(InputError):
    def __init__(self, message: str, fields: tuple[str, ...]) -> None:
        super().__init__(message)
        self.fields = fields
        """Ids of axes, or "comment", "written" or "skipped"."""


class Progress(NamedTuple):
    rated: int
    skipped: int
    open: int

    @property
    def total(self) -> int:
        return sum(self)


@dataclass(frozen=True)
class Task:
    """All that a rater's page may know of an item. Nothing in it names a source."""

    position: int
    number: int
    """Its place among the rater's items, from 1."""
    turns: tuple[Message, ...]
    context: str
    answers: list[tuple[Message, ...]]
    """From left to right."""
    axes: tuple[Axis, ...]
    revision: int
    """0 until something is saved. `save` must be given it back."""
    saved: Response | None
    """Its `first` and `second` are the sides as shown."""
    earlier: int | None
    later: int | None
    """The positions of its neighbours."""


def progress(connection: Connection, rater: int) -> Progress:
    counts = dict(connection.execute(f"SELECT state, count(*) {_OWN} GROUP BY state", (rater,)))
    return Progress(*(counts.get(state, 0) for state in Progress._fields))


def next_open(connection: Connection, rater: int, after: int = 0) -> int | None:
    """The first item still to do that follows `after`, or else the first of all."""
    query = f"SELECT min(position) {_OWN} AND state = 'open' AND position > ?"
    found: int | None = connection.execute(query, (rater, after)).fetchone()[0]
    return next_open(connection, rater) if found is None and after else found


def task(connection: Connection, design: Design, rater: int, position: int) -> Task:
    question, slot, swapped, revision = _assignment(connection, rater, position)
    (case,) = read_cases(connection, question)
    saved = saved_as(connection, rater, position, revision)
    live = f"SELECT position {_OWN} AND +state != 'withdrawn' AND position"
    number, earlier, later = connection.execute(
        f"SELECT (SELECT count(*) {_OWN} AND state IN {Progress._fields} AND position <= ?), "
        f"({live} < ? ORDER BY position DESC), ({live} > ? ORDER BY position)",
        (rater, position) * 3,
    ).fetchone()
    return Task(
        position=position,
        number=number,
        turns=case.turns,
        context=case.context,
        answers=design.shown(case, slot, swapped),
        axes=design.axes(case),
        revision=revision,
        saved=saved and replace(saved, choices=design.turned(saved.choices, swapped)),
        earlier=earlier,
        later=later,
    )


def save(
    connection: Connection,
    design: Design,
    rater: int,
    position: int,
    revision: int,
    response: Response,
    seconds: float | None = None,
) -> None:
    """Store what was entered on a page that showed `revision`, with the sides as shown.

    Sending what is already stored changes nothing, so a request may be repeated.
    """
    question, _, swapped, latest = _assignment(connection, rater, position)
    (case,) = read_cases(connection, question)
    response = _checked(response, design.axes(case), writing=design.rubric.kind == "write")
    response = replace(response, choices=design.turned(response.choices, swapped))
    if response == saved_as(connection, rater, position, latest):
        return
    if revision != latest:
        raise StaleError("This item was saved from another page after you opened this one.")
    if seconds is not None and not 0 <= seconds <= _LONGEST_VISIT:
        seconds = None
    texts = json.dumps(response.choices), response.comment, response.written, response.skipped
    now = datetime.now(UTC).isoformat(timespec="seconds")
    connection.execute(
        "INSERT INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (rater, position, latest + 1, *texts, seconds, now),
    )
    connection.execute(
        "UPDATE assignments SET state = ?, revision = ? WHERE rater = ? AND position = ?",
        ("skipped" if response.skipped else "rated", latest + 1, rater, position),
    )


def _assignment(connection: Connection, rater: int, position: int) -> tuple[int, int, bool, int]:
    query = f"SELECT question, slot, swapped, revision, state {_OWN} AND position = ?"
    row = 0 < position < _POSITIONS and connection.execute(query, (rater, position)).fetchone()
    if not row:
        raise NotAssignedError("You have no such item.")
    if row[4] == "withdrawn":
        raise NotAssignedError("The organiser has given this item to someone else.")
    return row[0], row[1], bool(row[2]), row[3]


def saved_as(connection: Connection, rater: int, position: int, revision: int) -> Response | None:
    which = "r.rater = ? AND r.position = ? AND r.revision = ?"
    exists = revision and 0 < position < _POSITIONS
    found = read_ratings(connection, which, rater, position, revision) if exists else ()
    return next((rating.response for rating in found), None)


def _checked(response: Response, axes: tuple[Axis, ...], *, writing: bool) -> Response:
    texts = {}
    for name, limit in (("comment", MAX_NOTE), ("written", MAX_WRITTEN), ("skipped", MAX_NOTE)):
        texts[name] = getattr(response, name).replace("\r\n", "\n").strip()
        if len(texts[name]) > limit:
            raise UnfinishedError(f"Shorten the text to {limit:,} characters.", (name,))
    if texts["skipped"]:
        return Response({}, **texts)
    if writing and not texts["written"]:
        raise UnfinishedError("Write an answer, or skip this question.", ("written",))
    chosen = response.choices
    if missing := [a.id for a in axes if all(o.id != chosen.get(a.id) for o in a.options)]:
        count = "One question has" if len(missing) == 1 else f"{len(missing)} questions have"
        raise UnfinishedError(f"{count} no answer yet.", tuple(missing))
    return Response({axis.id: chosen[axis.id] for axis in axes}, **texts)
