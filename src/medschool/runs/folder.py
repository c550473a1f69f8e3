"""A run folder: settings in `run.json`, one appended row an item in `answers.jsonl`, and pages."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from medschool.errors import InputError, RefusedError, writing_to

FORMAT_VERSION = 1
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
        """Replace a file whole, or not at all."""
        partial = self.path / f".{name}.partial"
        with writing_to(self.path / name):
            try:
                with open(
                    partial, "w", encoding="utf-8", errors="replace", opener=_owner_only
                ) as file:
                    file.writelines(parts)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self.path / name)
            finally:
                partial.unlink(missing_ok=True)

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
            stored = json.loads(record.read_bytes())
            version = int(stored["format_version"])
            if version > FORMAT_VERSION:
                raise RefusedError(f"A newer medschool wrote {self.path}. Upgrade to open it.")
            before = {"job": stored["job"], **stored["settings"]}
        except (ValueError, KeyError, TypeError) as error:
            raise RefusedError(
                f"{record} is damaged or is not medschool's. Choose another --out."
            ) from error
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
        content = self._answers.readall()
        whole = content.rfind(b"\n") + 1
        if whole < len(content):
            self._answers.truncate(whole)
        for line in content[:whole].splitlines():
            # A line that a power cut damaged is an item to do again.
            with suppress(ValueError):
                if isinstance(row := json.loads(line), dict):
                    self.rows.append(row)


def _changes(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in {**before, **now}:
            yield from _changes(before.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif before != now:
        # Longer values are hashes, or prompts that don't belong in a log.
        old, new = json.dumps(before), json.dumps(now)
        quotable = max(len(old), len(new)) <= 12
        yield f"{name} was {old} and is now {new}" if quotable else f"{name} differs"
