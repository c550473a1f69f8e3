"""A JSONL file that is appended to, and that survives a crash in mid-write."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from medschool.errors import writing_to

SYNC_SECONDS = 2.0


def owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class Log:
    def __init__(self, path: Path) -> None:
        self._path, self._synced = path, time.monotonic()
        self.rows: list[dict[str, Any]] = []
        """The rows that were stored before, oldest first."""
        with writing_to(path):
            self._file = open(path, "a+b", buffering=0, opener=owner_only)  # noqa: SIM115 - see close
            self._file.seek(0)
            with open(self._file.fileno(), "rb", closefd=False) as file:
                whole = 0
                for _, end, row in whole_lines(file):
                    whole = end
                    if row is not None:
                        self.rows.append(row)
                if whole < file.tell():
                    self._file.truncate(whole)

    def append(self, row: Mapping[str, Any]) -> None:
        """Unbuffered, so that a killed process loses nothing that it had finished."""
        line = memoryview(json.dumps(row, allow_nan=False).encode() + b"\n")
        with writing_to(self._path):
            while line:
                line = line[self._file.write(line) :]
            if time.monotonic() - self._synced > SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def close(self) -> None:
        with self._file, writing_to(self._path):
            os.fsync(self._file.fileno())


def whole_lines(file: BinaryIO) -> Iterator[tuple[int, int, dict[str, Any] | None]]:
    """Each line's start, end and row. A last line without its newline is torn, and is left out."""
    start = 0
    for line in file:
        if not line.endswith(b"\n"):
            return
        yield start, start + len(line), parse_row(line)
        start += len(line)


def parse_row(line: bytes) -> dict[str, Any] | None:
    # A line that a power cut damaged is an item to do again.
    with suppress(ValueError):
        if isinstance(row := json.loads(line), dict):
            return row
    return None
