"""`medschool.ehr.memory` and `medschool.ehr.log`: read a home, without opening its database."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from medschool.clinic.ehr.ehrsql import write_folder
from medschool.clinic.ehr.engines import identity_of
from medschool.clinic.ehr.home.cases import Confirmed
from medschool.clinic.ehr.home.log import Entry
from medschool.clinic.ehr.home.opening import open_home
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.options import validated

_Number = Annotated[int, Field(ge=1, lt=2**63)]


class _Options(BaseModel):
    forget: _Number | list[_Number] | None = None
    last: _Number | None = None


@dataclass(frozen=True)
class MemoryResult:
    home: Path
    cases: list[Confirmed]
    """The oldest first."""
    forgotten: list[Confirmed]
    exported: Path | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "home": str(self.home),
            "cases": [case._asdict() for case in self.cases],
            "forgotten": [case._asdict() for case in self.forgotten],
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
    forget: int | Sequence[int] | None = None,
    export: Source | None = None,
    home: Source | None = None,
) -> MemoryResult:
    """The questions that were confirmed for `database`, after forgetting those numbered `forget`.

    `export` is a folder to write them to, in EHRSQL's layout. Raises `InputError` for bad input.
    """
    numbers = validated(_Options, locals()).forget or []
    numbers = [numbers] if isinstance(numbers, int) else numbers
    with open_home(identity_of(database), home, create=False) as kept:
        left = [one for one in kept.cases.all() if one.id not in numbers]
        exported = None
        if export is not None:
            if not left:
                raise InputError("There is no confirmed question to export.")
            exported = write_folder(export, [one.case for one in left])
        forgotten = kept.cases.forget(numbers) if numbers else []
        return MemoryResult(kept.folder, left, forgotten, exported)


def log(
    database: Source, *, last: int | None = None, queries: bool = True, home: Source | None = None
) -> LogResult:
    """The audit log of `database`, or its `last` entries.

    Without `queries`, it has only what people did, and not each query that this took.
    """
    options = validated(_Options, locals())
    with open_home(identity_of(database), home, create=False) as kept:
        return LogResult(kept.folder, kept.log.entries(options.last, queries=queries))
