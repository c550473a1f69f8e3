"""Putting the cells of a PDF's table under their headers."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from medschool.data.library.blocks import Text, table_rows
from medschool.data.library.pdf.layout import Cell, Row, Table
from medschool.data.library.pdf.spans import Span

Extent = tuple[float, float]


def table_texts(table: Table, join: Callable[[Sequence[Span]], str]) -> Iterator[Text]:
    """`table` may run over pages, and a row of one cell is a band across it."""
    columns = _columns(table)
    headers = len(list(takewhile(lambda row: len(row) > 1 and _is_bold(row), table)))
    grid: list[list[str]] = []
    for number, row in enumerate(table):
        texts = [join(cell) for cell in row]
        placed = [""] * len(columns)
        for cell, text in zip(row, texts, strict=True):
            for column in _under(cell, columns):
                placed[column] = f"{placed[column]} {text}".strip()
        if len(row) == 1:
            placed = texts * len(columns)
        elif number + 1 < headers:
            for below in table[number + 1]:  # a header that is centred over several columns
                column = _under(below, columns)[0]
                nearest = min(row, key=lambda cell: abs(_middle(cell) - _middle(below)))
                placed[column] = placed[column] or join(nearest)
        elif number > max(headers, 1) and len(table[number - 1]) > 1:
            blank = len(list(takewhile(lambda text: not text, placed)))
            placed[:blank] = grid[-1][:blank]  # a drug is named once for all of its rows
        grid.append(placed)
    return table_rows(grid, headers, pages=[row[0][0].page for row in table])


def continuation(part: Table, table: Table) -> Table:
    """The rows that `part` adds to `table` after a band or a page break. None, if it is another."""
    repeated = list(
        takewhile(lambda rows: _said(rows[0]) == _said(rows[1]), zip(part, table, strict=False))
    )
    if repeated:
        return part[len(repeated) :] if part[0][0][0].page > table[-1][0][0].page else []
    first = part[0]
    if _is_bold(first) or not (_is_bold(table[0]) or any(map(str.isdigit, "".join(_said(first))))):
        return []  # it may be a header
    columns = _columns(table[:50])
    places = [tuple(_overlapped(cell, columns)) for cell in first]
    fits = len(set(places)) == len(first) and all(len(place) == 1 for place in places)
    return part if fits else []


def _said(row: Row) -> list[str]:
    return [line.text for cell in row for line in cell]


def _is_bold(row: Row) -> bool:
    return all(cell[0].bold for cell in row)


def _extent(cell: Cell) -> Extent:
    return min(line.left for line in cell), max(line.right for line in cell)


def _middle(cell: Cell) -> float:
    return sum(_extent(cell)) / 2


def _columns(table: Table) -> list[Extent]:
    """Those of the fullest rows, and of any cell that lies clear of them."""
    width = max(map(len, table))
    full = zip(*(row for row in table if len(row) == width), strict=True)
    columns = [_extent([line for cell in cells for line in cell]) for cells in full]
    for row in table[1:] + table[:1]:
        if len(row) > 1 and (row is not table[0] or len(row) == width):
            columns += [_extent(cell) for cell in row if not _overlapped(cell, columns)]
    return sorted(columns)


def _overlapped(cell: Cell, columns: Sequence[Extent]) -> list[int]:
    left, right = _extent(cell)
    return [n for n, (start, end) in enumerate(columns) if left < end and right > start]


def _under(cell: Cell, columns: Sequence[Extent]) -> list[int]:
    nearest = min(range(len(columns)), key=lambda n: abs(sum(columns[n]) / 2 - _middle(cell)))
    return _overlapped(cell, columns) or [nearest]
