"""Types that a file's first rows suggest, so that it is read only once.

Every cell is tested against its column's guess as it is read. A row with a cell that doesn't fit
keeps its text, and those cells join the evidence: a guess saves time, and never decides.
"""

from dataclasses import dataclass, replace

from medschool.clinic.ehr.loading import names, shapes
from medschool.clinic.ehr.loading.shapes import S, Shape


@dataclass(frozen=True)
class Guess:
    type: str
    value: str
    fits: str
    """SQL that holds only if `value` is surely what the text means."""
    exact: bool = False
    """The value prints as the very text that it came from."""


def guess(name: str, sample: Shape, text: str, value: str, zone: str, points: bool) -> Guess | None:
    """`text` and `value` name the cell before and after. `points`: 1.234 is surely a fraction."""
    found = _guess(name, sample & ~S.MISSING, text, value, zone, points)
    if found and S.MISSING in sample:
        return replace(
            found,
            value=f"CASE WHEN {text} NOT IN {shapes.MARKERS} THEN {found.value} END",
            fits=f"{found.fits} OR {text} IN {shapes.MARKERS}",
            exact=False,
        )
    return found


def _guess(name: str, sample: Shape, x: str, v: str, zone: str, points: bool) -> Guess | None:
    def cast(type_: str, fits: str, *, exact: bool = False) -> Guess:
        return Guess(type_, f"try_cast({x} AS {type_})", fits, exact)

    if not sample or names.is_code(name):
        return None
    # A cast alone takes 007, 1.5, 1E5 and 0x1F for integers.
    if sample == S.INTEGER:
        return cast("BIGINT", f"{v}::VARCHAR = {x} AND strlen({x}) < 16", exact=True)
    if names.is_key(name):
        whole = cast("BIGINT", f"{v}::VARCHAR || '.0' = {x} AND strlen({x}) < 18")
        return whole if sample == S.WHOLE else None
    if sample in S.INTEGER | S.WHOLE | S.POINT | S.POINT_OR_GROUP | S.EXPONENT:
        number = cast("DOUBLE", shapes.matches(x, rf"-?{shapes.DIGITS}(\.\d+)?"))
        return number if points else None
    day = "____-__-__"
    if sample == S.DATE:
        return cast("DATE", f"{v} IS NOT NULL AND {x} LIKE '{day}'")
    if sample == S.TIMESTAMP:
        written = f"{x} LIKE '{day}___:__:__' OR {shapes.matches(x, shapes.TIMESTAMP)}"
        return cast("TIMESTAMP", f"{v} IS NOT NULL AND ({written})")
    if sample == S.ZONED:
        written = (
            f"{x} LIKE '{day}T__:__:__Z' OR {shapes.matches(x, shapes.TIMESTAMP + shapes.ZONE)}"
        )
        value = shapes.in_zone(f"try_cast({x} AS TIMESTAMPTZ)", zone)
        return Guess("TIMESTAMP", value, f"{v} IS NOT NULL AND ({written})")
    return None
