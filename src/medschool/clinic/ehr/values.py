"""The values that text columns really hold, and where a question names one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rapidfuzz import fuzz, process

from medschool.clinic.ehr.knowledge.names import is_of_patients, names_a_patient
from medschool.clinic.ehr.outline import quoted_name
from medschool.clinic.ehr.records import Column, Database, Limits, Schema

MOST_VALUES = 500_000
LONGEST_VALUE = 300
_ALIKE, _WITHIN = 65, 85
# A minus counts before a number, and at the end of a word, as in "HER2-".
_WORD = re.compile(
    r"(?:(?<![^\s(<>=≤≥])[-\u2212\u2013])?(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"|[^\W\d_]+|!=|[%<>+=≤≥≠]|(?<=\w)[-\u2212](?![\w-])"
)
_TAG = re.compile(
    r" \((?:disorder|finding|procedure|situation|substance|person|organism|environment|qualifier "
    r"value|physical object|regime/therapy|morphologic abnormality|record artifact|event)\)$",
    re.IGNORECASE,
)
_READING = Limits(rows=MOST_VALUES, seconds=300)

Spellings = tuple[str, ...]
"""One value as it is stored, in each of its cases and spacings."""


def words_of(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(text))


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def names_of(value: str) -> list[tuple[str, ...]]:
    """Its words, and those without a closing tag such as SNOMED's "(disorder)"."""
    texts = dict.fromkeys([value, _TAG.sub("", value)])
    return [name for text in texts if (name := tuple(_WORD.findall(text.casefold())))]


def patient_keys(column: Column, schema: Schema) -> list[Column]:
    """If the column holds patients, those that list them all."""
    listing = (one for one in schema.columns() if is_of_patients(one.table))
    alike = (one for one in listing if one.name.lower() in ("id", column.name.lower()))
    return [one for one in alike if one.kind == column.kind] if names_a_patient(column) else []


class Values:
    """A column is read when it is first wanted."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._stored: dict[Column, dict[str, Spellings]] = {}

    def of(self, column: Column) -> dict[str, Spellings]:
        """By their folded text."""
        if column not in self._stored:
            table, name = self._database.schema.table(column.table), quoted_name(column.name)
            assert table
            text = f"CAST({name} AS TEXT)"
            query = (
                f"SELECT DISTINCT {text} FROM {table.sql} WHERE length({text}) <= {LONGEST_VALUE}"
            )
            found = self._database.run(query, _READING)
            grouped = defaultdict(list)
            # Of a part, another spelling might be missed without a sign.
            for (value,) in () if found.cut else found.rows:
                grouped[folded(value)].append(value)
            self._stored[column] = {key: tuple(sorted(same)) for key, same in grouped.items()}
        return self._stored[column]

    def possible(self, column: Column) -> dict[str, Spellings]:
        """With the patients who have no row in its table."""
        found: dict[str, Spellings] = {}
        for source in (*patient_keys(column, self._database.schema), column):
            found |= self.of(source)
        return found

    def containing(self, column: Column, text: str) -> list[str]:
        part = folded(text)
        return [value for key, same in self.of(column).items() if part in key for value in same]

    def closest(self, column: Column, text: str, count: int = 5) -> list[str]:
        """Those that are spelt much like it, and then those that have something like it in them."""
        stored, wanted = self.of(column), folded(text)
        longer = [key for key in stored if len(key) > len(wanted)]
        alike = process.extract(
            wanted, list(stored), scorer=fuzz.ratio, score_cutoff=_ALIKE, limit=count
        )
        within = process.extract(
            wanted,
            sorted(longer, key=len),
            scorer=fuzz.partial_ratio,
            score_cutoff=_WITHIN,
            limit=count,
        )
        keys = dict.fromkeys(key for key, _, _ in (*alike, *within))
        return [stored[key][0] for key in keys][:count]

    def nearness(self, column: Column, text: str) -> float:
        """Of the closest, from 0 to 100."""
        closest = self.closest(column, text, 1)
        return fuzz.ratio(folded(text), folded(closest[0])) if closest else 0


class Finder:
    """Finds some columns' values in a text, whatever their case and most of their punctuation."""

    def __init__(self, values: Values, columns: Iterable[Column]) -> None:
        self._known: dict[tuple[str, ...], dict[Column, list[Spellings]]] = {}
        self._longest: dict[str, int] = defaultdict(int)
        for column in columns:
            for text, spellings in values.possible(column).items():
                for key in names_of(text):
                    self._known.setdefault(key, {}).setdefault(column, []).append(spellings)
                    self._longest[key[0]] = max(self._longest[key[0]], len(key))

    def find(self, text: str) -> Iterator[tuple[slice, dict[Column, Spellings]]]:
        """All of them, also those within a longer one."""
        words = words_of(text)
        keys = [word[0].casefold() for word in words]
        for first, key in enumerate(keys):
            for end in range(first + 1, min(len(keys), first + self._longest.get(key, 0)) + 1):
                if columns := self._known.get(tuple(keys[first:end])):
                    span = slice(words[first].start(), words[end - 1].end())
                    meant = {column: _meant(alike, text) for column, alike in columns.items()}
                    if found := {column: one for column, one in meant.items() if one}:
                        yield span, found


def _meant(alike: list[Spellings], text: str) -> Spellings:
    """Values that differ only in punctuation, as "1/2" and "1-2", must be written in full."""
    if len({folded(_TAG.sub("", spellings[0])) for spellings in alike}) == 1:
        return tuple(value for spellings in alike for value in spellings)
    written = [spellings for spellings in alike if folded(spellings[0]) in folded(text)]
    return max(written, key=lambda spellings: len(spellings[0]), default=())


def not_stored(values: Values, column: Column, text: str) -> str:
    """For the asker. It may quote the record, so it is no text for a model or a log."""
    closest = ", ".join(f"“{value}”" for value in values.closest(column, text))
    return f"The record has no “{text}” in {column}." + (
        f" The closest are {closest}." if closest else ""
    )
