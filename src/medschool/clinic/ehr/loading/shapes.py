"""The ways that a cell can be written. A column's type follows from the set of them."""

from enum import Flag, auto

from medschool.clinic.ehr.loading.work import literal


class Shape(Flag):
    NONE = 0
    MISSING = auto()
    INTEGER = auto()
    WHOLE = auto()
    """`12.0`, as pandas writes an integer in a column with gaps."""
    ZERO_LED = auto()
    LONG = auto()
    """More digits than a float, a spreadsheet or a browser holds."""
    POINT = auto()
    COMMA = auto()
    POINT_OR_GROUP = auto()
    COMMA_OR_GROUP = auto()
    GROUPED_BY_COMMA = auto()
    GROUPED_BY_POINT = auto()
    EXPONENT = auto()
    DOUBTFUL = auto()
    """`1E5`, `+2` or `Inf`: a number only beside numbers with fractions."""
    SCIENTIFIC = auto()
    """Beside a number's shape: `1.23457E+11`, as a spreadsheet rounds a long id."""
    COMPACT_DATE = auto()
    DATE = auto()
    TIMESTAMP = auto()
    ZONED = auto()
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    EITHER_FIRST = auto()
    DAY_IS_MONTH = auto()
    NAMED_MONTH = auto()
    CLOCK = auto()
    """Beside one of the five above: it has a time of day."""
    SHORT_YEAR = auto()
    """Beside one of the same five: its year has two digits."""
    BOOLEAN = auto()
    WORD = auto()


S = Shape
POINTED = S.POINT | S.WHOLE | S.EXPONENT | S.GROUPED_BY_COMMA
COMMAED = S.COMMA | S.GROUPED_BY_POINT
UNSURE = S.POINT_OR_GROUP | S.COMMA_OR_GROUP
NUMBERS = S.INTEGER | POINTED | COMMAED | UNSURE | S.DOUBTFUL | S.SCIENTIFIC
ORDERED = S.DAY_FIRST | S.MONTH_FIRST | S.EITHER_FIRST | S.DAY_IS_MONTH
ISO = S.DATE | S.TIMESTAMP | S.ZONED
TIMES = ISO | ORDERED | S.COMPACT_DATE | S.NAMED_MONTH | S.CLOCK | S.SHORT_YEAR

NULLS = ("NULL", "\\N")
"""As databases write a gap."""
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!", "#REF!")
GAPS = ("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "null", ".", *NULLS, *_SPREADSHEET_ERRORS)
MARKERS = f"({', '.join(map(literal, GAPS))})"
MARKERS_NOTE = "markers such as NA read as NULL"
CURRENCIES = "$€£"
DIGITS = r"(0|[1-9]\d{0,14})"
_DAY = r"\d{4}(-\d\d?-|/\d\d?/)\d\d?"
TIMESTAMP = _DAY + r"[T ]\d\d?:\d\d(:\d\d(\.\d+)?)?"
ZONE = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"
_EXPONENT = r"[eE][+-]?[012]?\d\d?"
_GROUP = r"-?[1-9]\d{0,2}"
_NUMERIC = {
    S.INTEGER: f"-?{DIGITS}",
    S.ZERO_LED: r"0\d+(\.\d+)?",
    S.LONG: r"-?\d{16,}(\.\d+)?",
    S.POINT_OR_GROUP: _GROUP + r"\.\d{3}",
    S.COMMA_OR_GROUP: _GROUP + r",\d{3}",
    S.WHOLE: rf"-?{DIGITS}\.0+",
    S.POINT: rf"[+-]?{DIGITS}?\.\d+",
    S.COMMA: rf"[+-]?{DIGITS},\d+({_EXPONENT})?",
    S.GROUPED_BY_COMMA: _GROUP + r"(,\d{3}){1,4}(\.\d+)?",
    S.GROUPED_BY_POINT: _GROUP + r"(\.\d{3}){1,4}(,\d+)?",
    S.EXPONENT: rf"-?\d(\.\d+{_EXPONENT}|[eE][+-][012]?\d\d)",
    S.DOUBTFUL: rf"[+-]?{DIGITS}(\.\d*)?({_EXPONENT})?|-?(Inf|inf|Infinity)",
}
_SCIENTIFIC = r"[1-9]([.,]\d+)?[eE]\+\d\d"
_NO_VALUE = r"0000-00-00( 00:00:00)?|#{4,}"
"""MySQL's missing date, and a cell that Excel couldn't show."""
_SHORT_YEAR = r"^(\d\d?(?:/\d\d?/|\.\d\d\.|-[A-Za-z]{3}-))(\d\d)((?: .*)?)$"
# Plain spaces alone may as well part an id, and 3- is a grade of strength.
_SPACED = r"[1-9]\d{0,2}(([\x{a0}\x{202f}'’]\d{3})+([.,]\d+)?|( \d{3})+[.,]\d+)"
_AMOUNT = rf"({_SPACED}|\d[\d.,]*)"
_SIGN = f"[{CURRENCIES}]"
_MONEY = rf"({_SIGN} *(-?{_AMOUNT}|\({_AMOUNT}\))|{_AMOUNT}[ \x{{a0}}]?{_SIGN})"
_NO_MONEY = f"{_SIGN} *-|- *{_SIGN}"
"""Zero, in Excel's format for accounts."""
_FRACTION = r"\d[\d.,]*[.,]\d+"
_WIDE = "０１２３４５６７８９．"
DRESSED = rf"-?({_SPACED}|{_MONEY}|[{_WIDE}]+)|\(({_MONEY}|{_FRACTION})\)|{_FRACTION}-"
"""A number as a spreadsheet or ledger shows it: `1 234,5`, `$20`, `(0.75)` or `0.75-`."""
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %I:%M:%S.%f %p")
_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def trimmed(cell: str) -> str:
    return f"replace(trim({cell}, ' \t\u00a0'), '\u2212', '-')"


def undressed(cell: str) -> str:
    """A trimmed cell, with any `DRESSED` number as its sign, digits and marks."""
    sign = f"if(regexp_matches({cell}, '[(-]'), '-', '')"
    digits = rf"regexp_replace(translate({cell}, '{_WIDE}', '0123456789.'), '[^\d.,]', '', 'g')"
    return f"""CASE WHEN {matches(cell, DRESSED)} THEN {sign} || {digits}
        WHEN {matches(cell, _NO_MONEY)} THEN '0' ELSE {cell} END"""


def is_marker(cell: str) -> str:
    """Most cells are ruled out before the slow look-up."""
    may_be = f"strlen({cell}) <= {max(map(len, GAPS))} AND {cell} NOT BETWEEN '0' AND ':'"
    return f"if({may_be}, {cell} IN {MARKERS}, false)"


def matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def with_century(cell: str, last_year: int) -> str:
    """A year of two digits becomes the latest such year that is not after `last_year`."""
    day, year, clock = (f"regexp_extract({cell}, '{_SHORT_YEAR}', {n})" for n in (1, 2, 3))
    full = f"{last_year} - ({last_year} - {year}::INT) % 100"
    return f"if({matches(cell, _SHORT_YEAR)}, {day} || ({full}) || {clock}, {cell})"


def ordered_time(cell: str, *, day_first: bool) -> str:
    slashed = rf"regexp_replace({cell}, '^(\d+)[.-](\d+)[.-](\d+),?', '\1/\2/\3')"
    return _parsed(slashed, "%d/%m/%Y" if day_first else "%m/%d/%Y")


def named_time(cell: str) -> str:
    """`2 Jan 2024`, `January 2, 2024`, and SAS's `02JAN2024:10:30:00`."""
    spaced = rf"regexp_replace({cell}, '^(\d\d?)[ -]?([A-Za-z]+)[ -]?(\d{{4}})', '\1 \2 \3')"
    return _parsed(rf"regexp_replace(replace({spaced}, ',', ''), '(\d{{4}}):', '\1 ')", *_NAMED)


def compact_time(cell: str) -> str:
    return f"try_strptime({cell}, '%Y%m%d')"


def _parsed(cell: str, *days: str) -> str:
    # Oracle writes 08.30.00.000000000 AM, and SQL Server 8:30AM.
    cell = rf"regexp_replace({cell}, ' (\d\d)\.(\d\d)\.(\d\d)', ' \1:\2:\3')"
    cell = rf"regexp_replace({cell}, '(:\d\d\.\d{{6}})\d+', '\1')"
    cell = rf"regexp_replace({cell}, '(\d)([AP]M)$', '\1 \2')"
    return f"try_strptime({cell}, {[day + clock for day in days for clock in CLOCKS]})"


def shape_of(cell: str, dated: str) -> str:
    """SQL for the shape of a trimmed cell. `dated` says if eight digits may be a date."""
    x = cell
    # Any century tells whether it is a date, as 2000 was a leap year.
    full = rf"regexp_replace({x}, '{_SHORT_YEAR}', '\120\2\3')"
    beside = {S.SHORT_YEAR: _SHORT_YEAR, S.SCIENTIFIC: _SCIENTIFIC}
    added = " + ".join(f"if({matches(x, p)}, {shape.value}, 0)" for shape, p in beside.items())
    shape = f"list_transform([{full}], lambda y: {_main_shape('y', dated)})[1]"
    return f"({shape} + {added})"


def _main_shape(x: str, dated: str) -> str:
    day, month = (ordered_time(x, day_first=first) for first in (True, False))
    clock = rf"if(regexp_matches({x}, ':| \d\d\.\d\d\.'), {S.CLOCK.value}, 0)"
    one, two = (rf"regexp_extract({x}, '^(\d+)\D(\d+)', {n})::INT" for n in (1, 2))
    ordered = f"""CASE WHEN if({one} > 12, {day}, {month}) IS NULL THEN {S.WORD.value}
        ELSE {clock} + CASE
            WHEN {one} > 12 THEN {S.DAY_FIRST.value}
            WHEN {two} > 12 THEN {S.MONTH_FIRST.value}
            WHEN {one} = {two} THEN {S.DAY_IS_MONTH.value}
            ELSE {S.EITHER_FIRST.value} END END"""

    def valid(pattern: str, parsed: str) -> str:
        return f"CASE WHEN {matches(x, pattern)} THEN {parsed} IS NOT NULL END"

    tests: list[tuple[str, object]] = [
        (f"{x} IS NULL OR {x} = ''", 0),
        (f"{x} IN {MARKERS} OR {matches(x, _NO_VALUE)}", S.MISSING.value),
        (f"{dated} AND " + valid(r"(1[89]|2\d)\d{6}", compact_time(x)), S.COMPACT_DATE.value),
        *((matches(x, pattern), shape.value) for shape, pattern in _NUMERIC.items()),
        (valid(_DAY, f"try_cast({x} AS DATE)"), S.DATE.value),
        (valid(TIMESTAMP, f"try_cast({x} AS TIMESTAMP)"), S.TIMESTAMP.value),
        (valid(TIMESTAMP + ZONE, instant(x)), S.ZONED.value),
        (matches(x, r"\d\d?[/.-]\d\d?[/.-]\d{4}(,? .*)?"), ordered),
        (
            valid(r"(\d\d?[ -]?[A-Za-z]{3,9}[ -]?|[A-Za-z]{3,9} +\d\d?,? )\d{4}.*", named_time(x)),
            f"{clock} + {S.NAMED_MONTH.value}",
        ),
        (f"lower({x}) IN ('true', 'false')", S.BOOLEAN.value),
    ]
    cases = " ".join(f"WHEN {test} THEN {value}" for test, value in tests)
    return f"CASE {cases} ELSE {S.WORD.value} END"


def instant(cell: str) -> str:
    """DuckDB wants seconds before a zone, and no space."""
    full = rf"regexp_replace({cell}, '([T ]\d\d?:\d\d) ?([Z+-]| UTC)', '\1:00\2')"
    tidy = rf"regexp_replace({full}, ' ([Z+-])', '\1')"
    return f"coalesce(try_cast({cell} AS TIMESTAMPTZ), try_cast({tidy} AS TIMESTAMPTZ))"


def in_zone(moment: str, zone: str) -> str:
    """A TIMESTAMPTZ as the clocks of `zone` showed it. UTC needs no slow calendar."""
    if zone == "UTC":
        return f"make_timestamp(epoch_us({moment}))"
    return f"timezone({literal(zone)}, {moment})"
