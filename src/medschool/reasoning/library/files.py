"""A library's files: finding them, and reading those that have changed."""

import os
import stat
import time
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from medschool.data.library import SUFFIXES, UnreadError, read_document
from medschool.errors import InputError
from medschool.runs.progress import Reporter

MOST_FILES = 200_000
MOST_PASSAGES = 1_000_000
UNSUPPORTED = f"Not a kind of file that a library reads ({', '.join(sorted(SUFFIXES))})."

_CLUTTER = {"__MACOSX", "Thumbs.db", "desktop.ini"}
_HIDDEN = (".", "~$")  # the second is Word's mark on a document that is open
_SECOND = 1_000_000_000


class Unread(NamedTuple):
    """A file, or a part of one, that no search can find."""

    file: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


class File(NamedTuple):
    """Of plain lists, so that it is the same after a round trip through JSON."""

    stamp: str
    """It changes when the file does. An empty one has the file read again."""
    title: str
    patient: str
    passages: list[list[str]]
    """Heading, place and text."""
    unread: list[str]


def read_files(root: Path, known: Mapping[str, File], reporter: Reporter) -> dict[str, File]:
    """By name, relative to `root`. One that is `known` and unchanged is not opened."""
    files: dict[str, File] = {}
    changed = []
    for name, path, status in _found(root):
        if isinstance(status, OSError):
            files[name] = _unread(f"It can't be opened: {status.strerror}.")
        elif not stat.S_ISREG(status.st_mode) or Path(name).suffix.lower() not in SUFFIXES:
            files[name] = _unread(UNSUPPORTED)
        elif (stamp := _stamp(status)) and name in known and known[name].stamp == stamp:
            files[name] = known[name]
        else:
            changed.append((name, path, stamp))
        if len(files) + len(changed) > MOST_FILES:
            raise InputError(f"{root} has over {MOST_FILES:,} files. Choose a smaller folder.")
    passages = sum(len(file.passages) for file in files.values())
    if changed:
        with reporter.counting("Reading", 0, len(changed)) as advance:
            for name, path, stamp in changed:
                files[name] = _read(Path(path), stamp)
                if (passages := passages + len(files[name].passages)) > MOST_PASSAGES:
                    raise InputError(f"{root} has over {MOST_PASSAGES:,} passages. Split it.")
                advance()
    return dict(sorted(files.items()))


def _found(root: Path) -> Iterator[tuple[str, str, os.stat_result | OSError]]:
    """No folder is entered twice. Links come last, so that a folder keeps its own name."""
    waiting, entered = deque([("", str(root))]), set()
    while waiting:
        name, path = waiting.pop()
        try:
            status = os.stat(path)  # noqa: PTH116 - a Path for each file would double the time
            if not stat.S_ISDIR(status.st_mode):
                yield name or root.name, path, status
            elif (real := os.path.realpath(path)) not in entered:
                entered.add(real)
                for child in sorted(os.scandir(path), key=lambda child: child.name):
                    if not child.name.startswith(_HIDDEN) and child.name not in _CLUTTER:
                        add = waiting.appendleft if child.is_symlink() else waiting.append
                        add((f"{name}/{child.name}".lstrip("/"), child.path))
        except OSError as error:
            if not name:
                raise InputError(f"Can't read the library {root}: {error.strerror}.") from error
            yield name, path, error


def _stamp(status: os.stat_result) -> str:
    """A copy may keep the size and the time of writing, but not the time of change."""
    # A second save within one tick of the file system's clock would leave no trace.
    tick = _SECOND // 50 if status.st_mtime_ns % _SECOND else 2 * _SECOND
    if abs(time.time_ns() - status.st_ctime_ns) < tick:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read(path: Path, stamp: str) -> File:
    try:
        document = read_document(path)
    except UnreadError as error:
        may_pass = isinstance(error.__cause__, OSError)
        return _unread(str(error), "" if may_pass else stamp)
    except MemoryError:
        raise
    except Exception as error:  # its message might quote the file
        return _unread(f"Reading it failed with {type(error).__name__}. Save it in another format.")
    title = document.title.encode(errors="replace").decode()  # a file's name may not be Unicode
    passages = [[passage.heading, passage.place, passage.text] for passage in document.passages]
    return File(stamp, title, document.patient, passages, list(document.unread))


def _unread(reason: str, stamp: str = "") -> File:
    return File(stamp, "", "", [], [reason])
