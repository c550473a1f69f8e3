"""The present, written into a query in place of each way of asking the engine's clock."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from medschool.clinic.ehr.engines.words import NO_WORD, Edit, Word, edited, words_in
from medschool.clinic.ehr.records import Dialect, Schema
from medschool.errors import InputError

_MAY_ASK = re.compile(
    r"now|today|tomorrow|yesterday|current_|time|date|julianday|unixepoch|age|ago", re.IGNORECASE
)
_KEYWORDS = {"current_timestamp": "TIMESTAMPTZ", "current_date": "DATE", "current_time": "TIMETZ"}
_LOCAL_KEYWORDS = {"localtimestamp": "TIMESTAMP", "localtime": "TIME"}
_FUNCTIONS = {
    **dict.fromkeys(["now", "transaction_timestamp", "statement_timestamp"], "TIMESTAMPTZ"),
    **dict.fromkeys(["clock_timestamp", "get_current_timestamp"], "TIMESTAMPTZ"),
    "today": "DATE",
    "get_current_time": "TIMETZ",
    "current_localtimestamp": "TIMESTAMP",
    "current_localtime": "TIME",
}
_DAYS = {"'now'": 0, "'today'": 0, "'tomorrow'": 1, "'yesterday'": -1}
_TYPES = ("date", "time", "timetz", "timestamp", "timestamptz", "zone")
_SQLITE_FUNCTIONS = ("date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff")
_SQLITE_NOW = ("'now'", *_KEYWORDS)
_PASSING_ON = ("coalesce", "ifnull", "iif", "nullif", "min", "max", "(", ",", "then", "else")


def read_time(text: str | datetime) -> datetime:
    """For `--now`. It is local time, and one with an offset is turned into that."""
    try:
        return local(text if isinstance(text, datetime) else datetime.fromisoformat(text.strip()))
    except (ValueError, OverflowError, AttributeError):
        raise InputError(
            f'--now: “{text}” is not a time. Write it as 2026-03-31 or "2026-03-31 14:30".'
        ) from None


def local(moment: datetime) -> datetime:
    return moment.astimezone().replace(tzinfo=None) if moment.tzinfo else moment


def with_present(sql: str, dialect: Dialect, schema: Schema, now: datetime) -> str:
    if not _MAY_ASK.search(sql):
        return sql
    query = _Query(words_in(sql, dialect), now.replace(microsecond=0))
    edits = query.for_sqlite() if dialect == "sqlite" else query.for_others(dialect, schema)
    return edited(sql, edits)


class _Query:
    def __init__(self, words: Sequence[Word], now: datetime) -> None:
        self._words, self._now = words, now
        self._within: list[int] = []
        """The place of the bracket that each word stands in, or -1."""
        self._closings: dict[int, int] = {}
        opened = [-1]
        for place, word in enumerate(words):
            if word.text in (")", "]") and len(opened) > 1:
                self._closings[opened.pop()] = place
            self._within.append(opened[-1])
            if word.text in ("(", "["):
                opened.append(place)

    def for_sqlite(self) -> Iterator[Edit]:
        if in_utc := self._counts_unix_time():
            self._now = self._now.astimezone(UTC).replace(tzinfo=None)
        for place, word in enumerate(self._words):
            if self._is_keyword(place) and word.key in _KEYWORDS:
                yield self._over(place, place, self._text(_KEYWORDS[word.key]))
            elif word.key == "'now'" and self._reaches_date_function(place):
                yield self._over(place, place, self._text())
            elif word.key in _SQLITE_FUNCTIONS and self._is_call(place):
                yield from self._sqlite_call(place, in_utc)

    def _counts_unix_time(self) -> bool:
        """Stored seconds since 1970 are in UTC, so the present that they meet must be too."""
        of_now = []
        for place, word in enumerate(self._words):
            modifies = self._key(self._within[place] - 1) in _SQLITE_FUNCTIONS
            if modifies and word.key in ("'unixepoch'", "'auto'"):
                return True
            formats = word.key == "strftime" and self._word(place + 2).text == "'%s'"
            if (formats or word.key == "unixepoch") and self._is_call(place):
                times = self._arguments(place + 1)[formats:]
                of_now.append(not times or any(key in _SQLITE_NOW for key in self._keys(times[0])))
        shifted = any(word.key == "'utc'" for word in self._words)
        return bool(of_now) and all(of_now) and not shifted

    def _sqlite_call(self, place: int, in_utc: bool) -> Iterator[Edit]:
        arguments, formats = self._arguments(place + 1), self._key(place) == "strftime"
        if len(arguments) == formats:
            end = self._words[self._closings[place + 1]].start
            yield end, end, ", " * formats + self._text()
        elif arguments and not in_utc and "".join(self._keys(arguments[formats])) in _SQLITE_NOW:
            # SQLite's own clock is in UTC. This one is local already.
            for argument in arguments[formats + 1 :]:
                if self._keys(argument) == ["'localtime'"]:
                    yield self._over(argument[0] - 1, argument[0], "")

    def _reaches_date_function(self, place: int) -> bool:
        """As in date(coalesce(dod, 'now')), but not where it is compared with stored text."""
        if self._key(place - 1) not in _PASSING_ON:
            return False
        while (place := self._within[place]) > 0:
            if self._key(place - 1) not in _PASSING_ON:
                return self._key(place - 1) in _SQLITE_FUNCTIONS
        return False

    def for_others(self, dialect: Dialect, schema: Schema) -> Iterator[Edit]:
        keywords = _KEYWORDS | _LOCAL_KEYWORDS
        for place, word in enumerate(self._words):
            key = word.key
            if word.is_name and self._is_call(place):
                yield from self._call(place, dialect)
            elif key in keywords and self._is_keyword(place):
                # In DuckDB these are not reserved, and a column of the same name comes first.
                if dialect != "duckdb" or not _kinds(schema, key):
                    yield self._over(place, place, self._cast(keywords[key]))
            elif key in _DAYS and dialect == "postgres" and self._is_read_as_time(place, schema):
                day = (self._now + timedelta(_DAYS[key])).date()
                yield self._over(place, place, self._text() if key == "'now'" else f"'{day}'")

    def _call(self, place: int, dialect: Dialect) -> Iterator[Edit]:
        key, closing = self._key(place), self._closings[place + 1]
        qualified = self._key(place - 1) == "."
        if qualified and self._key(place - 2) not in ("pg_catalog", "main"):
            return
        first, count = place - 2 * qualified, len(self._arguments(place + 1))
        if type_ := (_KEYWORDS | _LOCAL_KEYWORDS).get(key) or (not count and _FUNCTIONS.get(key)):
            yield self._over(first, closing, self._cast(type_))
        elif key == "age" and count == 1 and not self._is_alias(place):
            end = self._words[place + 1].end
            yield end, end, f"CAST({self._text('DATE')} AS TIMESTAMP), "
        elif key == "ago" and count == 1 and dialect == "duckdb" and not self._is_alias(place):
            yield self._over(first, place + 1, f"({self._cast('TIMESTAMPTZ')} - CAST(")
            yield self._over(closing, closing, " AS INTERVAL))")

    def _is_read_as_time(self, place: int, schema: Schema) -> bool:
        before, after = self._key(place - 1), self._key(place + 1)
        if before in _TYPES or (after in ("::", "as") and self._key(place + 2) in _TYPES):
            return True
        if before == "(":
            return self._key(place - 2) in (*_TYPES, "age")
        if before == "and" and self._key(place - 3) == "between":
            return _kinds(schema, self._key(place - 4)) == {"time"}
        compared = before in ("<", ">", "<=", ">=", "=", "between", ",", "-")
        return (
            compared
            and _kinds(schema, self._key(place - 2)) == {"time"}
            and (
                before != ","
                or self._key(self._within[place] - 1) in ("coalesce", "least", "greatest")
            )
        )

    def _is_keyword(self, place: int) -> bool:
        return self._words[place].kind == "bare" and self._key(place - 1) not in (".", "as")

    def _is_call(self, place: int) -> bool:
        opens = self._key(place + 1) == "(" and place + 1 in self._closings
        return opens and self._key(place - 1) != "as"

    def _is_alias(self, place: int) -> bool:
        """As in `WITH age(years) AS (…)` or `FROM (…) age(years)`."""
        after = self._closings[place + 1]
        defined = self._key(after + 1) == "as" and self._key(after + 2) in ("(", "materialized")
        return defined or self._key(place - 1) == ")"

    def _arguments(self, opening: int) -> list[range]:
        closing = self._closings[opening]
        inside = range(opening + 1, closing)
        commas = [p for p in inside if self._words[p].text == "," and self._within[p] == opening]
        ends = zip([opening, *commas], [*commas, closing], strict=True)
        return [range(start + 1, end) for start, end in ends] if inside else []

    def _word(self, place: int) -> Word:
        return self._words[place] if 0 <= place < len(self._words) else NO_WORD

    def _key(self, place: int) -> str:
        return self._word(place).key

    def _keys(self, places: range) -> list[str]:
        return [self._key(place) for place in places]

    def _over(self, first: int, last: int, text: str) -> Edit:
        return self._words[first].start, self._words[last].end, text

    def _text(self, type_: str = "TIMESTAMP") -> str:
        parts = {"DATE": self._now.date(), "TIME": self._now.time(), "TIMETZ": self._now.time()}
        return f"'{parts.get(type_, self._now)}'"

    def _cast(self, type_: str) -> str:
        return f"CAST({self._text(type_)} AS {type_})"


def _kinds(schema: Schema, name: str) -> set[str]:
    return {column.kind for column in schema.columns() if column.name.lower() == name}
