"""A plain list of questions: one a line of text, or one a row of a sheet with a single column."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from medschool.data import notes
from medschool.data.cells import tidy
from medschool.data.columns import names_the_question
from medschool.data.rows import Line, Row, Table

# A spreadsheet quotes a cell that holds a comma or a line break, and pads rows with separators.
_CELL_OR_LINE = re.compile(r'^[,;\t ]*+(?:"((?:[^"]|"")*+)"[,;\t ]*+$|(.*))', re.MULTILINE)
_MARK = re.compile(
    r"(?:[-*+–—]\s+(?:\[[ x]\]\s+)?|[•◦▪‣·●\uf0b7]\s*"
    r"|\(?\d{1,5}(?:[.)](?:\s+|(?=[^\W\d]{2}))|:\s+|、|\t)"
    r"|\d{1,5} [-–] (?=\D)|(?i:q|question) ?\d{0,5}[.:)]\s+)(?=\S)"
)
_ASKS = re.compile(
    r"[?？؟]|^\W*(?:what|whats|why|how|when|where|which|who|is|are|am|was|can|could|should|would"
    r"|will|do|does|did|has|have|explain|describe|tell|give|compare|define|summari[sz]e|outline"
    r"|discuss|write|please|i|my|(?:list|name)(?= (?!of\b)\w))\b",
    re.IGNORECASE,
)
# Prose puts a space after a comma, and has none straight after a question mark.
_SEVERAL_CELLS = re.compile(r'[\t|]|[,;](?![\s\d])|(?<!\d)[,;]\d|\?"? ?[,;]|[,;] [A-E]$')
_OPTION_OR_KEY = re.compile(
    r"\(?[A-Ea-e](?:[):]\s*\S|\.\s+[^a-z])|[a-e]\.\s|(?i:(?:correct )?(?:answer|ans|key)\s*[:=])"
)
_FEW_WORDS = re.compile(r"[\w&-]+( [\w&-]+){0,2}")
_WORDS_IN_A_HEADING = 10
_NOT_A_QUESTION = (
    'this is like an option or an answer, but a plain list holds only questions. Use columns "A", '
    '"B", … for options and a column "answer".'
)
_HEADING_OR_QUESTION = (
    "this could be a heading or a question. Delete it if it is a heading, and end it with a "
    "question mark if it is a question."
)


@dataclass(frozen=True)
class _Item:
    place: str
    text: str
    marked: bool
    """It had a number or a bullet."""
    problem: str | None


def text_lines(text: str) -> list[Line]:
    """One cell a line, commas and all. Nothing, if most lines are rather rows of a table."""
    lines, tabular, number, counted = [], 0, 1, 0
    for match in _CELL_OR_LINE.finditer(text):
        number, counted = number + text.count("\n", counted, match.start()), match.start()
        quoted, bare = match[1], (match[2] or "").rstrip(",;\t \xa0")
        cell = bare if quoted is None else quoted.replace('""', '"')
        if cell.strip() and cell != "sep=":
            lines.append(Line(f"line {number}", [cell]))
            tabular += _has_several_cells(unmarked(bare))
    return [] if tabular * 2 >= len(lines) else lines


def list_table(path: Path, lines: Sequence[Line]) -> Table | None:
    """None if the lines don't read as a list of questions."""
    items = []
    for line in lines:
        filled = [text for cell in line.cells if (text := tidy(str(cell)))]
        if len(filled) > 1:
            return None
        items += [_item(line, text) for text in filled]
    header = next((n for n, item in enumerate(items) if names_the_question(item.text)), None)
    declared = header is not None and not any(map(_asks, items[:header]))
    items = [
        item for item in items[header if declared else 0 :] if not names_the_question(item.text)
    ]

    headings = [item for item in items if _is_heading(item)]
    items = [item for item in items if not _is_heading(item)]
    numbered = sum(item.marked for item in items) * 2 > len(items)
    if numbered:
        first = next(n for n, item in enumerate(items) if item.marked)
        if not any(map(_asks, items[:first])):
            headings, items = items[:first] + headings, items[first:]
        items = list(_with_continuations(items))
    if not declared and sum(map(_asks, items)) * 2 < max(len(items), 1):
        return None

    rows = []
    for n, item in enumerate(items):
        stands_out = not item.marked and (numbered or (n == 0 and not declared))
        if _OPTION_OR_KEY.match(item.text):
            item = replace(item, problem=_NOT_A_QUESTION)
        elif stands_out and _could_be_a_heading(item):
            item = replace(item, problem=_HEADING_OR_QUESTION)
        rows.append(Row(item.place, {"question": item.text}, item.problem))
    brief = [item for item in items if not item.marked and _FEW_WORDS.fullmatch(item.text)]
    remarks = [
        *notes.about(headings, "taken as a heading, and not asked."),
        *notes.about(brief, "asked as a question. If it is a heading, delete it."),
    ]
    return Table("list", rows, [f"{path}: {remark}" for remark in remarks])


def _has_several_cells(line: str) -> bool:
    if line.endswith("?"):  # "pain,fever" in a question is only a missed space
        line = re.sub(r"(?<=[^\W\d])[,;](?=[a-z])", " ", line)
    return _SEVERAL_CELLS.search(line) is not None


def _could_be_a_heading(item: _Item) -> bool:
    brief = len(item.text.split()) < _WORDS_IN_A_HEADING
    return brief and not _asks(item) and not item.text.endswith((".", "!", "。"))


def unmarked(text: str) -> str:
    mark = _MARK.match(text)
    return text[mark.end() :] if mark else text


def _item(line: Line, text: str) -> _Item:
    wording = unmarked(text)
    return _Item(line.place, wording, wording != text, line.problem)


def _asks(item: _Item) -> bool:
    return _ASKS.search(item.text) is not None


def _is_heading(item: _Item) -> bool:
    if re.fullmatch(r"\W*+((?i:q|question) ?\d+\W*)?", item.text):  # "-----" or "Question 2"
        return True
    titled = item.text.startswith("#") or (
        item.text.endswith(":") and len(item.text.split()) < _WORDS_IN_A_HEADING
    )
    return titled and not item.marked and not _asks(item)


def _with_continuations(items: Iterable[_Item]) -> Iterator[_Item]:
    """In a numbered list a question may run over several lines."""
    groups: list[list[_Item]] = []
    for item in items:
        unfinished = (
            groups and groups[-1][0].marked and not groups[-1][-1].text.endswith(("?", "？"))
        )
        if unfinished and not (item.marked or item.problem or _OPTION_OR_KEY.match(item.text)):
            groups[-1].append(item)
        else:
            groups.append([item])
    return (replace(group[0], text="\n".join(item.text for item in group)) for group in groups)
