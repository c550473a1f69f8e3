"""Which cells are the same rating, and which are no rating at all."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from medschool.data.cells import tidy, unpacked
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.school.study.agreeing.options import Options
from medschool.school.study.agreeing.sheet import FORMULA_ERRORS, LONGEST_NAME, Column, folded
from medschool.stats.resampling import Integers

MISSING, UNKNOWN = -1, -2
# "None" is not here, as it is the usual answer to "How much harm?".
_NO_RATING = {"", "na", "n/a", "n.a", "<na>", "nan", "null", "\\n", *map(folded, FORMULA_ERRORS)}
_DASHES = {"-", "--", "–", "—"}
_YES_OR_NO = {"y": "yes", "true": "yes", "n": "no", "false": "no"}
_ONLY_YES_OR_NO = {"yes": "yes", "t": "yes", "1": "yes", "no": "no", "f": "no", "0": "no"}
_NUMBER = re.compile(r"([-−+]?)([0-9]+)(?:\.([0-9]+)|,([0-9]{1,2}))?")
_MOST_SHOWN = 20


@dataclass(frozen=True)
class Categories:
    codes: Integers
    """Each cell's category, or `MISSING`, or `UNKNOWN` if it is not among those stated."""
    names: list[str]
    """As they were stated or most often typed, in the scale's order if it has one."""
    ordered: bool
    notes: list[str]


def categorised(column: Column, options: Options) -> Categories:
    stated = list(map(tidy, options.categories)) if isinstance(options.categories, tuple) else []
    key_of = _keys(column.texts, stated, options)
    counts = dict(zip(column.texts, np.bincount(column.codes).tolist(), strict=True))
    commonest_first = sorted(counts, key=lambda text: (-counts[text], text))
    names: dict[str, str] = {}
    for text in stated or commonest_first:
        if key := key_of[text]:
            names.setdefault(key, text)
    if len(names) < len(stated):
        raise InputError("--categories must name each category once, and no blank or missing one.")
    numbers = {key: float(number) for key in names if (number := _number(key))}
    keys = list(names) if stated else sorted(names, key=lambda key: (numbers.get(key, np.inf), key))
    places = {"": MISSING} | {key: place for place, key in enumerate(keys)}
    codes = np.array([places.get(key_of[text], UNKNOWN) for text in column.texts], dtype=np.int64)
    notes = list(_readings(counts, key_of, names))
    if not stated and len(keys) / 2 <= len(numbers) < len(keys):
        notes.append(
            "Most categories are numbers, but some are text. If that text stands for no rating, "
            "name it with --missing."
        )
    ordered = bool(stated) or len(keys) <= 2 or len(numbers) == len(keys)
    return Categories(codes[column.codes], [names[key] for key in keys], ordered, notes)


def can_be_shown(names: Sequence[str]) -> bool:
    """Free text may be about a patient, so only a short list of short names is."""
    return len(names) <= _MOST_SHOWN and all(len(name) <= LONGEST_NAME for name in names)


def _keys(texts: Sequence[str], stated: Sequence[str], options: Options) -> dict[str, str]:
    """The same key for the same rating, and an empty one for none."""
    read = str if options.as_typed else _meaning
    keys = {text: read(text) for text in (*texts, *stated)}
    offered, skipped = {keys[text] for text in stated}, {read(tidy(t)) for t in options.missing}
    # Beside a plus, a dash is a negative finding.
    blanks = _NO_RATING if any("+" in key for key in keys.values()) else _NO_RATING | _DASHES
    for text, key in keys.items():
        if key in skipped or (folded(text) in blanks and key not in offered):
            keys[text] = ""
    if not options.as_typed and set(keys.values()) <= {"", *_ONLY_YES_OR_NO}:
        return {text: _ONLY_YES_OR_NO.get(key, "") for text, key in keys.items()}
    return keys


def _meaning(text: str) -> str:
    if not text.startswith(("[", "{")):
        return _single(text)
    # NumPy prints a list without commas.
    value = unpacked(re.sub(r"""(?<=['"\d])\s+(?=['"\d])""", ",", text))
    if not isinstance(value, list | set):
        return _single(text)
    members = sorted({_single(str(member)) for member in value})
    return members[0] if len(members) == 1 else repr(members)


def _single(text: str) -> str:
    plain = folded(text)
    return _number(plain) or _YES_OR_NO.get(plain, plain)


def _number(text: str) -> str | None:
    """Its shortest spelling."""
    if not (match := _NUMBER.fullmatch(text)):
        return None
    digits = f"{match[2].lstrip('0') or 0}.{(match[3] or match[4] or '').rstrip('0')}".rstrip(".")
    return f"-{digits}" if match[1] in ("-", "−") and digits != "0" else digits


def _readings(counts: dict[str, int], keys: dict[str, str], names: dict[str, str]) -> Iterator[str]:
    if marks := sorted(text for text in counts if text and not keys[text]):
        shown = f" ({printable(', '.join(marks))})" if can_be_shown(marks) else ""
        yield (
            f"Taken as no rating{shown}: {sum(counts[mark] for mark in marks):,}. If that is a "
            "real choice, list it in --categories."
        )
    spellings = Counter(keys[text] for text in counts if keys[text] in names)
    if others := sorted(t for t in counts if spellings[keys[t]] > 1 and t != names[keys[t]]):
        example = printable(f", such as {others[0]} for {names[keys[others[0]]]}")
        yield (
            f"Ratings read as another spelling or order of the same category: "
            f"{sum(counts[text] for text in others):,}"
            f"{example if can_be_shown(list(names.values())) else ''}. --as-typed keeps them apart."
        )
