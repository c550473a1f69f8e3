"""A run folder: settings in `run.json`, one appended row an item in `answers.jsonl`, and pages."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from medschool.errors import InputError, RefusedError, writing_to
from medschool.runs.log import Log, owner_only, parse_row, whole_lines

FORMAT_VERSION = 1
RUNS = Path("medschool-runs")
"""Where folders go without --out."""
_LOGS = ("answers.jsonl", "preparation.jsonl", "steps.jsonl")
_OWN_FILES = (*_LOGS, "asked-questions.jsonl", "report.html", "answers.html")


class RunFolder:
    """Open it with `with`. One process at a time may, and only with the settings that began it.

    `settings` is everything that decides the result. `record` is all of `run.json`; a job may add
    to it and call `save_record`. Files that match `products` are never written over by another run.
    `option` is the one by which users choose the folder.
    """

    def __init__(
        self,
        path: Path,
        job: str,
        settings: Mapping[str, Any],
        products: Sequence[str] = (),
        option: str = "--out",
    ) -> None:
        self.path, self._products, self._option = path, products, option
        self.record: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "job": job,
            "settings": json.loads(json.dumps(settings)),
        }

    def __enter__(self) -> Self:
        refuse_a_file(self.path, self._option)
        with ExitStack() as stack, writing_to(self.path):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                # The system releases this lock when its process dies, even by kill -9.
                stack.enter_context(FileLock(self.path / ".lock", timeout=0, mode=0o600))
            except Timeout as error:
                raise RefusedError(
                    f"Another process is writing {self.path}. "
                    f"Wait for it, or choose another {self._option}."
                ) from error
            self._check_record()
            self.save_record()
            answers = stack.enter_context(closing(Log(self.path / "answers.jsonl")))
            self.rows, self.append = answers.rows, answers.append
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @cached_property
    def preparation(self) -> Log:
        """For work that comes before the answers, or is shared between them."""
        return self._open.enter_context(closing(Log(self.path / "preparation.jsonl")))

    @cached_property
    def steps(self) -> Log:
        """For a training run's losses."""
        return self._open.enter_context(closing(Log(self.path / "steps.jsonl")))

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
        products = [path.name for pattern in self._products for path in self.path.glob(pattern)]
        if not (self.path / "run.json").exists():
            if foreign := [name for name in _OWN_FILES if (self.path / name).exists()] + products:
                raise RefusedError(
                    f"{self.path} has {foreign[0]} but no run.json, so it is not a run that can be "
                    f"continued. Choose another {self._option}."
                )
            return
        try:
            stored = _read_record(self.path)
        except ValueError as error:
            raise RefusedError(f"{error} Choose another {self._option}.") from error
        before = {"job": stored["job"], **stored["settings"]}
        changes = list(_changes(before, {"job": self.record["job"], **self.record["settings"]}))
        logged = any(log.exists() and log.stat().st_size for log in map(self.path.joinpath, _LOGS))
        if not changes:
            self.record = stored
        elif logged or products or "result" in stored:
            raise RefusedError(
                f"{self.path} holds a run with other settings: {'; '.join(changes[:8])}. "
                f"Use the same settings to continue it, or choose another {self._option}."
            )
        else:  # nothing was answered, so nothing is lost by starting afresh
            for name in _OWN_FILES:
                (self.path / name).unlink(missing_ok=True)


def run_at(place: str | os.PathLike[str], job: str) -> "StoredRun | None":
    """None unless it is a folder of that job's. It may as well be a Hub id or a URL."""
    folder = Path(os.path.expanduser(place))  # noqa: PTH111 - Path's raises on an unknown user
    try:
        return StoredRun(folder, job)
    except InputError:
        return None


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
            yield from ((start, row) for start, _, row in whole_lines(file) if row is not None)

    def row_at(self, name: str, offset: int) -> dict[str, Any]:
        with self._reading(), (self.path / name).open("rb") as file:
            file.seek(offset)
            row = parse_row(file.readline())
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


def run_path(out: Path | None, model: str, words: str, settings: Mapping[str, Any]) -> Path:
    """Without `out`, the same command finds its run again, and any other gets its own folder."""
    if out:
        return out.expanduser()
    name = f"{model.split('/')[-1][:40]} {words} {hashed(settings)[:8]}"
    return RUNS / re.sub(r"[^\w.]+", "-", name)


def refuse_a_file(folder: Path, option: str = "--out") -> None:
    if os.path.lexists(folder) and not os.path.isdir(folder):  # noqa: PTH112 - Path's may raise
        raise InputError(f"{folder} is a file. {option} must name a folder.")


def hashed(value: object) -> str:
    """For settings that are too long, or too private, to store as they are."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_whole(path: Path, parts: Iterable[str]) -> None:
    """Replace a file whole, or not at all. Only its owner can read it."""
    with (
        replacing(path) as partial,
        open(partial, "w", encoding="utf-8", errors="replace", opener=owner_only) as file,
    ):
        file.writelines(parts)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which then takes the place of `path`."""
    partial = path.with_name(f".{path.name}.partial")
    with writing_to(path):
        try:
            yield partial
            partial.chmod(0o600)
            with partial.open("rb+") as file:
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


def _changes(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in {**before, **now}:
            yield from _changes(before.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif before != now:
        # Longer values are hashes, or prompts that don't belong in a log.
        old, new = json.dumps(before), json.dumps(now)
        quotable = max(len(old), len(new)) <= 12
        yield f"{name} was {old} and is now {new}" if quotable else f"{name} differs"
