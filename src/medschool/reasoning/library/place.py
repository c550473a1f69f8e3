"""Where a library's index is kept, and whose turn it is to use it."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from medschool.errors import InputError, writing_to
from medschool.reasoning.cache import cache_folder
from medschool.runs.log import owner_only
from medschool.runs.progress import Reporter

_SOURCE = "source"
_PATIENCE_SECONDS = 2


def _indexes() -> Path:
    return cache_folder() / "libraries"


def index_folder(library: Path) -> Path:
    """`library` is resolved, so that every way to name it leads to one index."""
    if _indexes().is_relative_to(library):
        raise InputError(
            f"The index would be kept inside the library, in {_indexes()}. Choose a smaller "
            "library, or set MEDSCHOOL_CACHE to a folder outside it."
        )
    return _indexes() / hashlib.sha256(os.fsencode(library)).hexdigest()[:32]


@contextmanager
def holding(folder: Path, library: Path, reporter: Reporter) -> Iterator[None]:
    """The index, for this thread alone. It is made if it is missing."""
    if not os.path.exists(library):  # noqa: PTH110 - Path.exists raises on long names
        forget_deleted_libraries()
        raise InputError(f"There is no folder or file at {library}.")
    lock = _lock(folder)
    with writing_to(f"the index in {folder.parent} (MEDSCHOOL_CACHE moves it)"):
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        try:
            lock.acquire(_PATIENCE_SECONDS)
        except Timeout:
            reporter.say("Waiting for another process that is indexing this library.")
            lock.acquire()
        try:
            folder.mkdir(0o700, exist_ok=True)
            if _source(folder) != library:
                with open(folder / _SOURCE, "wb", opener=owner_only) as file:
                    file.write(os.fsencode(library))
            yield
        finally:
            lock.release()


def forget_deleted_libraries() -> None:
    """Nothing would open their indexes again, and those hold their text."""
    for folder in _indexes().glob("*/"):
        with suppress(OSError):  # also a `Timeout`: the index is in use
            try:
                _source(folder).stat()
            except (FileNotFoundError, NotADirectoryError):
                with _lock(folder).acquire(0):
                    shutil.rmtree(folder)


def _source(folder: Path) -> Path:
    with suppress(FileNotFoundError):
        return Path(os.fsdecode((folder / _SOURCE).read_bytes().replace(b"\0", b"")))
    return Path()


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), mode=0o600)
