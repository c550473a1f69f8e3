"""The questions to be asked, the right result of each, and all that decides the score."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.ehrsql import Folder, read_answers
from medschool.clinic.ehr.learning.results import find_learned
from medschool.clinic.ehr.records import Database, QueryError
from medschool.clinic.ehr.scoring.marking import Compared, compared, result_of
from medschool.clinic.ehr.scoring.options import EvalOptions
from medschool.data.tables import read_text
from medschool.errors import InputError, RefusedError
from medschool.models.locate import locate
from medschool.runs.folder import hashed
from medschool.runs.options import choose_rows
from medschool.runs.progress import Reporter

# These change where or how fast it runs, or are recorded by their content.
_NO_SETTINGS = {"out", "home", "memory", "concurrency", "timeout", "memory_folder", "predictions"}


@dataclass(frozen=True)
class Item:
    index: int
    id: str
    case: Case
    gold: Compared | None
    """None if it is unanswerable, or if its query failed."""
    failure: str = ""


def chosen(folder: Folder, options: EvalOptions) -> Sequence[int]:
    if not folder.ids:
        raise InputError(f"{folder.path} has no questions.")
    return choose_rows(len(folder.ids), options.limit, options.sample, options.seed)


def items_of(
    folder: Folder, database: Database, options: EvalOptions, reporter: Reporter
) -> list[Item]:
    items, indexes = [], chosen(folder, options)
    with reporter.counting("Gold queries", 0, len(indexes)) as advance:
        for index in indexes:
            case, gold, failure = folder.cases[index], None, ""
            try:
                gold = result_of(case.sql, database, options.limits) if case.sql else None
            except (QueryError, RefusedError) as error:
                failure = f"Its gold query failed. {error}"
            items.append(Item(index, folder.ids[index], case, gold, failure))
            advance()
    return items


def unlike_published(folder: Folder, items: Sequence[Item]) -> list[str] | None:
    """The ids whose gold result here is not `answer.json`'s. None without that file."""
    if not (published := read_answers(folder)):
        return None
    known = (item for item in items if item.gold is not None and item.id in published)
    return [item.id for item in known if item.gold != compared(published[item.id])]


def settings_of(items: Sequence[Item], options: EvalOptions, **hashes: Any) -> dict[str, Any]:
    """A database is known by its gold results, as a server's has no file to hash."""
    settings = options.model_dump(mode="json", exclude=_NO_SETTINGS)
    return settings | {
        "without": sorted(options.without),
        "model": options.model and _model_identity(os.fspath(options.model)),
        "wording": _content(options.wording),
        "knowledge": _content(options.knowledge),
        "questions": hashed([(item.id, item.case.question, item.case.sql) for item in items]),
        "gold_results": hashed([item.gold for item in items]),
        **{name: hashed(value) for name, value in hashes.items()},
    }


def _content(path: Path | None) -> str | None:
    return hashed(read_text(path.expanduser())) if path else None


def _model_identity(model: str) -> str:
    if learned := find_learned(model):
        return learned.identity
    spec, sampling, _ = locate(model)
    return hashed([spec.identity, spec.system, sampling])
