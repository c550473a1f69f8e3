"""Running headers, footers and page numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress

from medschool.data.library.pdf.spans import LARGER, Page, Span, body_size

_MARGIN = 0.12
_PAGE_NUMBER = re.compile(r"(?i:page) \d+(?: (?:of|/) \d+)?|\d+ of \d+")


def drop_margins(pages: Sequence[Page]) -> None:
    """Drop lines at a page's edge that stand clear of the body and recur on other pages."""
    largest = LARGER * body_size(span for page in pages for span in page.spans)
    lines = [(page, line) for page in pages for line in _outer_lines(page)]
    # "Day 1" and "Day 2" in large type are headings.
    lines = [(page, line) for page, line in lines if line[0].size <= largest]
    seen = Counter(key for _, line in lines for key in _keys(line))
    repeated = [any(seen[key] > 1 for key in _keys(line)) for _, line in lines]
    levels = Counter(_level(line) for _, line in compress(lines, repeated))
    for (page, line), again in zip(lines, repeated, strict=True):
        recurs = again and levels[_level(line)] >= 0.4 * len(pages)
        unwanted = [
            span
            for span in line
            if recurs
            or _PAGE_NUMBER.fullmatch(span.text)
            or (len(line) == 1 and span.text.strip("-– ") == str(page.number))
        ]
        page.spans = [span for span in page.spans if span not in unwanted]


def _outer_lines(page: Page) -> Iterator[list[Span]]:
    margin = _MARGIN * (page.frame.bottom - page.frame.top)
    for edge in (page.frame.top, page.frame.bottom):
        inward = sorted(page.spans, key=lambda span: abs(span.y - edge))
        held: list[list[Span]] = []
        for span, following in zip(inward, [*inward[1:], None], strict=False):
            if abs(span.y - edge) > margin:
                break
            if not held or abs(span.y - held[-1][0].y) > 2:
                held.append([])
            held[-1].append(span)
            # A table's repeated header recurs too, but its rows follow closely.
            if following is None or abs(following.y - span.y) > 2.2 * span.size:
                yield from held
                held = []


def _keys(line: Sequence[Span]) -> set[tuple[int, str]]:
    """Only a number that rises with the page may differ: "5 mg" is no repeat of "20 mg"."""
    text = " ".join(sorted(span.text for span in line))
    numbers = list(re.finditer(r"\d{1,5}", text))[:20]
    counted = [f"{text[: n.start()]}<{int(n[0]) - line[0].page}>{text[n.end() :]}" for n in numbers]
    return {(_level(line), form) for form in (text, *counted)}


def _level(line: Sequence[Span]) -> int:
    return round(line[0].y / 4)
