"""What is to be checked: the rows of a file or from Python, or lines as they arrive."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from medschool.data.grids import NoHeaderError
from medschool.data.json_rows import line_row
from medschool.data.named import header_with, named_cells
from medschool.data.rows import Row, RowError, Table, broken_rows
from medschool.data.tables import read_table
from medschool.errors import InputError
from medschool.reasoning.checking.checker import refuse_unfit

LONGEST_LINE = 16 << 20
"""In bytes: room for the longest source and text, with every character escaped."""
_COLUMNS = ("source", "text", "question", "id")
_NO_SOURCE = (
    'there is no "source" to check the text against. Add one, or give a "question" and --model, '
    "to compare the text with that model's answers."
)


@dataclass(frozen=True)
class Case:
    place: str
    source: str = ""
    """Empty where the text is to be compared with a model's answers to `question`."""
    text: str = ""
    question: str = ""
    id: str | None = None
    problem: str | None = None


def file_rows(path: Path) -> Table:
    try:
        table = read_table(path, partial(header_with, [{"source", "text"}, {"question"}]))
    except NoHeaderError as error:
        raise InputError(
            f"{error} They are source and text. For a plain text, name its source with --source."
        ) from error
    if not table.rows:
        raise InputError(f"{path} has no rows to check.")
    return table


def python_rows(given: Iterable[object]) -> Iterator[Row]:
    for index, item in enumerate(given):
        if isinstance(item, tuple | list) and len(item) == 2:
            yield Row(f"index {index}", {"source": item[0], "text": item[1]})
        elif isinstance(item, Mapping):
            yield Row(f"index {index}", {str(name): value for name, value in item.items()})
        else:
            raise InputError(
                'Give each row as {"source": …, "text": …}, or as a pair of them. '
                'For a DataFrame, pass its .to_dict("records").'
            )


def sound_cases(name: Path, rows: Iterable[Row], *, can_sample: bool) -> list[Case]:
    """Raises one `InputError` for all of the bad rows."""
    cases = [as_case(row, can_sample=can_sample) for row in rows]
    if problems := [(Row(case.place, {}), case.problem) for case in cases if case.problem]:
        raise broken_rows(name, problems)
    return cases


def as_case(row: Row, *, can_sample: bool) -> Case:
    """Texts stay as they were given, so that spans point into the user's own."""
    cells: dict[str, str] = {}
    try:
        if row.problem:
            raise RowError(row.problem)
        cells = named_cells(row.values, _COLUMNS)
        source, text, question = (cells.get(name, "") for name in ("source", "text", "question"))
        if not (source or (question and can_sample)):
            raise RowError(_NO_SOURCE)
        if source and not text:
            raise RowError('there is no "text" to check. Add one, or remove the row.')
        refuse_unfit(source or question, text or question)
    except (RowError, InputError) as error:
        return Case(row.place, id=cells.get("id"), problem=str(error))
    return Case(row.place, source, text, question, cells.get("id"))


def arriving_rows(stream: io.BufferedIOBase) -> Iterator[list[Row]]:
    """The lines that have come so far, so that one sent alone is answered without a wait."""
    held, count = bytearray(), 0
    while block := stream.read1(1 << 16):
        *ended, rest = block.split(b"\n")
        rows = []
        for end in ended:
            rows.append(_row(count := count + 1, bytes(held) + end))
            held.clear()
        if len(held) <= LONGEST_LINE:
            held += rest
        yield rows
    if held:
        yield [_row(count + 1, bytes(held))]
    elif not count:
        raise InputError("Nothing came on stdin. Name a FILE, or send a JSON object a line.")


def _row(number: int, line: bytes) -> Row:
    place = f"line {number}"
    if len(line) > LONGEST_LINE:
        return Row(place, {}, f"it is longer than {LONGEST_LINE >> 20} MB. Split the source.")
    try:
        text = line.decode("utf-8-sig")
    except UnicodeDecodeError:
        return Row(place, {}, "it is not UTF-8. Convert it, or name the file as FILE.")
    if not text.lstrip().startswith("{"):
        return Row(place, {}, 'send {"source": …, "text": …} on each line, or name a FILE.')
    return line_row(number, text)
