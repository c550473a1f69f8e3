"""One page of a rater's own items."""

from math import ceil
from sqlite3 import Connection
from typing import NamedTuple

from medschool.school.study.desk import Progress

PER_PAGE = 50
STATES = Progress._fields
_EXCERPT = 160


class Entry(NamedTuple):
    position: int
    number: int
    state: str
    question: str
    """How it begins."""


class Listing(NamedTuple):
    entries: list[Entry]
    page: int
    pages: int


def listing(connection: Connection, rater: int, state: str | None, page: int) -> Listing:
    """Pages count from 1, and one past the end gives the last."""
    queue = connection.execute(
        "SELECT position, state, question FROM assignments "
        "WHERE rater = ? AND +state != 'withdrawn' ORDER BY position",
        (rater,),
    )
    wanted = [(number, row) for number, row in enumerate(queue, 1) if state in (None, row[1])]
    pages = max(ceil(len(wanted) / PER_PAGE), 1)
    page = min(page, pages)
    entries = [
        Entry(position, number, its_state, _excerpt(connection, question))
        for number, (position, its_state, question) in wanted[(page - 1) * PER_PAGE :][:PER_PAGE]
    ]
    return Listing(entries, page, pages)


def _excerpt(connection: Connection, question: int) -> str:
    query = "SELECT json_extract(turns, '$[#-1][1]') FROM questions WHERE id = ?"
    text = " ".join((connection.execute(query, (question,)).fetchone()[0] or "").split())
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"
