"""What is drawn on a PDF page: runs of text, rules and pictures. Only this file calls PDFium."""

import ctypes
import math
import re
import threading
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from medschool.data.library.blocks import BULLET, NUMBERED, plain, raised
from medschool.data.library.document import UnreadError, too_large
from medschool.data.library.signs import drawn_in

MAX_PAGES = 5000
LARGER = 1.12
"""Type this much larger than the body's is a heading's."""
_PDFIUM = threading.Lock()  # it is not safe from two threads, even on different files
_LINE_END_HYPHEN = 2
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi$|cmbx", re.IGNORECASE)


@dataclass(frozen=True)
class Span:
    """Text on one line with no wide gap. Lengths are in points, and `y` grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    page: int


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class Page:
    number: int
    spans: list[Span]
    """In the order of drawing, which programs keep for reading."""
    frame: Box
    shapes: list[Box]
    pictured: float
    """The share of the page under pictures."""


class _Letter(NamedTuple):
    text: str
    box: Box
    y: float
    size: float
    bold: bool
    angle: int
    spaced: bool


def body_size(spans: Iterable[Span]) -> float:
    used = Counter[float]()
    for span in spans:
        used[span.size] += len(span.text)
    return max(used, key=used.__getitem__, default=0)


def read_pages(content: bytes) -> tuple[str, list[Page]]:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as document:
            if len(document) > MAX_PAGES:
                raise too_large(f"{MAX_PAGES:,} pages")
            pages = [_page(document, index) for index in range(len(document))]
            return plain(document.get_metadata_value("Title")), pages
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadError("It is encrypted. Save a copy without the password.") from error
        raise UnreadError("It is a damaged PDF. Copy or download it again.") from error


def _page(document: Any, index: int) -> Page:
    with closing(document[index]) as page, closing(page.get_textpage()) as text:
        letters = list(_letters(text.raw))
        angles = Counter(letter.angle for letter in letters)
        angle = max(angles, key=angles.__getitem__, default=0)
        frame = _upright(page.get_bbox(), angle)
        drawn = [
            (part.type, _upright(_bounds(part), angle))
            for part in page.get_objects([raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE])
        ]
    shapes = [box for kind, box in drawn if kind == raw.FPDF_PAGEOBJ_PATH]
    pictures = sum(_area(box) for kind, box in drawn if kind == raw.FPDF_PAGEOBJ_IMAGE)
    # Text that lies another way, as in a table's narrow header, follows the rest.
    letters.sort(key=lambda letter: letter.angle != angle)
    spans = [_span(run, index + 1) for run in _runs(letters, shapes)]
    return Page(index + 1, spans, frame, shapes, pictures / max(_area(frame), 1))


def _bounds(part: Any) -> Sequence[float]:
    bounds: Sequence[float] = part.get_bounds()
    while part := part.container:
        bounds = part.get_matrix().on_rect(*bounds)
    return bounds


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)


def _upright(bounds: Sequence[float], angle: int) -> Box:
    """From PDF's axes to those of text written at `angle`."""
    left, bottom, right, top = bounds
    for _ in range(angle // 90):
        left, bottom, right, top = bottom, -right, top, -left
    return Box(left, -top, right, -bottom)


def _letters(text: Any) -> Iterator[_Letter]:
    matrix, rect, font = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.create_string_buffer(128)
    x, y = ctypes.c_double(), ctypes.c_double()
    spaced = False
    for index in range(raw.FPDFText_CountChars(text)):
        code = raw.FPDFText_GetUnicode(text, index)
        letter = "-" if code in (_LINE_END_HYPHEN, 0xAD) else chr(min(code, 0x10FFFF))
        if letter.isspace():
            # PDFium makes up a line break at a superscript.
            spaced |= letter not in "\r\n"
            continue
        raw.FPDFText_GetMatrix(text, index, matrix)
        degrees = math.degrees(math.atan2(matrix.b, matrix.a))
        if abs(degrees - 90 * round(degrees / 90)) > 10:  # a watermark
            continue
        angle = 90 * round(degrees / 90) % 360
        raw.FPDFText_GetLooseCharBox(text, index, rect)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        raw.FPDFText_GetFontInfo(text, index, font, len(font), None)
        # A PDF gives the Symbol font's letters their true meaning, but not those of Wingdings.
        if "\uf020" <= letter <= "\uf0ff" or b"Wingdings" in font.value:
            letter = drawn_in(font.value.decode("latin-1"), letter)
        elif letter < " " or "\ud800" <= letter < "\uf900":
            letter = "\ufffd"
        yield _Letter(
            letter,
            _upright((rect.left, rect.bottom, rect.right, rect.top), angle),
            _upright((x.value, y.value, x.value, y.value), angle).top,
            abs(raw.FPDFText_GetFontSize(text, index)) * math.hypot(matrix.c, matrix.d),
            bool(_BOLD.search(font.value)),
            angle,
            spaced,
        )
        spaced = False


def _runs(letters: Sequence[_Letter], shapes: Sequence[Box]) -> Iterator[list[_Letter]]:
    walls = sorted(
        (x, box.top, box.bottom)
        for box in shapes
        if box.bottom - box.top > 6
        for x in (box.left, box.right)
    )
    run: list[_Letter] = []
    for letter in letters:
        if run and not _goes_on(run, letter, walls):
            yield run
            run = []
        run.append(letter)
    if run:
        yield run


def _goes_on(
    run: Sequence[_Letter], letter: _Letter, walls: Sequence[tuple[float, float, float]]
) -> bool:
    last = run[-1]
    size, gap = max(last.size, letter.size), letter.box.left - last.box.right
    if abs(letter.y - last.y) > 0.6 * size or gap < -1.5 * size:
        return False
    if gap < 0.15 * size:
        return True
    between = walls[bisect(walls, (last.box.right,)) : bisect(walls, (letter.box.left,))]
    if any(top < letter.y < bottom for _, top, bottom in between):
        return False
    if len(run) < 6 and gap < 4 * size:
        marker = "".join(held.text for held in run) + " "
        if marker not in ("- ", "– ") and (BULLET.fullmatch(marker) or NUMBERED.fullmatch(marker)):
            return True
    return gap < 0.95 * size


def _span(run: Sequence[_Letter], page: int) -> Span:
    size = max(letter.size for letter in run if letter.text.isalnum() or letter is run[-1])
    y = max((letter for letter in run if letter.size > 0.9 * size), key=lambda c: c.y).y
    written = [
        (
            y - letter.y > 0.2 * size and letter.size < 0.9 * size,
            " " * (letter.spaced or letter.box.left - last.box.right > 0.25 * size) + letter.text,
        )
        for last, letter in zip([run[0], *run], run, strict=False)
    ]
    parts = ((up, "".join(t for _, t in group)) for up, group in groupby(written, lambda w: w[0]))
    text = plain("".join(raised(part) if up else part for up, part in parts))
    bold = all(letter.bold for letter in run if letter.text.isalpha()) and run[-1].bold
    return Span(text, run[0].box.left, run[-1].box.right, y, round(size, 1), bold, page)
