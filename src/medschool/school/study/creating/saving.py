"""A new study's folder. Nothing is ever written over, and a failure leaves nothing behind."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from medschool.errors import InputError, RefusedError, writing_to
from medschool.runs.log import owner_only
from medschool.school.study.storage import FILE, is_study


def check_free(folder: Path) -> None:
    if os.path.lexists(folder) and not os.path.isdir(folder):  # noqa: PTH112 - Path's may raise
        raise InputError(f"{folder} is a file. --out must name a folder.")
    if is_study(folder):
        raise _taken(folder)
    with writing_to(folder), suppress(FileNotFoundError):
        if any(folder.iterdir()):
            raise RefusedError(f"{folder} is not empty. Choose a new folder for --out.")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Of two commands that want the folder at once, the second is refused."""
    with ExitStack() as undo:
        with writing_to(folder):
            for missing in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
                with suppress(FileExistsError):
                    missing.mkdir(mode=0o700)
                    undo.callback(_remove_if_empty, missing)
            try:
                os.close(owner_only(str(folder / FILE), os.O_CREAT | os.O_EXCL))
            except FileExistsError as error:
                raise _taken(folder) from error
        undo.callback((folder / FILE).unlink)
        yield
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _taken(folder: Path) -> RefusedError:
    return RefusedError(
        f"{folder} already holds a study, and its ratings would be lost. Choose another --out."
    )
