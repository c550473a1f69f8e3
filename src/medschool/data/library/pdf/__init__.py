"""A PDF's text, in the order of reading."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from medschool.data.library.blocks import Block, Outline
from medschool.data.library.document import UnreadError
from medschool.data.library.pdf.layout import Table, arrange
from medschool.data.library.pdf.margins import drop_margins
from medschool.data.library.pdf.prose import CAPTION, Typography
from medschool.data.library.pdf.spans import Page, Span, read_pages
from medschool.data.library.pdf.tables import continuation, table_texts

_ADVICE = "Run text recognition (OCR) on it, or use the file that it was made from."
_STAMP = 200
"""So few characters over a picture are a fax line or a stamp, and not the page's text."""


def read_pdf(content: bytes) -> Outline:
    title, pages = read_pages(content)
    drop_margins(pages)
    scanned = [page.number for page in pages if _is_scanned(page)]
    if scanned and not any(page.spans for page in pages if not _is_scanned(page)):
        raise UnreadError(f"It is a scan, or has no text that can be read. {_ADVICE}")
    pages = [page for page in pages if not _is_garbled(page)]
    typography = Typography([span for page in pages for span in page.spans])
    parts = _mended([part for page in pages for part in arrange(page)], typography)
    blocks: list[Block] = []
    for is_prose, group in groupby(parts, key=lambda part: isinstance(part, Span)):
        run = list(group)
        if is_prose:
            blocks += typography.blocks([line for line in run if isinstance(line, Span)])
        for table in (part for part in run if isinstance(part, list)):
            blocks += table_texts(table, typography.join)
    unread = f"Scanned, or without text that can be read: {_ranges(scanned)}. {_ADVICE}"
    # Programs fill in a title such as "Microsoft Word - draft3.doc".
    made_up = "." in title[-6:] or title.lower().startswith(("untitled", "microsoft", "about:"))
    return Outline(blocks, "" if made_up else title, [unread] if scanned else [])


def _is_scanned(page: Page) -> bool:
    letters = sum(len(span.text) for span in page.spans)
    if not letters:  # its letters may be drawn as outlines
        return page.pictured > 0.1 or len(page.shapes) > 50
    return (letters < _STAMP and page.pictured > 0.5) or _is_garbled(page)


def _is_garbled(page: Page) -> bool:
    text = "".join(span.text for span in page.spans)
    return text.count("\ufffd") > len(text) / 10


def _ranges(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    listed = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"pages {listed}" if numbers[1:] else f"page {listed}"


def _mended(parts: Sequence[Span | Table], typography: Typography) -> Iterator[Span | Table]:
    """Join a table across its bands and pages. One row alone is a line with wide spaces."""
    mended: list[Span | Table] = []
    for part in parts:
        band = mended[-1] if mended and isinstance(mended[-1], Span) else None
        before = mended[-2:-1] if band else mended[-1:]
        table = before[0] if before and isinstance(before[0], list) else None
        rest = continuation(part, table) if table and isinstance(part, list) else []
        if table and rest and (not band or _is_band(band, typography)):
            if band:
                mended.pop()
                table.append([[band]])
            table.extend(rest)
        else:
            mended.append(part)
    for part in mended:
        if isinstance(part, list) and len(part) == 1:
            text = " ".join(map(typography.join, part[0]))
            yield replace(part[0][0][0], text=text, right=part[0][-1][-1].right)
        else:
            yield part


def _is_band(line: Span, typography: Typography) -> bool:
    titled = line.size in typography.larger or CAPTION.match(line.text)
    return not titled and line.text[-1] not in ".:"
