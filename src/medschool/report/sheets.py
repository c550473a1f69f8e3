"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from medschool.runs.folder import write_whole

Cell = str | int | float | None
# Excel spills what is past 32,767 UTF-16 units into a new cell, which could start with a formula.
MAX_CELL = 32_000
_CUT = " [cut here, as a cell holds no more]"
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")
_ROWS_AT_ONCE = 1_000


class Written(NamedTuple):
    rows: int
    cut: int
    """Cells that were too long."""


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Written:
    return send_sheet(partial(write_whole, path), header, rows)


def send_sheet(
    send: Callable[[Iterable[str]], object], header: Sequence[str], rows: Iterable[Sequence[Cell]]
) -> Written:
    """All text is quoted, so that no other separator can start a cell inside it."""
    count, cut = -1, 0

    def parts() -> Iterator[str]:
        nonlocal count, cut
        yield "\ufeff"  # without it, Excel takes UTF-8 for the local code page
        rest = chain([header], rows)
        while batch := list(islice(rest, _ROWS_AT_ONCE)):
            # A tidy table repeats its texts, so each is looked at once.
            texts = [cell for cell in set(chain.from_iterable(batch)) if isinstance(cell, str)]
            changed: dict[Cell, Cell] = {t: safe for t in texts if (safe := _inert(t)) != t}
            if changed:
                batch = [[changed.get(cell, cell) for cell in row] for row in batch]
                cut += sum(str(cell).endswith(_CUT) for row in batch for cell in row)
            lines = io.StringIO()
            csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(batch)
            count += len(batch)
            yield lines.getvalue()

    send(parts())
    return Written(count, cut)


def _inert(text: str) -> str:
    if len(units := text.encode("utf-16-le", "replace")) > 2 * MAX_CELL:
        text = units[: 2 * MAX_CELL].decode("utf-16-le", "ignore") + _CUT
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
