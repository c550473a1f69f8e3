"""Whether a table is open-ended or multiple-choice, also when its options are misplaced.

A bank with misplaced options would otherwise be answered at length, and never scored.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from medschool.data import cells
from medschool.data.columns import EXPECTED, Columns, find_columns, plain_name
from medschool.data.rows import Row, RowError
from medschool.errors import InputError

_LETTER_KEY = re.compile(
    r"(?i:(?:option|choice|answer)\W{0,3})?\W{0,3}"
    r"(?:(?i:[a-j](?:(?:\W{1,4}| and )[a-j])*)|A?B?C?D?E?)(?<=\w)\W{0,3}"
    r"|\(?[A-Ea-e](?:\)|[.:] (?![a-z])| [-–] ).*",
    re.DOTALL,
)
_OTHER_KEY = re.compile(
    r"(option |choice )?\W?\d(\.0)?(, ?\d)*\W?|(yes|no|maybe|true|false)\.?", re.IGNORECASE
)
_CHOICE_NAME = re.compile(
    r"(?<!ad)option|opcion|choice|choix|distract|wrong|incorrect|alternativ|选项"
    r"|^((opt|foil)s?.?|first|second|cop|answeridx|answerindex|(answer|correct)letter|selectall.*)$"
)
_OF_THE_FOLLOWING = re.compile(r"(which|all|each|none)( one)? of the following", re.IGNORECASE)
_LABEL = re.compile(r"(?:^|(?<=[\s?:]))[(\[]?([A-Ca-c])([)\]]|[.:](?=\s))")
_BETWEEN_OPTIONS = re.compile(r"[|;,/\n?:]| or |\s\(?\w[.)]\s")
_WORDS_IN_AN_OPTION = 8


def has_options(rows: Sequence[Row]) -> bool:
    """Whether any row is laid out as multiple-choice, which makes the whole file so."""
    for row in rows:
        try:
            columns = find_columns(tuple(row.values))
        except RowError:
            return True  # the multiple-choice reader explains it
        if columns.layout != "own" or any(
            not cells.is_blank(row.values[name]) for _, name in columns.option_columns
        ):
            return True
        if columns.options and not cells.is_blank(value := row.values[columns.options]):
            # A column "answers" may hold options or reference answers.
            either = plain_name(columns.options) == "answers" and not columns.keys
            if not either or _are_options(value):
                return True
    return False


def refuse_misplaced_options(path: Path, rows: Sequence[Row]) -> None:
    described = [(row, find_columns(tuple(row.values))) for row in rows]
    if any(columns.says_open_ended for _, columns in described):
        return
    for row, sign in _signs(described):
        unknown = ", ".join(find_columns(tuple(row.values)).unknown[:10]) or "none"
        raise InputError(
            f"{path}, {row.place}: no column holds options (unknown columns: {unknown}), yet "
            f"{sign}. {EXPECTED} If these are open questions, name the column of answers "
            '"reference answer", or add an empty one.'
        )


def lists_options(text: str) -> bool:
    """Whether "A) … B) …" is typed into a question. "Hepatitis A. Or B." is not that."""
    labels = _LABEL.findall(text)
    run = "".join(letter for letter, _ in labels)
    bracketed = "".join(letter for letter, close in labels if close in ")]")
    on_lines = "".join(re.findall(r"(?m)^[ \t]*\(?([A-Za-z]|\d|[-•*](?= ))(?:[.):]|(?<=\W))", text))
    return (
        "abc" in run.lower()
        or "AB" in bracketed
        or "ab" in on_lines.lower()
        or re.search(r"\?\s+\(?(A[.):]\s|1[.)]\s[^?]*$)", text) is not None
        or (len(on_lines) > 2 and "?" in text.partition("\n")[0] and text.count("?") == 1)
    )


def _signs(described: Sequence[tuple[Row, Columns]]) -> Iterator[tuple[Row, str]]:
    for row, columns in {columns: (row, columns) for row, columns in described[::-1]}.values():
        if _names_choices(columns):
            yield row, "other columns are named like options or their key"
    keyed = [(row, columns) for row, columns in described if _answers(row, columns)]
    tests = [
        (described, _options_in_question, "options are typed into the question"),
        (keyed, _answer_is_a_letter, "the answers are like keys"),
        (keyed, _answer_is_a_choice, "the answers repeat one of several choices in their rows"),
        (described, _choices_in_unknown_columns, "other columns are like options or their key"),
        (described, _points_at_options, 'the questions say "of the following"'),
    ]
    for among, test, sign in tests:
        found = [row for row, columns in among if test(row, columns)]
        if found and len(found) * 2 >= len(among):
            yield found[0], sign
    # These two are common in open questions too, but not in every row.
    if keyed and all(any(map(_OTHER_KEY.fullmatch, _answers(*pair))) for pair in keyed):
        yield keyed[0][0], "the answers are like keys"
    sizes = [{len(_listed(value)) for value in _unknown_cells(*pair)} for pair in described]
    if len(sizes) > 2 and max(set.intersection(*sizes), default=0) > 2:
        yield described[0][0], "another column has a list of the same length in every row"


def _names_choices(columns: Columns) -> bool:
    names = [plain_name(name) for name in (*columns.unknown, *columns.keys)]
    # "Reply 1", "Reply 2", "Reply 3"; or "W", "X", "Y"; or "I", "II", "III"
    series = Counter(re.sub(r"(iv|i{1,3}|.)$", "", name) for name in names)
    return any(map(_CHOICE_NAME.search, names)) or max(series.values(), default=0) > 2


def _answers(row: Row, columns: Columns) -> list[str]:
    values = (row.values[name] for name in (*columns.keys, *columns.references))
    return [str(value).strip() for value in values if not cells.is_blank(value)]


def _question(row: Row, columns: Columns) -> str:
    return "\n".join(str(row.values[name]) for name in (*columns.context, *columns.question))


def _unknown_cells(row: Row, columns: Columns) -> list[object]:
    return [*(row.values[name] for name in columns.unknown), *row.unnamed]


def _options_in_question(row: Row, columns: Columns) -> bool:
    return lists_options(_question(row, columns))


def _points_at_options(row: Row, columns: Columns) -> bool:
    return _OF_THE_FOLLOWING.search(_question(row, columns)) is not None


def _answer_is_a_letter(row: Row, columns: Columns) -> bool:
    return any(map(_LETTER_KEY.fullmatch, _answers(row, columns)))


def _answer_is_a_choice(row: Row, columns: Columns) -> bool:
    choices: list[str] = []
    for value in (*_unknown_cells(row, columns), _question(row, columns)):
        parts = _listed(value) or [str(value), *_BETWEEN_OPTIONS.split(str(value))]
        choices += map(cells.loose, parts)
    return any(cells.loose(answer) in choices for answer in _answers(row, columns))


def _choices_in_unknown_columns(row: Row, columns: Columns) -> bool:
    unknown = [cells.unpacked(value) for value in _unknown_cells(row, columns)]
    if len(row.unnamed) > 2 or any(value in tuple("ABCDE") for value in unknown):
        return True
    return any(
        {"A", "B"} <= {str(label).upper() for label in value}
        if isinstance(value, dict)
        else isinstance(value, str) and value.startswith(("A", "(")) and lists_options(value)
        for value in unknown
    )


def _listed(value: object) -> list[str]:
    with suppress(RowError):
        if not isinstance(value := cells.unpacked(value), str):
            return [str(text) for _, text in cells.labelled_options(value)]
    return []


def _are_options(value: object) -> bool:
    parts = _listed(value) or re.split(r"[|\n]", str(value).strip())
    brief = all(len(part.split()) < _WORDS_IN_AN_OPTION for part in parts)
    return (len(parts) > 1 and brief) or lists_options(str(value))
