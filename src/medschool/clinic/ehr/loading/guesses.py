"""Types that a file's first rows suggest, so that it is read only once.

Every cell is tested against its column's guess as it is read. A row with a cell that doesn't fit
keeps its text, and those cells join the evidence: a guess saves time, and never decides.
"""

from dataclasses import replace
from datetime import datetime

from medschool.clinic.ehr.loading import names, shapes
from medschool.clinic.ehr.loading.shapes import S, Shape
from medschool.clinic.ehr.loading.staged import Column, Guess
from medschool.clinic.ehr.loading.work import Conventions

_FRACTIONS = S.INTEGER | S.WHOLE | S.POINT | S.POINT_OR_GROUP | S.EXPONENT | S.SCIENTIFIC


def guess(column: Column, x: str, conventions: Conventions, delimiter: str) -> Guess | None:
    """`x` names the cell, and the same after a `v` its value."""
    sample = column.shapes & ~S.MISSING
    if not sample or S.SHORT_YEAR in sample or column.is_dressed or names.is_code(column.name):
        return None
    if sample in shapes.TIMES:
        found = _iso_time(sample, x, conventions.zone) or _other_time(column, x, conventions.dates)
    elif sample == S.BOOLEAN:
        found = _cast(x, "BOOLEAN", f"{x} IN ('true', 'false') OR lower({x}) IN ('true', 'false')")
    else:
        mark = conventions.decimal
        sure = mark == "point" or delimiter == "," or sample & shapes.POINTED
        found = _number(column, sample, x, points=mark != "comma" and bool(sure))
    if found and S.MISSING in column.shapes:
        marked = shapes.is_marker(x)
        value = f"CASE WHEN NOT {marked} THEN {found.value} END"
        return replace(found, value=value, fits=f"{found.fits} OR {marked}", exact=False)
    return found


def _cast(x: str, type_: str, fits: str, *, exact: bool = False) -> Guess:
    return Guess(type_, f"try_cast({x} AS {type_})", fits, exact)


def _number(column: Column, sample: Shape, x: str, *, points: bool) -> Guess | None:
    """`points`: 1.234 is surely a fraction."""
    # A cast alone takes 007, 1.5, 1E5, 1_0 and 0x1F for integers.
    if sample == S.INTEGER:
        return _cast(x, "BIGINT", f"v{x}::VARCHAR = {x} AND strlen({x}) < 16", exact=True)
    if names.is_key(column.name) or column.declared == "integer":
        whole = _cast(x, "BIGINT", f"v{x}::VARCHAR || '.0' = {x} AND strlen({x}) < 18")
        return whole if sample == S.WHOLE else None
    usual = f"v{x} BETWEEN 1 AND 1e14 AND {x} >= '1' AND NOT contains({x}, '_')"
    fits = f"{usual} OR " + shapes.matches(x, rf"-?{shapes.DIGITS}(\.\d+)?")
    return _cast(x, "DOUBLE", fits) if points and sample in _FRACTIONS else None


def _iso_time(sample: Shape, x: str, zone: str) -> Guess | None:
    day = "____-__-__"
    if sample == S.DATE:
        return _cast(x, "DATE", f"v{x} IS NOT NULL AND {x} LIKE '{day}'")
    if sample == S.TIMESTAMP:
        written = f"{x} LIKE '{day}___:__:__' OR {shapes.matches(x, shapes.TIMESTAMP)}"
        return _cast(x, "TIMESTAMP", f"v{x} IS NOT NULL AND ({written})")
    if sample == S.ZONED:
        written = (
            f"{x} LIKE '{day}T__:__:__Z' OR {shapes.matches(x, shapes.TIMESTAMP + shapes.ZONE)}"
        )
        value = shapes.in_zone(f"try_cast({x} AS TIMESTAMPTZ)", zone)
        return Guess("TIMESTAMP", value, f"v{x} IS NOT NULL AND ({written})")
    return None


def _other_time(column: Column, x: str, order: str | None) -> Guess | None:
    """One format for all the examples. Day and month are never put in order by a guess."""
    days = ["%Y%m%d", "%d%b%Y", "%d-%b-%Y", "%d %b %Y"]
    if S.DAY_FIRST in column.shapes or order == "day-first":
        days += (mark.join(["%d", "%m", "%Y"]) for mark in "/.-")
    elif S.MONTH_FIRST in column.shapes or order == "month-first":
        days += (mark.join(["%m", "%d", "%Y"]) for mark in "/.-")
    examples = [cell for cell in column.examples if cell not in shapes.GAPS]
    for day in days:
        for clock in shapes.CLOCKS:
            try:
                for cell in examples:
                    datetime.strptime(cell, day + clock)
            except ValueError:
                continue
            type_ = "TIMESTAMP" if clock else "DATE"
            # The parser also takes "epoch", a year of two digits, and 202411.
            fits = f"v{x} BETWEEN '1800-01-01' AND '2999-12-31' AND {x} < ':' AND strlen({x}) > 7"
            return Guess(type_, f"try_strptime({x}, '{day}{clock}')::{type_}", fits)
    return None
