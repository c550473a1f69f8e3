"""The database appears whole or not at all, for its owner only."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from medschool.errors import InputError, RefusedError, writing_to


def check_free(out: Path, *, replace: bool) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file name, such as hospital.duckdb.")
    for ending in (".wal", "-wal", "-journal"):
        # The engine would play it into the new database.
        if (log := out.with_name(out.name + ending)).exists():
            raise RefusedError(f"{log} is there, so {out} may be in use. Choose another --out.")
    if not os.path.lexists(out):
        return
    if not replace:
        raise RefusedError(f"{out} already exists. Choose another --out, or give --replace.")
    with writing_to(out), out.open("rb") as file:
        start = file.read(16)
    if start and not start.startswith(b"SQLite format 3") and start[8:12] != b"DUCK":
        raise RefusedError(f"{out} is not a database, so it is not replaced. Choose another --out.")


@contextmanager
def private_folder(out: Path) -> Iterator[Path]:
    """Beside `out`: on its disk, and where the user chose to keep patients' data."""
    with writing_to(out):
        beside = next(folder for folder in out.absolute().parents if folder.exists())
        with TemporaryDirectory(prefix=f".{out.name}.", suffix=".partial", dir=beside) as name:
            yield Path(name)


def publish(file: Path, out: Path, *, replace: bool) -> None:
    file.chmod(0o600)
    with file.open("rb+") as opened:
        os.fsync(opened.fileno())
    check_free(out, replace=replace)
    out.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.replace(out)
