"""Files of saved drafts, or of rows with a source and a text."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from medschool.clinic.write.draft import ENGLISH, Draft
from medschool.clinic.write.review.decisions import as_shown
from medschool.clinic.write.review.storage import Origin, Step
from medschool.data.cells import as_text, tidy
from medschool.data.columns import plain_name
from medschool.data.grids import NoHeaderError
from medschool.data.named import header_with, named_cells
from medschool.data.rows import Row, RowError, broken_rows
from medschool.data.tables import read_table
from medschool.errors import InputError
from medschool.reasoning.checking.checker import refuse_unfit
from medschool.report.numbers import counted
from medschool.runs.folder import hashed

MAX_DRAFTS = 50_000
_WANTED = 'Give drafts that `medschool write` saved as JSON, or rows with "source" and "text".'
_CHANGED = (
    "this draft was changed after it was checked. Use the file as it was saved and edit the draft "
    'in the page, or keep only its "source" and "text".'
)


class Arrival(NamedTuple):
    origin: Origin
    source: str
    first: Step

    @property
    def key(self) -> str:
        """Two patients' rows may read alike, so the row's name counts too."""
        origin = self.origin
        return hashed([origin.kind, origin.name, origin.language, self.source, self.first.text])


def read_drafts(path: Path) -> tuple[list[Arrival], list[str]]:
    """With notes on what was left out."""
    try:
        table = read_table(path, partial(header_with, [{"source", "text"}]))
    except NoHeaderError as error:
        raise InputError(f"{error} {_WANTED}") from error
    if len(table.rows) > MAX_DRAFTS:
        raise InputError(f"{path} has more than {MAX_DRAFTS:,} rows. Split it.")
    rows, found, problems, failed = table.rows, [], [], 0
    for row in rows:
        try:
            if row.values.keys() >= {"error", "message"} and "source" not in row.values:
                failed += 1
            else:
                found.append(_arrival(row))
        except RowError as error:
            problems.append((row, str(error)))
    if problems:
        raise broken_rows(path, problems)
    if not found:
        raise InputError(f"{path} holds no draft. {_WANTED}")
    notes = [f"{path}: left out {counted(failed, 'row')} for which no draft was written."]
    return found, [*table.notes, *(notes if failed else ())]


def arrival_of(draft: Draft) -> Arrival:
    language, translated = draft.translation or (ENGLISH, "")
    origin = Origin(draft.kind, draft.id or "", language, None, draft.messages)
    text, notes = as_shown(draft.text), (*draft.notes, *filter(None, [draft.message]))
    check = draft.check if text == draft.text else None
    return Arrival(origin, draft.source, Step("drafted", text, check, as_shown(translated), notes))


def _arrival(row: Row) -> Arrival:
    if row.problem:
        raise RowError(row.problem)
    if "unmarked" in row.values:
        found = arrival_of(_saved(row.values))
    else:
        if not {*map(plain_name, row.values)} >= {"source", "text"}:
            raise RowError(f'"source" or "text" is missing. {_WANTED}')
        cells = named_cells(row.values, ("source", "text", "id"))
        source, text, name = (tidy(cells.get(n, "")) for n in ("source", "text", "id"))
        found = Arrival(Origin("draft", name), source, Step("drafted", as_shown(text)))
    try:
        refuse_unfit(as_text(found.source, '"source"'), found.first.text)
    except InputError as error:
        raise RowError(str(error)) from error
    return found


_DRAFT = TypeAdapter(Draft)


def _saved(values: Mapping[str, Any]) -> Draft:
    """Its check is trusted only if it is still about this source and this text."""
    try:
        draft = _DRAFT.validate_json(_DRAFT.dump_json(Draft.from_json(values), warnings=False))
    except (KeyError, TypeError, ValueError) as error:
        raise RowError(f"this draft is damaged. {_WANTED}") from error
    claims = tuple(sorted(draft.check.claims, key=lambda claim: claim.start))
    cited = [*draft.check.omitted, *(span for claim in claims for span in claim.evidence)]
    spans = [(draft.text, claim) for claim in claims] + [(draft.source, span) for span in cited]
    if (
        draft.marked != values.get("text")
        or any(not 0 <= s.start <= s.end or whole[s.start : s.end] != s.text for whole, s in spans)
        or any(earlier.end > later.start for earlier, later in pairwise(claims))
    ):
        raise RowError(_CHANGED)
    return replace(draft, check=replace(draft.check, claims=claims))
