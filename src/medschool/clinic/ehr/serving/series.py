"""Whether an answer's rows are a series that a chart shows truly. In doubt, they are not."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.serving.measured import IN_UNITS, is_of_one_thing
from medschool.clinic.ehr.showing import cell_text, is_number

MOST_BARS = 30
MOST_POINTS = 10_000
MOST_CHARTS = 3
_LARGEST = 1e15
_TIME = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2})([ T][0-9:.]{5,15}(?:Z|\+00:00)?)?)?)?")
_NO_QUANTITY = re.compile(
    r"id\b|code|_(?:no|nr|num|key)\b|\b(?:mrn|ssn|npi|zip|ndc|gsn)\b|number\b|year|seq|rank|version",
    re.IGNORECASE,
)
_YEAR = re.compile(r"year|%Y", re.IGNORECASE)
_UNIT = re.compile(r"(?:\b|_)units?(?:\b|_)|uom", re.IGNORECASE)
# Their rows may be of different kinds, or the total of others.
_STACKED = (exp.SetOperation, exp.Rollup, exp.Cube, exp.GroupingSets)
_PLACES = (exp.Rank, exp.DenseRank, exp.RowNumber, exp.Ntile)

Grain = Literal["year", "month", "day", "moment"]


class Series(NamedTuple):
    label: str
    measure: str
    names: Sequence[str]
    values: Sequence[float | None]
    times: Sequence[datetime] = ()
    """Empty for categories."""
    grain: Grain = "moment"
    summary: bool = False
    """Each value sums up rows, and is not one measurement."""


class _Output(NamedTuple):
    name: str
    cells: list[Any]
    formula: exp.Expr

    @property
    def is_summary(self) -> bool:
        found = self.formula.find_all(exp.AggFunc)
        return any(not isinstance(summary.parent, exp.Window) for summary in found)

    @property
    def is_count(self) -> bool:
        found = list(self.formula.find_all(exp.AggFunc))
        return bool(found) and all(isinstance(summary, exp.Count) for summary in found)

    @property
    def is_quantity(self) -> bool:
        values = [cell for cell in self.cells if cell is not None]
        if len(values) < 2 or not all(is_number(v) and abs(v) < _LARGEST for v in values):
            return False
        return not self.formula.find(*_PLACES) and (self.is_count or not self.reads(_NO_QUANTITY))

    def reads(self, names: re.Pattern[str]) -> bool:
        return any(names.search(column.name) for column in self.formula.find_all(exp.Column))


def series_of(answer: Answer, database: Database) -> list[Series]:
    """One for each column of quantities, if one other column tells the rows apart."""
    if answer.cut or answer.query is None or not 2 <= len(answer.rows) <= MOST_POINTS:
        return []
    try:
        tree = sqlglot.parse_one(answer.query, database.dialect)
    except (SqlglotError, RecursionError):
        return []
    if tree.find(*_STACKED):
        return []
    shown = _outputs(answer, tree)
    # A column that says the same on every row, such as a unit or a patient, tells none apart.
    outputs = [o for o in shown if o.is_summary or _distinct(o.cells) > 1]
    measures = [o for o in outputs if o.is_quantity and o.is_summary]
    measures = measures or [o for o in outputs if o.is_quantity and not _times(o)]
    labels = [o for o in outputs if not any(o is measure for measure in measures)]
    if len(labels) != 1 or len(measures) > MOST_CHARTS:
        return []
    (label,) = labels
    if _distinct(label.cells) < len(label.cells):  # several series are mixed
        return []
    names = [cell_text(cell) for cell in label.cells]
    # Doses of two drugs, or results of two tests, are in different units.
    same = [o.formula for o in shown if _is_constant(o)]
    has_units = _has_units(tree, database)
    measures = [
        m
        for m in measures
        if m.is_count
        or not (has_units or m.reads(IN_UNITS))
        or is_of_one_thing(m.formula, tree, same, database.schema)
    ]
    units = [o.cells[0] for o in shown if o.reads(_UNIT) and _distinct(o.cells) == 1]
    if len(units) == len(measures) == 1 and units[0] and not measures[0].is_count:
        measures = [measures[0]._replace(name=f"{measures[0].name} ({units[0]})")]
    if timed := _times(label):
        enough = [m for m in measures if m.is_summary or len(names) > 2]
        return [Series(label.name, m.name, names, m.cells, *timed, m.is_summary) for m in enough]
    summaries = [m for m in measures if m.is_summary and len(names) <= MOST_BARS]
    return [Series(label.name, m.name, names, m.cells) for m in summaries]


def _outputs(answer: Answer, tree: exp.Expr) -> list[_Output]:
    selected = tree.selects if isinstance(tree, exp.Query) else []
    if len(selected) != len(answer.columns) or any(one.is_star for one in selected):
        selected = [exp.column(name) for name in answer.columns]
    inner = {alias.alias.lower(): alias.this for alias in tree.find_all(exp.Alias)}
    formulas = (one.unalias() for one in selected)
    return [
        _Output(
            name,
            [row[place] for row in answer.rows],
            inner.get(formula.name.lower(), formula)
            if isinstance(formula, exp.Column)
            else formula,
        )
        for place, (name, formula) in enumerate(zip(answer.columns, formulas, strict=True))
    ]


def _is_constant(output: _Output) -> bool:
    return not output.is_summary and _distinct(output.cells) == 1 and output.cells[0] is not None


def _distinct(cells: Sequence[Any]) -> int:
    return len(set(map(cell_text, cells)))


def _has_units(tree: exp.Expr, database: Database) -> bool:
    tables = filter(None, (database.schema.table(t.name) for t in tree.find_all(exp.Table)))
    return any(_UNIT.search(column.name) for table in tables for column in table.columns)


def _times(output: _Output) -> tuple[list[datetime], Grain] | None:
    found = [match for cell in output.cells if (match := _TIME.fullmatch(str(cell)))]
    if len(found) < len(output.cells) or len({match.lastindex for match in found}) > 1:
        return None
    # Four digits alone may as well be a code or a quantity.
    written = f"{output.name} {output.formula}"
    yearly = _YEAR.search(written) and not output.is_summary
    if found[0].lastindex == 1 and not yearly:
        return None
    try:
        texts = (f"{m[1]}-{m[2] or '01'}-{m[3] or '01'}{m[4] or ''}" for m in found)
        times = [datetime.fromisoformat(text).replace(tzinfo=None) for text in texts]
    except ValueError:
        return None
    if any(time.time() != datetime.min.time() for time in times):
        return times, "moment"
    # The first of a month stands for all of it only if the query says so.
    firsts = all(time.day == 1 for time in times)
    if found[0].lastindex == 2 or (firsts and "month" in written.lower()):
        return times, "month"
    return times, "year" if yearly and firsts and all(t.month == 1 for t in times) else "day"
