"""Telling a page's tables from its columns of prose, in the order of reading."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from medschool.data.library.pdf.spans import Box, Page, Span

Cell = list[Span]
Row = list[Cell]
Table = list[Row]
_SECTION = re.compile(r"\d{1,2}(\.\d{1,2})*\.?")
_TALLEST_CELL = 25


def arrange(page: Page) -> Iterator[Span | Table]:
    """Lines of prose, and tables."""
    rows = [_numbered(row) for row in _rows(page)]
    for tabular, group in groupby(rows, key=lambda row: len(row) > 1):
        run = list(group)
        if not tabular:
            yield from (line for row in run for line in row[0])
        elif _is_prose(run):
            yield from _by_column(run)
        elif len(run) == 1 and _was_drawn_by_column(run[0]):
            yield [[[line] for line in lines] for lines in zip(*run[0], strict=True)]
        else:
            yield run


def _rows(page: Page) -> list[Row]:
    """Programs draw a table cell by cell, so a row ends where the pen goes back to the left."""
    rows: list[Row] = []
    for span in page.spans:
        row = rows[-1] if rows else []
        if row and _is_under(row, span, page.shapes):
            row[-1].append(span)
        elif row and _is_beside(row, span):
            # The paragraph above a table may have run into its first cell.
            wide = [n for n, line in enumerate(row[-1], 1) if line.right > span.left]
            if wide and len(row) == 1:
                rows.insert(-1, [row[0][: wide[-1]]])
                del row[0][: wide[-1]]
            row.append([span])
        else:
            rows.append([[span]])
    return rows


def _is_under(row: Row, span: Span, shapes: Sequence[Box]) -> bool:
    last = row[-1][-1]
    left, right = min(last.left, span.left), max(last.right, span.right)
    if span.left > last.right or span.right < last.left or span.y <= last.y:
        return False
    if len(row) > 1:
        near = span.left > row[-2][-1].right and span.y - last.y < 3 * span.size
    else:
        near = span.y - last.y < 1.7 * span.size and span.bold == last.bold
    return near and not any(
        last.y < y < span.y - span.size / 2
        for box in shapes
        if box.left < left - 0.5 and box.right > right  # an underline is no wider than its text
        for y in (box.top, box.bottom)
    )


def _is_beside(row: Row, span: Span) -> bool:
    top, bottom = min(cell[0].y for cell in row), max(cell[-1].y for cell in row)
    # A cell that is centred on several rows lies below the start of the first.
    return span.left > row[-1][-1].right and top - 6 * span.size < span.y < bottom + 6 * span.size


def _numbered(row: Row) -> Row:
    """A tab after "1.2" begins a heading or a recommendation, and no table."""
    if len(row) != 2 or len(row[0]) > 1:
        return row
    number, first = row[0][0], row[1][0]
    long = "." in number.text and len(first.text) > 40
    if _SECTION.fullmatch(number.text) and (long or first.bold):
        return [[replace(first, text=f"{number.text} {first.text}", left=number.left), *row[1][1:]]]
    return row


def _is_prose(rows: Table) -> bool:
    """Columns of long lines, which sentences run on through."""
    if len(rows[0][0]) > _TALLEST_CELL:
        return True
    if len(rows) == 1:
        return all(len(cell) > 1 and max(len(s.text) for s in cell) > 30 for cell in rows[0][:2])
    lines = [cell[0].text for row in rows for cell in row]
    if len({len(row) for row in rows}) > 1 or any(len(c) > 1 for row in rows[1:-1] for c in row):
        return False
    lefts = [row[0][0].text for row in rows]
    run_on = sum(above[-1] != "." and below[0].islower() for above, below in pairwise(lefts))
    long = all(sum(len(text) > 25 for text in of) > 0.7 * len(of) for of in (lines, lefts))
    return long and run_on >= len(rows) / 4


def _by_column(rows: Table) -> Iterator[Span]:
    for column in zip(*rows, strict=True):
        for cell in column:
            yield from cell


def _was_drawn_by_column(row: Row) -> bool:
    levels = {tuple(round(line.y) for line in cell) for cell in row}
    return len(levels) == 1 and len(row[0]) > 2
