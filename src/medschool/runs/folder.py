"""A run folder: settings in `run.json`, one appended row an item in `answers.jsonl`, and pages."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from filelock import FileLock, Timeout

from medschool.errors import InputError, RefusedError, writing_to

FORMAT_VERSION = 1
RUNS = Path("medschool-runs")
"""Where folders go without --out."""
SYNC_SECONDS = 2.0
_OWN_FILES = ("answers.jsonl", "report.html", "answers.html")


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class RunFolder:
    """Open it with `with`. One process at a time may, and only with the settings that began it.

    `settings` is everything that decides the result. `record` is all of `run.json`; a job may add
    to it and call `save_record`.
    """

    def __init__(self, path: Path, job: str, settings: Mapping[str, Any]) -> None:
        self.path = path
        self.record: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "job": job,
            "settings": json.loads(json.dumps(settings)),
        }
        self.rows: list[dict[str, Any]] = []
        """The rows that were stored before, oldest first."""
        self._synced = time.monotonic()

    def __enter__(self) -> Self:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. --out must name a folder.")
        with ExitStack() as stack, writing_to(self.path):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                # The system releases this lock when its process dies, even by kill -9.
                stack.enter_context(FileLock(self.path / ".lock", timeout=0, mode=0o600))
            except Timeout as error:
                raise RefusedError(
                    f"Another process is writing {self.path}. Wait for it, or choose another --out."
                ) from error
            self._check_record()
            self.save_record()
            self._answers = stack.enter_context(
                open(self.path / "answers.jsonl", "a+b", buffering=0, opener=_owner_only)
            )
            self._read_rows()
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._open, writing_to(self.path):
            os.fsync(self._answers.fileno())

    def append(self, row: Mapping[str, Any]) -> None:
        """Unbuffered, so that a killed process loses nothing that it had finished."""
        line = memoryview(json.dumps(row, allow_nan=False).encode() + b"\n")
        with writing_to(self.path / "answers.jsonl"):
            while line:
                line = line[self._answers.write(line) :]
            if time.monotonic() - self._synced > SYNC_SECONDS:
                os.fsync(self._answers.fileno())
                self._synced = time.monotonic()

    def save_record(self) -> None:
        self.write_json("run.json", self.record)

    def write_json(self, name: str, value: object) -> None:
        self.write(name, [json.dumps(value, indent=2, ensure_ascii=False), "\n"])

    def read_json(self, name: str) -> Any:
        """None if the file is missing or damaged."""
        with suppress(OSError, ValueError):
            return json.loads((self.path / name).read_bytes())
        return None

    def write(self, name: str, parts: Iterable[str]) -> None:
        write_whole(self.path / name, parts)

    def _check_record(self) -> None:
        record, answers = self.path / "run.json", self.path / "answers.jsonl"
        if not record.exists():
            if foreign := [name for name in _OWN_FILES if (self.path / name).exists()]:
                raise RefusedError(
                    f"{self.path} has {foreign[0]} but no run.json, so it is not a run that can be "
                    "continued. Choose another --out."
                )
            return
        try:
            stored = _read_record(self.path)
        except ValueError as error:
            raise RefusedError(f"{error} Choose another --out.") from error
        before = {"job": stored["job"], **stored["settings"]}
        changes = list(_changes(before, {"job": self.record["job"], **self.record["settings"]}))
        if not changes:
            self.record = stored
        elif answers.exists() and answers.stat().st_size:
            raise RefusedError(
                f"{self.path} holds a run with other settings: {'; '.join(changes[:8])}. "
                "Use the same settings to continue it, or choose another --out."
            )
        else:  # nothing was answered, so nothing is lost by starting afresh
            for name in _OWN_FILES:
                (self.path / name).unlink(missing_ok=True)

    def _read_rows(self) -> None:
        self._answers.seek(0)
        with open(self._answers.fileno(), "rb", closefd=False) as file:
            whole = 0
            for _, end, row in _whole_lines(file):
                whole = end
                if row is not None:
                    self.rows.append(row)
            if whole < file.tell():
                self._answers.truncate(whole)


class StoredRun:
    """A run folder to read. It is neither locked nor changed, so its job may still be running."""

    def __init__(self, path: Path, job: str) -> None:
        self.path = path
        with self._reading():
            if not (path / "run.json").is_file():
                found = "is not a folder" if path.exists() else "does not exist"
                raise InputError(
                    f"{path} {'has no run.json' if path.is_dir() else found}. "
                    f"Name a run folder that `medschool {job}` wrote."
                )
            try:
                self.record = _read_record(path)
            except ValueError as error:
                raise InputError(f"{error} Name a folder that `medschool {job}` wrote.") from error
        if self.record["job"] != job:
            raise InputError(f"{path} is another job's run. Name one that `medschool {job}` wrote.")

    def rows(self, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Stream a JSONL file's rows, each with its offset for `row_at`. No file has no rows."""
        with self._reading(), suppress(FileNotFoundError), (self.path / name).open("rb") as file:
            yield from ((start, row) for start, _, row in _whole_lines(file) if row is not None)

    def row_at(self, name: str, offset: int) -> dict[str, Any]:
        with self._reading(), (self.path / name).open("rb") as file:
            file.seek(offset)
            row = _parse_row(file.readline())
        if row is None:
            raise InputError(f"{self.path / name} changed while it was read. Try again.")
        return row

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Can't read {error.filename or self.path}: {error.strerror or error}. "
                "Check its name, and that the run is yours: only its owner can read it."
            ) from error


def write_whole(path: Path, parts: Iterable[str]) -> None:
    """Replace a file whole, or not at all. Only its owner can read it."""
    partial = path.with_name(f".{path.name}.partial")
    with writing_to(path):
        try:
            with open(partial, "w", encoding="utf-8", errors="replace", opener=_owner_only) as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _read_record(folder: Path) -> dict[str, Any]:
    """Raises a `ValueError` that says so if `run.json` is damaged."""
    path = folder / "run.json"
    with suppress(ValueError, KeyError, TypeError, OverflowError):
        record: dict[str, Any] = json.loads(path.read_bytes())
        if int(record["format_version"]) > FORMAT_VERSION:
            raise RefusedError(f"A newer medschool wrote {folder}. Upgrade to open it.")
        if "job" in record and isinstance(record["settings"], dict):
            return record
    raise ValueError(f"{path} is damaged or is not medschool's.")


def _whole_lines(file: BinaryIO) -> Iterator[tuple[int, int, dict[str, Any] | None]]:
    """Each line's start, end and row. A last line without its newline is torn, and is left out."""
    start = 0
    for line in file:
        if not line.endswith(b"\n"):
            return
        yield start, start + len(line), _parse_row(line)
        start += len(line)


def _parse_row(line: bytes) -> dict[str, Any] | None:
    # A line that a power cut damaged is an item to do again.
    with suppress(ValueError):
        if isinstance(row := json.loads(line), dict):
            return row
    return None


def _changes(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in {**before, **now}:
            yield from _changes(before.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif before != now:
        # Longer values are hashes, or prompts that don't belong in a log.
        old, new = json.dumps(before), json.dumps(now)
        quotable = max(len(old), len(new)) <= 12
        yield f"{name} was {old} and is now {new}" if quotable else f"{name} differs"
