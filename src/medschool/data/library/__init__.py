"""A library's files, as passages that stand alone."""

from pathlib import Path

from medschool.data.library.blocks import Heading, Outline
from medschool.data.library.chart import read_chart
from medschool.data.library.cutting import cut
from medschool.data.library.document import Document, Passage, UnreadError, too_large
from medschool.data.library.markdown import read_markdown
from medschool.data.library.medquad import read_medquad
from medschool.data.library.pdf import read_pdf
from medschool.data.library.plain_text import typed_blocks
from medschool.data.library.webpages import read_html
from medschool.data.library.word import read_docx
from medschool.data.tables import read_text
from medschool.errors import InputError

__all__ = ["SUFFIXES", "VERSION", "Document", "Passage", "UnreadError", "read_document"]

VERSION = 3
"""Raise it when a file's passages would change, so that stored indexes are made again."""
MAX_BYTES = 256 << 20
_FROM_BYTES = {".pdf": read_pdf, ".docx": read_docx}
_FROM_TEXT = {
    **dict.fromkeys((".md", ".markdown"), read_markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".txt", ".text"), lambda text: Outline(list(typed_blocks(text)))),
    ".xml": read_medquad,
}
SUFFIXES = frozenset({*_FROM_BYTES, *_FROM_TEXT, ".json"})


def read_document(path: Path) -> Document:
    """Raises `UnreadError` for a file that gives no text, whatever the cause."""
    try:
        return _read(path)
    except UnreadError:
        raise
    except InputError as error:
        raise UnreadError(str(error).replace(str(path), "It", 1)) from error
    except OSError as error:
        raise UnreadError(f"It can't be opened: {error.strerror}.") from error
    except RecursionError:
        raise UnreadError("It is nested too deeply. Save it again.") from None


def _read(path: Path) -> Document:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UnreadError("Its format is not read. Save it as PDF, DOCX, HTML, Markdown or text.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large(f"{MAX_BYTES >> 20} MB")
    if suffix in _FROM_BYTES:
        outline = _FROM_BYTES[suffix](path.read_bytes())
    else:
        path.open("rb").close()  # so that the cause is the `OSError`, and callers can try again
        text = read_text(path)
        if suffix == ".json":
            return read_chart(text)
        outline = _FROM_TEXT[suffix](text)
    title = outline.title or _top_heading(outline) or path.stem
    if not (passages := tuple(cut(outline.blocks, title))):
        raise UnreadError(" ".join(outline.unread) or "It has no text.")
    return Document(title, passages, tuple(outline.unread))


def _top_heading(outline: Outline) -> str:
    """The first line, if every other heading is under it."""
    rest = (block for block in outline.blocks if block.text)
    first = next(rest, None)
    if not isinstance(first, Heading):
        return ""
    rivals = any(isinstance(block, Heading) and block.level <= first.level for block in rest)
    return "" if rivals else first.text
