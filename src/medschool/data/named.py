"""Tables whose columns have fixed names, such as `source` and `text`."""

import math
from collections.abc import Collection, Mapping, Sequence

from medschool.data.cells import as_text, is_blank
from medschool.data.columns import plain_name
from medschool.data.rows import RowError


def header_with(
    choices: Sequence[set[str]], rows: Sequence[Sequence[str]]
) -> tuple[int, Sequence[str]] | None:
    """The first row that has all the names of one choice, and its number."""
    for number, row in enumerate(rows, 1):
        names = {plain_name(cell) for cell in row if len(cell) < 80}
        if any(names >= choice for choice in choices):
            return number, row
    return None


def named_cells(values: Mapping[str, object], names: Collection[str]) -> dict[str, str]:
    """Those that are filled in, as they were written."""
    cells: dict[str, str] = {}
    for written, value in values.items():
        missing = is_blank(value) or (isinstance(value, float) and math.isnan(value))
        if (name := plain_name(written)) in names and not missing:
            if name in cells:
                raise RowError(f'two columns are named "{name}". Rename or remove one.')
            cells[name] = as_text(str(value) if name == "id" else value, f'"{name}"')
    return cells
