"""Questions and patterns as sets of features, and those as rows of a matrix."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import Stemmer
from scipy import sparse

from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import SLOT, Core, Hooks, Pattern, Period
from medschool.clinic.ehr.memory.requests import question_start

Features = Mapping[Hashable, float]

_WORD = re.compile(r"[^\W_]+|[/<>=]")
_POSSESSIVE = re.compile(r"['’]s\b")
_NAME = re.compile(r"[\w.]+\(?|[<>]=?")
_ANY_SLOT = re.compile(f"{SLOT}.*?{SLOT}")
_FILLERS = ("the", "a", "an", "pleas")
_RUN_WEIGHTS = {2: 0.6, 3: 0.3}
_GAPS, _GAP_WEIGHT, _VALUE_WEIGHT = (2, 3, 4), 0.2, 0.5
_stems = Stemmer.Stemmer("english").stemWords


def stems_of(text: str) -> list[str]:
    stems: list[str] = _stems(_WORD.findall(_POSSESSIVE.sub(" ", text.casefold())))
    return [stem for stem in stems if stem not in _FILLERS]


def masked(question: str, mentions: Sequence[Mention]) -> list[str]:
    """Its stems, with each value's shape in the value's place."""
    words, done = [], question_start(question)
    for mention in mentions:
        words += [*stems_of(question[done : mention.start]), f"<{mention.shape}>"]
        done = mention.end
    return words + stems_of(question[done:])


def of_question(words: Sequence[str], mentions: Sequence[Mention]) -> Features:
    found = dict.fromkeys(_numbered(words), 1.0)
    edged = ["^", *words, "$"]
    for length, weight in _RUN_WEIGHTS.items():
        runs = (tuple(edged[n : n + length]) for n in range(len(edged) - length + 1))
        found |= dict.fromkeys(_numbered(runs), weight)
    pairs = (("near", *pair) for gap in _GAPS for pair in zip(edged, edged[gap:], strict=False))
    found |= dict.fromkeys(pairs, _GAP_WEIGHT)
    found |= dict.fromkeys(_numbered(column for m in mentions for column in m.stored), 1.0)
    for mention in mentions:
        if mention.stored:
            found[tuple(mention.stored)] = 1.0
        if mention.shape in ("text", "count"):
            found["value", mention.value] = _VALUE_WEIGHT
    return found


def of_core(core: Core, hooks: Hooks) -> Features:
    parts = [(keyword, part) for piece in core for keyword, parts in piece for part in parts]
    found: list[Hashable] = [*_numbered(parts), *(("hook", column) for _, column in hooks)]
    found += [name for _, part in parts for name in _NAME.findall(_ANY_SLOT.sub("", part))]
    # Two subqueries may differ only in which row or which value they take.
    for head, piece in zip(_numbered(piece[:2] for piece in core), core, strict=True):
        found += [(head, clause) for clause in piece if clause[0] in ("ORDER BY", "OFFSET")]
    slots = Pattern(core).slots()
    if any(slot.variable.rank for slot in slots):
        found += [("value", place, slot.variable) for place, slot in enumerate(slots)]
    return dict.fromkeys(found, 1.0)


def of_period(period: Period) -> Features:
    found = [("period", period), *(("bound", bound) for bound in period), ("any", bool(period))]
    return dict.fromkeys(found, 1.0)


def family_of(pattern: Pattern) -> Hashable:
    """Patterns of a family ask for the same kind of thing about the same kinds of value."""
    given = dict(pattern.core[min(1, len(pattern.core) - 1)]).get("SELECT", ())
    roles = sorted({slot.variable for slot in Pattern(pattern.core).slots()})
    tables = {
        part for piece in pattern.core for word, parts in piece if word == "FROM" for part in parts
    }
    return re.sub(r"(?i)\b(min|max|avg|sum)\(", "(", " ".join(given)), *roles, *sorted(tables)


def _numbered(items: Iterable[Hashable]) -> list[Hashable]:
    seen: Counter[Hashable] = Counter()
    numbered: list[Hashable] = []
    for item in items:
        seen[item] += 1
        numbered.append((item, seen[item]))
    return numbered


class Columns:
    """Gives each feature of some rows a column."""

    def __init__(self, rows: Iterable[Features]) -> None:
        self.numbers = {f: n for n, f in enumerate(dict.fromkeys(f for row in rows for f in row))}

    def matrix(self, rows: Sequence[Features]) -> sparse.csr_array:
        """Without the features that are new."""
        known = [
            [(self.numbers[f], w) for f, w in row.items() if f in self.numbers] for row in rows
        ]
        cells = np.array([cell for row in known for cell in row]).reshape(-1, 2)
        ends = np.cumsum([0, *map(len, known)])
        return sparse.csr_array(
            (cells[:, 1].astype(np.float32), cells[:, 0].astype(np.int32), ends),
            shape=(len(rows), len(self.numbers)),
        )
