"""Notes and standing instructions, each filed under its library and patient."""

import codecs
import json
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from medschool.errors import InputError, writing_to
from medschool.runs.folder import replacing
from medschool.runs.log import owner_only

LONGEST_NOTE, MOST_NOTES = 2000, 200


class Note(NamedTuple):
    kind: Literal["note", "instruction"]
    text: str


class Scope(NamedTuple):
    library: str = ""
    patient: str = ""


class _Page(BaseModel):
    library: str
    patient: str
    notes: list[Note]


class _File(BaseModel):
    medschool_notes: Literal[1]
    pages: list[_Page]


class Notebook:
    """Without a `path`, nothing is written, and the notes end with the conversation."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path and path.expanduser().resolve()
        self._unstored: dict[Scope, list[Note]] = {}

    def read(self, scope: Scope) -> tuple[Note, ...]:
        return tuple(self._pages().get(scope, ()))

    def count_elsewhere(self, scope: Scope) -> int:
        return sum(len(notes) for other, notes in self._pages().items() if other != scope)

    def add(self, scope: Scope, note: Note) -> None:
        if len(note.text) > LONGEST_NOTE:
            raise InputError(
                f"A note may have {LONGEST_NOTE:,} characters. Put longer text in a library."
            )

        def with_it(notes: list[Note]) -> list[Note]:
            if note not in notes and len(notes) >= MOST_NOTES:
                raise InputError(f"There are {MOST_NOTES} notes already. Delete some with /forget.")
            return notes if note in notes else [*notes, note]

        self._change(scope, with_it)

    def remove(self, scope: Scope, *unwanted: Note) -> None:
        self._change(scope, lambda notes: [note for note in notes if note not in unwanted])

    def _pages(self) -> dict[Scope, list[Note]]:
        """Read at each turn, so that what one terminal deletes is gone in another."""
        if self.path is None:
            return self._unstored
        try:
            stored = self.path.read_bytes().removeprefix(codecs.BOM_UTF8)
            pages = _File.model_validate_json(stored).pages if stored else []
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise InputError(f"Can't read the notes in {self.path}: {error.strerror}.") from error
        except ValidationError:  # its message would quote the notes
            raise InputError(
                f"{self.path} is not a file of notes that this `medschool ask` wrote, and is left "
                "as it is. Name another file for --notes."
            ) from None
        return {Scope(page.library, page.patient): page.notes for page in pages}

    def _change(self, scope: Scope, change: Callable[[list[Note]], list[Note]]) -> None:
        if self.path is None:
            self._unstored[scope] = change(self._unstored.get(scope, []))
            return
        with writing_to(self.path):
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), mode=0o600):
                pages = self._pages()
                pages[scope] = change(pages.get(scope, []))
                kept = [key._asdict() | {"notes": notes} for key, notes in pages.items() if notes]
                with (
                    replacing(self.path) as partial,
                    open(partial, "w", encoding="utf-8", opener=owner_only) as file,
                ):
                    json.dump({"medschool_notes": 1, "pages": kept}, file, indent=1)
