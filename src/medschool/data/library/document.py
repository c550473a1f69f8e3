"""What a library's file becomes."""

from dataclasses import dataclass

from medschool.errors import InputError


@dataclass(frozen=True)
class Passage:
    text: str
    heading: str = ""
    """The headings above it, as "Sepsis > Antibiotics". Show and index it with the text."""
    place: str = ""
    """For a citation: "page 3", or a date in a chart."""


@dataclass(frozen=True)
class Document:
    title: str
    passages: tuple[Passage, ...]
    unread: tuple[str, ...] = ()
    """A sentence for each part that could not be read, such as scanned pages."""
    patient: str = ""
    """Whose chart this is, as an opaque id. Empty for any other file."""


class UnreadError(InputError):
    """A file gave no text. The message gives the cause and the fix; the caller names the file."""


def too_large(what: str) -> UnreadError:
    return UnreadError(f"It has more than {what}. Split it into several files.")
