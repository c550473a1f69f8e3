"""What a library holds at one time, and its stored copy."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from medschool.data.library import VERSION as READERS
from medschool.reasoning.library.files import File, Unread
from medschool.reasoning.library.words import Words
from medschool.reasoning.nearest import read_arrays, write_arrays

_FORMAT = 3
"""Raise it when `File`, `Entry.indexed` or the terms of `Words` change."""


class Entry(NamedTuple):
    file: str
    title: str
    heading: str
    place: str
    text: str

    @property
    def indexed(self) -> str:
        """A passage seldom repeats its subject or its date."""
        above = dict.fromkeys(filter(None, (self.title, self.heading)))
        return "\n".join((*above, self.text))


class Contents:
    def __init__(self, files: Mapping[str, File], words: Words | None = None) -> None:
        self.files = files
        self.entries = [
            Entry(name, file.title, *passage)
            for name, file in files.items()
            for passage in file.passages
        ]
        self.unread = tuple(
            Unread(name, reason) for name, file in files.items() for reason in file.unread
        )
        self.patients = {file.patient for file in files.values()} - {""}
        self.words = words or Words.of(entry.indexed for entry in self.entries)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Empty if what is there is damaged, or of another version."""
        arrays = read_arrays(path)
        try:
            if arrays.pop("version").tolist() != [_FORMAT, READERS]:
                return cls({})
            files = json.loads(arrays.pop("files").tobytes())
            return cls({name: File(*file) for name, file in files.items()}, Words(arrays))
        except KeyError:
            return cls({})

    def save(self, path: Path) -> None:
        files = np.frombuffer(json.dumps(self.files).encode(), np.uint8)
        write_arrays(path, {"version": [_FORMAT, READERS], "files": files, **self.words.arrays})

    def changed_to(self, files: Mapping[str, File]) -> "Contents":
        """Renaming or touching a file seldom changes what is searched."""

        def texts(files: Mapping[str, File]) -> list[tuple[str, list[list[str]]]]:
            return [(file.title, file.passages) for file in files.values() if file.passages]

        return Contents(files, self.words if texts(files) == texts(self.files) else None)

    @cached_property
    def digest(self) -> str:
        hashed = hashlib.sha256()
        for entry in self.entries:
            hashed.update(json.dumps(entry).encode())
        return hashed.hexdigest()
