"""How many rows each step leaves, asked of the database in one query."""

from collections import defaultdict
from collections.abc import Sequence
from time import monotonic

from medschool.clinic.ehr.records import Database, Limits, QueryError
from medschool.clinic.ehr.steps.plan import Planned, Tally
from medschool.errors import RefusedError

_FIRST_SHARE = 0.7
"""Of the time, for all counts at once. If that fails, the rest is for one scan at a time."""


def counts_of(steps: Sequence[Planned], database: Database, seconds: float) -> list[int | None]:
    tallies = dict.fromkeys(step.count for step in steps if isinstance(step.count, Tally))
    found = _counted(_scans(list(tallies)), database, seconds)
    counts: dict[int, int | None] = {}
    for step in steps:
        before = counts.get(step.follows.number) if step.follows else None
        if isinstance(step.count, slice):
            counts[step.number] = None if before is None else len(range(before)[step.count])
        elif isinstance(step.count, Tally):
            counts[step.number] = found.get(step.count)
        else:
            counts[step.number] = (step.count and 1) or None
    return list(counts.values())


def _scans(tallies: Sequence[Tally]) -> list[list[Tally]]:
    """The filters of one SELECT share a pass over its rows. A whole table needs none."""
    scans = defaultdict(list)
    for tally in tallies:
        scans[tally.withs, tally.source, tally.conditions[: tally.stored]].append(tally)
    return list(scans.values())


def _counted(scans: list[list[Tally]], database: Database, seconds: float) -> dict[Tally, int]:
    end = monotonic() + seconds
    found: dict[Tally, int] = {}

    def run(batch: list[list[Tally]], limit: float) -> bool:
        sources = [f"({_query(scan)}) AS scan{number}" for number, scan in enumerate(batch)]
        try:
            rows = database.run(f"SELECT * FROM {', '.join(sources)}", Limits(1, limit)).rows
        except (QueryError, RefusedError):
            return False
        found.update(zip((tally for scan in batch for tally in scan), rows[0], strict=True))
        return True

    if scans and seconds > 0 and not run(scans, seconds * _FIRST_SHARE) and len(scans) > 1:
        for scan in scans:
            if (left := end - monotonic()) > 0:
                run([scan], left)
    return found


def _query(scan: Sequence[Tally]) -> str:
    shared = min((tally.conditions for tally in scan), key=len)
    if any(tally.conditions[: len(shared)] != shared for tally in scan):
        shared = ()
    counts = []
    for number, tally in enumerate(scan):
        rest = _all(tally.conditions[len(shared) :])
        counts.append(f"count({f'CASE WHEN {rest} THEN 1 END' if rest else '*'}) AS n{number}")
    query = f"SELECT {', '.join(counts)} FROM {scan[0].source}"
    query += f" WHERE {_all(shared)}" * bool(shared)
    for depth, clause in enumerate(reversed(scan[0].withs)):
        query = (
            f"{clause} SELECT * FROM ({query}) AS inner{depth}" if depth else f"{clause} {query}"
        )
    return query


def _all(conditions: Sequence[str]) -> str:
    return " AND ".join(f"({condition})" for condition in conditions)
