"""A column's type, decided from its name and the shapes of all its cells."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from medschool.clinic.ehr.loading import names, shapes
from medschool.clinic.ehr.loading.shapes import COMMAED, NUMBERS, POINTED, TIMES, UNSURE, S, Shape
from medschool.clinic.ehr.loading.work import Conventions

Kind = Literal["text", "integer", "number", "time", "boolean"]
"""Of a type that a schema file declares."""


@dataclass(frozen=True)
class Reading:
    type: str
    convert: Callable[[str], str] | None = None
    """From the SQL of a trimmed cell to that of its value. None keeps the text as written."""
    note: str = ""


@dataclass(frozen=True)
class Evidence:
    """What is known from outside the column."""

    conventions: Conventions
    delimiter: str
    in_file: Shape
    """The shapes in the file's columns of numbers and times."""


class UnreadableError(Exception):
    def __init__(self, shapes: Shape, problem: str) -> None:
        super().__init__(problem)
        self.shapes = shapes
        """Those of the cells to point to."""


TEXT = Reading("VARCHAR")
INTEGER = Reading("BIGINT", lambda x: f"try_cast(split_part({x}, '.', 1) AS BIGINT)")
_BOOLEAN = Reading("BOOLEAN", lambda x: f"try_cast({x} AS BOOLEAN)")
_WITH_POINT = Reading("DOUBLE", lambda x: f"try_cast(replace({x}, ',', '') AS DOUBLE)")
_WITH_COMMA = Reading(
    "DOUBLE",
    lambda x: f"try_cast(replace(replace({x}, '.', ''), ',', '.') AS DOUBLE)",
    "read with decimal commas",
)
_AS_TEXT = "To keep the column as it is written, declare it as TEXT in a --schema file."
_FITTING = {
    "integer": S.INTEGER | S.WHOLE | S.ZERO_LED | S.LONG | S.COMPACT_DATE,
    "number": NUMBERS | S.ZERO_LED | S.COMPACT_DATE,
    "time": TIMES,
    "boolean": S.BOOLEAN | S.INTEGER | S.WORD,
}


def decide(name: str, found: Shape, evidence: Evidence, declared: Kind | None = None) -> Reading:
    filled = found & ~S.MISSING
    if declared == "text":
        return TEXT
    reading = (
        _as_declared(name, filled, evidence, declared)
        if declared
        else _inferred(name, filled, evidence)
    )
    if not declared and names.is_dated(name) and reading.type in ("BIGINT", "DOUBLE"):
        reading = replace(reading, note="kept as numbers, though named like a date")
    if S.MISSING in found and not (declared or filled):
        return TEXT
    if S.MISSING in found and reading.type != "VARCHAR":
        said = filter(None, [reading.note, shapes.MARKERS_NOTE])
        return replace(reading, note="; ".join(said))
    return reading


def _inferred(name: str, found: Shape, evidence: Evidence) -> Reading:
    if names.is_key(name) or names.is_code(name):
        if S.SCIENTIFIC in found:
            raise UnreadableError(
                S.SCIENTIFIC,
                "this id or code is written like 1.23457E+11, so it may have lost digits and "
                "matches no other. Export the file again with the column as text.",
            )
        if S.SHORT_YEAR in found:
            return TEXT
    if not found:
        if names.words(name)[-1].endswith(("datetime", "timestamp")):
            return Reading("TIMESTAMP", lambda _: "NULL")
        return Reading("DATE", lambda _: "NULL") if names.is_dated(name) else TEXT
    if found in TIMES:
        return _time(found, evidence)
    if names.is_dated(name) and found & (shapes.ORDERED | S.NAMED_MONTH):
        # As text, 1/31/2024 would come before 2023-01-01.
        raise UnreadableError(
            found & ~TIMES,
            f"this is no date, while others in the column are. Mend or empty it. {_AS_TEXT}",
        )
    if names.is_code(name):
        return _text("it holds codes") if found in NUMBERS | S.ZERO_LED | S.LONG else TEXT
    if found == S.BOOLEAN:
        return _BOOLEAN
    if found in S.INTEGER | S.COMPACT_DATE:
        return INTEGER
    if found in S.INTEGER | S.WHOLE and names.is_key(name):
        return INTEGER
    if S.ZERO_LED in found and S.WORD not in found:
        return _text("some values have leading zeros")
    if S.LONG in found and S.WORD not in found:
        return _text("some values have over 15 digits")
    if found in NUMBERS:
        if names.is_key(name) or found in S.INTEGER | S.DOUBTFUL:
            return _text("some values may be codes, such as 1E5")
        return _number(found, evidence) or _text(
            "its commas or points have no one meaning, unless --decimal gives one"
        )
    if found & TIMES:
        return _text("only some of its values are dates")
    if found & NUMBERS and not names.is_key(name):
        return _text("only some of its values are numbers")
    return TEXT


def _text(reason: str) -> Reading:
    return Reading("VARCHAR", note=f"kept as text: {reason}")


def _as_declared(name: str, found: Shape, evidence: Evidence, kind: Kind) -> Reading:
    wanted = {"integer": "whole numbers", "number": "numbers", "time": "dates"}.get(kind)
    problem = f"the schema declares {wanted or 'true or false'}, and this value is not such."
    problem += " Mend the value, or declare the column as TEXT."
    if wrong := found & ~_FITTING[kind]:
        raise UnreadableError(wrong, problem)
    if kind == "time":
        return _time(found, evidence)
    if kind == "boolean":
        return _BOOLEAN
    if S.ZERO_LED in found and (names.is_code(name) or names.is_key(name)):
        raise UnreadableError(
            S.ZERO_LED, "its type in the schema would drop a leading zero. Declare it as TEXT."
        )
    reading = INTEGER if kind == "integer" else _number(found, evidence)
    if reading is None:
        raise UnreadableError(found & (COMMAED | S.COMMA_OR_GROUP) or found, problem)
    if S.ZERO_LED in found:
        return replace(reading, note="leading zeros dropped, as the schema declares a number")
    return reading


def _number(found: Shape, evidence: Evidence) -> Reading | None:
    if not found & (POINTED | COMMAED | UNSURE):
        return _WITH_POINT
    mark = evidence.conventions.decimal
    if mark is None and evidence.delimiter == ",":
        # There, "1,2" is as likely a list as a number. Still, it casts doubt on "1,234".
        doubted = evidence.in_file & COMMAED and S.COMMA_OR_GROUP in found
        mark = None if doubted and not found & (POINTED | COMMAED) else "point"
    else:
        for seen in (found, evidence.in_file):
            if mark is None and bool(seen & POINTED) != bool(seen & COMMAED):
                mark = "point" if seen & POINTED else "comma"
    if found & POINTED and found & COMMAED:
        return None
    if mark is None:
        # Tabs and bars come from programs, which don't group thousands.
        if evidence.delimiter != ";" and S.COMMA_OR_GROUP not in found:
            return _WITH_POINT
        raise UnreadableError(
            UNSURE,
            "a number like 1,234 or 1.234 may have a decimal mark or a thousands mark. "
            "Give --decimal comma or --decimal point.",
        )
    if found & (POINTED if mark == "comma" else COMMAED):
        return None
    if mark == "comma":
        grouped = found & (S.POINT_OR_GROUP | S.GROUPED_BY_POINT)
        return replace(
            _WITH_COMMA, note=_WITH_COMMA.note + ", and points for thousands" * bool(grouped)
        )
    grouped = found & (S.COMMA_OR_GROUP | S.GROUPED_BY_COMMA)
    return replace(_WITH_POINT, note="commas read as thousands marks" * bool(grouped))


def _time(found: Shape, evidence: Evidence) -> Reading:
    conventions = evidence.conventions
    if S.ZONED in found and found & (S.TIMESTAMP | S.CLOCK) and not conventions.timezone:
        raise UnreadableError(
            S.TIMESTAMP | S.CLOCK,
            "this time has no zone, while others in the column have one. "
            "Give the zone that it is in, as in --timezone Europe/Berlin.",
        )
    last_year = conventions.last_year if S.SHORT_YEAR in found else None
    if S.SHORT_YEAR in found and not last_year:
        raise UnreadableError(
            S.SHORT_YEAR,
            "this date's year has two digits, so its century is unknown. Give the latest year "
            f"that the dates may have, as in --last-year {date.today().year}. {_AS_TEXT}",
        )
    day_first = bool(found & shapes.ORDERED) and _is_day_first(found, evidence)
    order = "day" if day_first else "month"
    notes = {
        S.ZONED: zone_note(conventions),
        shapes.ORDERED: f"read with the {order} first",
        S.COMPACT_DATE: "read as YYYYMMDD",
        S.SHORT_YEAR: f"two-digit years read as the hundred up to {last_year}",
    }
    type_ = "TIMESTAMP" if found & (S.TIMESTAMP | S.ZONED | S.CLOCK) else "DATE"

    def convert(x: str) -> str:
        x = shapes.with_century(x, last_year) if last_year else x
        converted = shapes.in_zone(shapes.instant(x), conventions.zone)
        ways = {
            S.ZONED: (shapes.TIMESTAMP + shapes.ZONE, converted),
            S.COMPACT_DATE: (r"\d{8}", shapes.compact_time(x)),
            shapes.ORDERED: (r"\d\d?[/.-]\d.*", shapes.ordered_time(x, day_first=day_first)),
            S.NAMED_MONTH: (".*[A-Za-z]{3}.*", shapes.named_time(x)),
        }  # fmt: skip
        cases = [
            f"WHEN {shapes.matches(x, p)} THEN {sql}" for s, (p, sql) in ways.items() if s & found
        ]
        plain = f"try_cast({x} AS TIMESTAMP)"
        return (
            f"(CASE {' '.join(cases)} ELSE {plain} END)::{type_}" if cases else f"{plain}::{type_}"
        )

    return Reading(type_, convert, "; ".join(note for s, note in notes.items() if s & found))


def zone_note(conventions: Conventions) -> str:
    return f"times with a zone converted to {conventions.zone}"


def _is_day_first(found: Shape, evidence: Evidence) -> bool:
    both = S.DAY_FIRST | S.MONTH_FIRST
    if both in found:
        raise UnreadableError(
            S.DAY_FIRST,
            "this date has its day first, and others in the column their month. "
            "Write them as YYYY-MM-DD.",
        )
    if order := evidence.conventions.dates:
        if wrong := found & (S.MONTH_FIRST if order == "day-first" else S.DAY_FIRST):
            raise UnreadableError(wrong, f"this date can't be {order}, as --dates says.")
        return order == "day-first"
    for seen in (found & both, evidence.in_file & both):
        if seen in (S.DAY_FIRST, S.MONTH_FIRST):
            return seen == S.DAY_FIRST
    if S.EITHER_FIRST not in found:
        return True
    raise UnreadableError(
        S.EITHER_FIRST,
        "the date is ambiguous: its day or its month may come first. "
        "Give --dates day-first or --dates month-first.",
    )
