"""A model's words for a table and its columns."""

import re
from collections.abc import Sequence
from pathlib import Path

from medschool.clinic.ehr.knowledge.speaker import Speaker
from medschool.clinic.ehr.knowledge.telling import Teller
from medschool.clinic.ehr.records import Column, Table
from medschool.errors import TooLongError
from medschool.reasoning.wording import Wording
from medschool.report.text import printable

WORDINGS = (
    Path(__file__).with_name("wording.toml"),
    Path(__file__).parents[1] / "agent" / "wording.toml",
)
"""One file of the user's serves both `describe` and the agent."""
_COLUMNS_AT_ONCE = 20
_LONGEST_ABOUT, _LONGEST_NAMES = 200, 1500
_LINE = re.compile(
    r"\W*(?:\d+[.)] \W*)?(?P<name>\w[^:]*?)[\"`*]*(?: \([^)]*\))?[\"`*]*:[\s*]*(?P<about>.+)"
)


async def described(
    table: Table, teller: Teller, speaker: Speaker, wording: Wording
) -> dict[Table | Column, str]:
    """Those that it wrote a usable line for."""

    async def ask(columns: Sequence[Column]) -> dict[Table | Column, str]:
        names = teller.names if len(teller.names) <= _LONGEST_NAMES else f"{table.sql}, and others"
        text = wording("describe.table", names=names, table=teller.table(table, columns))
        try:
            (reply,) = await speaker.replies(text)
        except TooLongError:
            if not (half := len(columns) // 2):
                raise
            return await ask(columns[half:]) | await ask(columns[:half])
        lines = reply.text.splitlines()
        return _read(lines if reply.finish == "stop" else lines[:-1], table, columns)

    shown, found = teller.knowledge.columns(table), dict[Table | Column, str]()
    for start in range(0, len(shown), _COLUMNS_AT_ONCE):
        found = await ask(shown[start : start + _COLUMNS_AT_ONCE]) | found
    return found


def _read(
    lines: Sequence[str], table: Table, columns: Sequence[Column]
) -> dict[Table | Column, str]:
    subjects: dict[str, Table | Column] = {"table": table, table.name.lower(): table}
    subjects |= {name.lower(): c for c in columns for name in (c.name, str(c))}
    found: dict[Table | Column, str] = {}
    for line in lines:
        match = _LINE.match(line[: 3 * _LONGEST_ABOUT])
        if match and (subject := subjects.get(match["name"].lower())):
            about = printable(" ".join(match["about"].split()))
            if len(about) <= _LONGEST_ABOUT and about.lower() != "description":
                found.setdefault(subject, about)
    return found
