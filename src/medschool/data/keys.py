"""Reading answer keys. One key can mean several things, so the whole file decides, or the user."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from medschool.data.cells import as_text, loose, tidy, unpacked
from medschool.data.question import LETTERS
from medschool.data.rows import RowError

KeyStyle = Literal["letter", "text", "from-0", "from-1"]
Answer = tuple[int, ...]
Readings = dict[KeyStyle, Answer]
"""What a key would mean in each style that fits it."""

_NUMBERS: tuple[KeyStyle, ...] = ("from-0", "from-1")
_LABEL = r"(?:(?:option|choice|answer)\s*:?\s*)?[(\[]?([a-z]|\d{1,2})(?:\.0)?[)\].:]*"
_HOW: dict[KeyStyle, str] = {
    "letter": "option letters",
    "text": "the right option's text",
    "from-0": "positions where 0 is the first option",
    "from-1": "positions where 1 is the first option",
}


class AmbiguousKeysError(Exception):
    def __init__(self, styles: Sequence[KeyStyle], row: int) -> None:
        choices = ", or ".join(f"{_HOW[style]} (--keys {style})" for style in styles)
        super().__init__(
            f"the keys in this file could be {choices}. Which is it? "
            "Say so with that option, or write the keys as letters."
        )
        self.row = row


def read_key(value: object, options: Sequence[str], labels: Sequence[str]) -> Readings:
    """Every way to read one key. `labels` are what the file calls its options."""
    whole = _by_text([value], options) if not isinstance(value, list) else None
    value = unpacked(value)
    if isinstance(value, list | tuple):
        parts = [tidy(as_text(part, "the answer")) for part in value]
    else:
        text = tidy(as_text(value, "the answer"))
        if named := _labelled_text(text, options):
            return {"letter": named} if whole in (None, named) else {"letter": named, "text": whole}
        parts = [p for p in re.split(r"[,;|+&\n]|\band\b", text) if p.strip()]
        if re.fullmatch(r"[A-Z]( ?[A-Z])+", text):
            run = list(text.replace(" ", ""))
            parts = run if run == sorted(run) else parts

    readings: Readings = {}
    if found := whole or _by_text(parts, options):
        readings["text"] = found
    if whole and len(parts) > 1:  # "AB" or "A and B" that is itself an option names that option
        return readings
    matches = [re.fullmatch(_LABEL, part.strip(), re.IGNORECASE) for part in parts]
    names = [match[1].upper() for match in matches if match]
    if not names or len(names) < len(parts):
        return readings
    count = len(options)
    meanings: dict[KeyStyle, Sequence[str]] = {"letter": LETTERS[:count]}
    if names[0].isdigit() and labels[0].isdigit():
        meanings = {"letter": labels[:count]}  # "2" beside a column "Option 2" is no guess
    elif names[0].isdigit():
        meanings = {
            style: [str(n + base) for n in range(count)] for base, style in enumerate(_NUMBERS)
        }
    for style, order in meanings.items():
        if set(names) <= set(order):
            readings[style] = tuple(sorted({order.index(name) for name in names}))
    return readings


def _by_text(parts: Sequence[object], options: Sequence[str]) -> Answer | None:
    answer = set()
    for part in parts:
        text = tidy(as_text(part, "the answer"))
        # Case is ignored only where it doesn't tell two options apart, as in Mg and mg.
        found = [n for n, option in enumerate(options) if tidy(option) == text] or [
            n for n, option in enumerate(options) if loose(option) == loose(text)
        ]
        if len(found) != 1:
            return None
        answer.add(found[0])
    return tuple(sorted(answer)) or None


def _labelled_text(text: str, options: Sequence[str]) -> Answer | None:
    """A key such as "B. Aspirin", where letter and wording agree."""
    if match := re.fullmatch(r"\(?([A-Za-z])\s*[.):–-]\s*(\S.*)", text, re.DOTALL):
        index = LETTERS.index(match[1].upper())
        if index < len(options) and loose(options[index]) == loose(match[2]):
            return (index,)
    return None


def settle(rows: Sequence[Readings], told: KeyStyle | None) -> list[Answer | RowError]:
    """Choose each row's answer by how the file's keys are written."""
    fits = Counter(style for readings in rows for style in readings)
    everywhere = [style for style in _HOW if fits[style] == len(rows)]
    if told in everywhere:
        everywhere = [told]
    kinds = [{"number" if style in _NUMBERS else style for style in readings} for readings in rows]
    sole = Counter(next(iter(kind)) for kind in kinds if len(kind) == 1)
    numbered = sole["number"] * 2 > sole.total()

    if numbered and told in _NUMBERS:
        styles = [told]
    elif everywhere:
        styles = everywhere
        for number, readings in enumerate(rows):
            if len({readings[style] for style in styles}) > 1:
                raise AmbiguousKeysError(styles, number)
    elif numbered:
        styles = [max(_NUMBERS, key=lambda style: fits[style])]
    else:
        styles = [style for style in _HOW if sole[style]]
    return [_choose(readings, styles, told) for readings in rows]


def _choose(
    readings: Readings, styles: Sequence[KeyStyle], told: KeyStyle | None
) -> Answer | RowError:
    answers = {readings[style] for style in styles if style in readings}
    if len(answers) == 1:
        return answers.pop()
    if answers and told in readings:
        return readings[told]
    if answers:
        return RowError(
            "the key is both one option's letter and another option's text. "
            "Write the letter, a full stop and the text, or use --keys letter or --keys text."
        )
    usual = " or ".join(_HOW[style] for style in styles) or "written another way"
    return RowError(f"this key doesn't fit the file's others, which are {usual}. Write it alike.")
