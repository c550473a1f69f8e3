"""A library's files, as passages that stand alone."""

from pathlib import Path

from medschool.data.library.document import Document, Passage, UnreadError
from medschool.data.tables import read_text

__all__ = ["SUFFIXES", "VERSION", "Document", "Passage", "UnreadError", "read_document"]

VERSION = 0
"""Raise it when a file's passages would change, so that stored indexes are made again."""
SUFFIXES = frozenset({".md", ".markdown", ".txt"})


def read_document(path: Path) -> Document:
    paragraphs = filter(None, map(str.strip, read_text(path).split("\n\n")))
    return Document(path.stem, tuple(map(Passage, paragraphs)))
