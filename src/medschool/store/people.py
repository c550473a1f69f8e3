"""Who may open a job's pages. The file holds no link: `web` derives one from a person's `issue`."""

import unicodedata
from sqlite3 import Connection
from typing import NamedTuple

from medschool.errors import InputError

MAX_NAME = 100
_JOINERS = dict.fromkeys((0x200C, 0x200D))  # part of Persian and Indic spelling
TABLE = """CREATE TABLE people (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    issue INTEGER NOT NULL DEFAULT 1,
    revoked INTEGER NOT NULL DEFAULT 0
)"""


class Person(NamedTuple):
    id: int
    name: str
    role: str
    issue: int
    """Counts the links made for this person. Only the latest works."""
    revoked: bool


def name_key(name: str) -> str:
    """Equal for "Dr. Ng" and "dr ng"."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in plain if unicodedata.category(c)[0] in "LMN")


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not name_key(name) or len(name) > MAX_NAME or not name.translate(_JOINERS).isprintable():
        raise InputError(f"A name needs a letter or digit, and at most {MAX_NAME} characters.")
    return name


def add_person(connection: Connection, name: str, role: str) -> Person:
    name = checked_name(name)
    key = name_key(name)
    if any(name_key(other.name) == key for other in people(connection, role)):
        raise InputError(f"There is already a {role} named {name}. Give each a name of their own.")
    added = connection.execute("INSERT INTO people (name, role) VALUES (?, ?)", (name, role))
    return Person(added.lastrowid or 0, name, role, 1, False)


def person(connection: Connection, id: int) -> Person | None:
    return next(iter(_select(connection, "id = ?", id)), None)


def people(connection: Connection, role: str) -> list[Person]:
    return _select(connection, "role = ? ORDER BY id", role)


def revoke(connection: Connection, id: int) -> None:
    """End a person's link, and sign them out everywhere. Their work stays."""
    connection.execute("UPDATE people SET revoked = 1 WHERE id = ?", (id,))


def renew(connection: Connection, id: int) -> None:
    """Give a person a new link, which ends the old one."""
    connection.execute("UPDATE people SET revoked = 0, issue = issue + 1 WHERE id = ?", (id,))


def _select(connection: Connection, condition: str, value: object) -> list[Person]:
    query = f"SELECT id, name, role, issue, revoked FROM people WHERE {condition}"
    return [
        Person(id, name, role, issue, bool(revoked))
        for id, name, role, issue, revoked in connection.execute(query, (value,))
    ]
