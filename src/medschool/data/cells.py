"""A cell's value as text, as a list of options, or as turns of a conversation."""

import ast
import datetime
import json
import re
from collections.abc import Mapping
from contextlib import suppress

from medschool.data.question import LETTERS, Message
from medschool.data.rows import RowError

_NOTHING = {"", "no", "n", "false", "0", "none", "n/a", "na", "-", "[]"}
_ROLES = ("system", "user", "assistant")


def as_text(value: object, what: str) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise RowError(
            f"{what} is stored as a date or time, as happens when 1/2 or 2-3 is typed into a "
            "spreadsheet. Format the cell as text and type it again."
        )
    if not isinstance(value, str | int | float):
        raise RowError(f"{what} must be text, not a list or object.")
    if not str(value).isascii() and re.search(r"[\ud800-\udfff]", str(value)):
        raise RowError(f"{what} holds half of a Unicode character. Type that part again.")
    return str(value)


def tidy(text: str) -> str:
    """Drop what editors add unseen, so that two saves of one question give one prompt."""
    text = text.replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")
    lines = text.replace("\u200b", "").replace("\ufeff", "").split("\n")
    return "\n".join(line.rstrip() for line in lines).strip()


def loose(text: str) -> str:
    """For comparing what people type: without case, extra spaces or a final full stop."""
    return " ".join(text.casefold().split()).rstrip(".")


def is_blank(value: object) -> bool:
    return value is None or tidy(str(value)) in ("", "[]", "{}")


def is_set(value: object) -> bool:
    """Whether a cell says yes, or holds anything but a way of saying no."""
    return bool(value) and str(value).strip().casefold() not in _NOTHING


def unpacked(value: object) -> object:
    """A list or mapping that JSON or pandas wrote into one cell, or else the value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_float=str)
        # NumPy prints lists without commas, which Python would join into one string.
        if not re.search(r"""['"]\s+['"]""", value):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return ast.literal_eval(value.strip())
    return value


def labelled_options(value: object) -> list[tuple[str, object]]:
    """Options with their labels, from a list, a mapping or one text such as "(A) … (B) …"."""
    value = unpacked(value)
    if isinstance(value, str):
        value = _split_options(value)
    if isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
        return _in_order([_labelled_object(item, n) for n, item in enumerate(value)])
    if isinstance(value, Mapping):
        return _in_order([(str(label), text) for label, text in value.items()])
    if isinstance(value, list | tuple):
        return [(_letter(n), text) for n, text in enumerate(value)]
    return []


def _letter(index: int) -> str:
    if index >= len(LETTERS):
        raise RowError(f"a question may have at most {len(LETTERS)} options.")
    return LETTERS[index]


def _labelled_object(item: Mapping[str, object], index: int) -> tuple[str, object]:
    label = next((item[n] for n in ("letter", "key", "label") if n in item), _letter(index))
    for name in ("content", "value", "text"):
        if name in item:
            return str(label), item[name]
    raise RowError('an option that is an object needs its wording under "text".')


def _in_order(options: list[tuple[str, object]]) -> list[tuple[str, object]]:
    by_label = {re.sub(r"^OPTION|[\W_]", "", label.upper()): text for label, text in options}
    count = len(options)
    for labels in (LETTERS[:count], map(str, range(count)), map(str, range(1, count + 1))):
        order = list(labels)
        if set(order) == set(by_label) and len(order) == count:
            return [(label, by_label[label]) for label in order]
    raise RowError("the options' labels must run A, B, C, … (or 1, 2, 3, …) without a gap.")


def _split_options(text: str) -> list[str]:
    text = text.strip()
    if "\n" in text:
        return _split_at_labels(text, inline=False) or list(filter(str.strip, text.split("\n")))
    if "|" in text:
        return text.split("|")
    options = _split_at_labels(text, inline=True)
    # After "D. Enterotoxigenic", "E. coli" is no fifth option.
    if options and not (text[1] == "." and options[-1][:1].islower() > options[0][:1].islower()):
        return options
    if not text:
        return []
    raise RowError(
        "the options can't be told apart. Put each on its own line, separate them with |, "
        'or label them "A) … B) …".'
    )


def _split_at_labels(text: str, *, inline: bool) -> list[str] | None:
    """A label that starts a line may have any style. Inside a line it must be like the first."""
    first = re.match(r"(\(?)([Aa])([.):])\s*", text)
    if not first:
        return None
    options, rest = [], text[first.end() :]
    for letter in LETTERS[1:] if first[2] == "A" else LETTERS[1:].lower():
        alike = r"[,;]?\s+" + re.escape(first[1] + letter + first[3])
        label = alike if inline else rf"\n\s*\(?(?i:{letter})[.):]"
        option, *later = re.split(rf"{label}\s*", rest)
        options.append(option)
        if len(later) == 1:
            rest = later[0]
        elif later or re.search(rf"(?i)\s\(?{letter}[.)]\s|\n\(?[a-z][.)]\s", rest):
            raise RowError(
                f"the options' labels are uneven or unclear at {letter}. Give each a column."
            )
        else:
            break
    return options if len(options) > 1 else None


def without_labels(options: list[str]) -> list[str]:
    """Options typed as "A. Aspirin", "B. Heparin" lose their letters: the prompt adds its own."""
    found = [
        re.match(rf"\(?{letter}[.):]\s+(?=\S)", option, re.IGNORECASE)
        for letter, option in zip(LETTERS, options, strict=False)
    ]
    if not all(found):
        return options
    return [option[match.end() :] for option, match in zip(options, found, strict=True) if match]


def holds_turns(value: object) -> bool:
    """Whether it is a conversation, as OpenAI or ShareGPT write them."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and (
        ("role" in first and "content" in first) or ("from" in first and "value" in first)
    )


def as_messages(value: object) -> tuple[Message, ...]:
    turns = unpacked(value) or []
    if not isinstance(turns, list) or not all(
        isinstance(turn, Mapping) and turn.get("role") in _ROLES and "content" in turn
        for turn in turns
    ):
        raise RowError(
            '"messages" must be a list of {"role": "system", "user" or "assistant", "content": …}.'
        )
    return tuple(Message(t["role"], tidy(as_text(t["content"], "a message"))) for t in turns)
