"""The stored values that a question names, or comes near to, as far as a model may see them."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import Stemmer
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from medschool.clinic.ehr.knowledge.description import Knowledge
from medschool.clinic.ehr.knowledge.names import words_in
from medschool.clinic.ehr.knowledge.sharing import Sharing
from medschool.clinic.ehr.records import Column, Database
from medschool.clinic.ehr.values import Finder, Values, folded, words_of
from medschool.reasoning.library.words import terms

_MOST_NAMED, _MOST_NEAR, _MOST_CLOSEST = 12, 8, 5
_SHORTEST_MISSPELT = 5
_CLOSE = 70
# Any question may have these, and some column or other holds each as a value.
_ASKING = (
    "how many much often long number count total sum average mean median maximum minimum max min "
    "highest lowest most least top first second third last latest next previous current new same "
    "different change difference value result time date day daily week month monthly year yearly "
    "hour minute ago since today yesterday one two three four five ten yes none list show tell "
    "give given get got take taken make made receive people person patient hospital visit stay "
    "record name type test level rate age old common frequent all any ever per please know could"
)


@dataclass(frozen=True)
class Match:
    words: str
    """As the question has them."""
    column: Column
    values: tuple[str, ...]


def stems(text: str) -> list[str]:
    return terms(text, Stemmer.Stemmer("english"))


def is_slip(one: str, other: str) -> bool:
    """Two words a letter apart. At two, prednisone would pass for prednisolone."""
    long = min(len(one), len(other)) >= _SHORTEST_MISSPELT and (one + other).isalpha()
    return one == other or (long and OSA.distance(one, other) <= 1)


class Matcher:
    """Columns are read at the first question. With `show_rows`, nothing is held back."""

    def __init__(
        self, knowledge: Knowledge, database: Database, values: Values, *, show_rows: bool = False
    ) -> None:
        self._knowledge, self._values, self._show_rows = knowledge, values, show_rows
        self._sharing = Sharing(database, knowledge.joins())
        self._columns = [column for column in knowledge.shown() if knowledge[column].vocabulary]
        schema = " ".join(words_in(str(column)) for column in knowledge.schema.columns())
        self._everyday = frozenset(stems(f"{_ASKING} {schema}"))
        self._lock = threading.Lock()
        self._finder: Finder | None = None
        self._by_stem: dict[str, list[tuple[Column, str]]] = {}

    def named(self, question: str) -> list[Match]:
        """These may be rare, as they tell a model only how the asker's own words are stored."""
        with self._lock:
            self._finder = self._finder or Finder(self._values, self._columns)
        found = [
            (s, columns) for s, columns in self._finder.find(question) if _has_a_word(question[s])
        ]
        matches = [
            Match(question[span], column, spellings)
            for span, columns in found
            if not any(_is_inside(span, other) for other, _ in found)
            for column, spellings in columns.items()
        ]
        telling = sorted(dict.fromkeys(matches), key=lambda match: not self.is_telling(match.words))
        return telling[:_MOST_NAMED]

    def is_telling(self, words: str) -> bool:
        """Whether a question that has them is likely to mean the value."""
        return bool(self._telling(words))

    def near(self, question: str) -> list[Match]:
        """Values that have the question's other words, or nearly."""
        index = self._index()
        taken = {stem for match in self.named(question) for stem in stems(match.words)}
        hits: dict[tuple[Column, str], dict[str, None]] = defaultdict(dict)
        for word in (found[0] for found in words_of(question)):
            for stem in self._telling(word) - taken:
                alike = process.extract(stem, list(index), scorer=OSA.distance, score_cutoff=1)
                slips = [stem] if stem in index else [s for s, _, _ in alike if is_slip(stem, s)]
                for entry in chain.from_iterable(index[known] for known in slips):
                    hits[entry][word] = None
        ranked = sorted(hits, key=lambda entry: (-len(hits[entry]), len(entry[1])))
        grouped: dict[tuple[str, Column], list[str]] = defaultdict(list)
        for column, value in ranked[:_MOST_NEAR]:
            grouped[" ".join(hits[column, value]), column].append(value)
        return [Match(words, column, tuple(found)) for (words, column), found in grouped.items()]

    def closest(self, column: Column, text: str) -> list[str]:
        """To a value that a query looked for in vain."""
        text = text.strip("%")
        if self._show_rows and column.kind == "text":
            return self._values.closest(column, text, _MOST_CLOSEST)
        if column not in self._columns:
            return []
        same = self._values.of(column).get(folded(text), ())
        common = list(self._shown(column))
        ranked = process.extract(
            text,
            common,
            scorer=fuzz.WRatio,
            processor=folded,
            limit=_MOST_CLOSEST,
            score_cutoff=_CLOSE,
        )
        return list(dict.fromkeys([*same, *(value for value, _, _ in ranked)]))[:_MOST_CLOSEST]

    def _telling(self, words: str) -> set[str]:
        return {s for s in stems(words) if len(s) > 2 and not s[0].isdigit()} - self._everyday

    def _shown(self, column: Column) -> Iterable[str]:
        if self._show_rows:
            return chain.from_iterable(self._values.of(column).values())
        return dict.fromkeys(
            [*self._knowledge[column].typical, *self._sharing.census(column).common]
        )

    def _index(self) -> dict[str, list[tuple[Column, str]]]:
        with self._lock:
            if not self._by_stem:
                stemmer = Stemmer.Stemmer("english", 100_000)
                for column in self._columns:
                    for value in self._shown(column):
                        for stem in dict.fromkeys(terms(value, stemmer)):
                            self._by_stem.setdefault(stem, []).append((column, value))
        return self._by_stem


def _has_a_word(text: str) -> bool:
    """A number of days is no code, and "in" and "a" are no units."""
    return (text.isupper() and len(text) > 1) or any(
        len(stem) > 1 and (not stem[0].isdigit() or len(stem) > 4) for stem in stems(text)
    )


def _is_inside(span: slice, other: slice) -> bool:
    return span != other and other.start <= span.start and span.stop <= other.stop
