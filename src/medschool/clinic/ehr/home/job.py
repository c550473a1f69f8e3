"""`medschool.ehr.memory` and `medschool.ehr.log`. Only an import opens the database."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from medschool.clinic.ehr.ehrsql import read_folder, write_folder
from medschool.clinic.ehr.engines import identity_of
from medschool.clinic.ehr.home.cases import Confirmed
from medschool.clinic.ehr.home.log import Entry
from medschool.clinic.ehr.home.opening import open_home, open_logged
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.report.numbers import counted
from medschool.runs.options import validated
from medschool.runs.progress import Reporter

_NUMBERS = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


class _Options(BaseModel):
    last: int | None = Field(default=None, ge=1, lt=2**63)


@dataclass(frozen=True)
class MemoryResult:
    home: Path
    cases: list[Confirmed]
    """The oldest first."""
    forgotten: Sequence[Confirmed] = ()
    imported: Sequence[Confirmed] = ()
    exported: Path | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "home": str(self.home),
            "cases": [case._asdict() for case in self.cases],
            "forgotten": [case._asdict() for case in self.forgotten],
            "imported": [case.id for case in self.imported],
            "exported": self.exported and str(self.exported),
        }


@dataclass(frozen=True)
class LogResult:
    home: Path
    entries: list[Entry]
    """The oldest first."""

    def to_dict(self) -> dict[str, Any]:
        return {"home": str(self.home), "entries": [entry._asdict() for entry in self.entries]}


def memory(
    database: Source,
    *,
    forget: int | str | Sequence[int | str] | None = None,
    import_: Source | None = None,
    export: Source | None = None,
    home: Source | None = None,
    progress: bool = True,
) -> MemoryResult:
    """The questions that were confirmed for `database`, after at most one of these.

    `forget` has their numbers, each as 3 or as "3-40". `import_` is a folder in EHRSQL's layout
    whose questions are added, and `export` one to write them to. Raises `InputError` for bad input.
    """
    if sum(bool(task) for task in (forget is not None and forget != [], import_, export)) > 1:
        raise InputError("Give only one of --forget, --import and --export at a time.")
    if import_ is not None:
        return _imported(database, import_, home, Reporter(progress))
    with open_home(identity_of(database), home, create=False) as kept:
        cases = kept.cases.all()
        if export is not None:
            if not cases:
                raise InputError("There is no confirmed question to export.")
            folder = write_folder(export, [one.case for one in cases])
            return MemoryResult(kept.folder, cases, exported=folder)
        numbers = _numbers([] if forget is None else forget, [one.id for one in cases])
        forgotten = kept.cases.forget(numbers) if numbers else []
        return MemoryResult(kept.folder, kept.cases.all(), forgotten)


def _imported(
    database: Source, source: Source, home: Source | None, reporter: Reporter
) -> MemoryResult:
    from medschool.clinic.ehr.opening import suited

    folder = read_folder(source)
    with open_logged(database, home) as (record, kept):
        cases = suited(folder, record, reporter)
        added = kept.cases.add_new(cases)
        if left := len(cases) - len(added):
            reporter.say(f"Note: left out as confirmed already: {counted(left, 'question')}.")
        if folder.now:
            reporter.say(
                f"Note: in EHRSQL's task “now” is {folder.now:%Y-%m-%dT%H:%M}. To keep to that, "
                "give it as --now whenever you ask."
            )
        return MemoryResult(kept.folder, kept.cases.all(), imported=added)


def _numbers(given: object, existing: Sequence[int]) -> list[int]:
    """A range may have gaps. A single number must exist."""
    numbers: list[int] = []
    for text in map(str, given if isinstance(given, list | tuple | range) else [given]):
        found = _NUMBERS.fullmatch(text.strip())
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise InputError("--forget: give a question's number, as 3, or a range, as 3-40.")
        first, last = int(found[1]), int(found[2] or found[1])
        numbers += [id for id in existing if first <= id <= last] or [first]
    return numbers


def log(
    database: Source, *, last: int | None = None, queries: bool = True, home: Source | None = None
) -> LogResult:
    """The audit log of `database`, or its `last` entries.

    Without `queries`, it has only what people did, and not each query that this took.
    """
    options = validated(_Options, locals())
    with open_home(identity_of(database), home, create=False) as kept:
        return LogResult(kept.folder, kept.log.entries(options.last, queries=queries))
