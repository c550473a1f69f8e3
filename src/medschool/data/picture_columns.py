"""The pictures that a table's rows name, as files that are known to be readable."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from medschool.data import cells
from medschool.data.columns import IMAGES, plain_name
from medschool.data.question import PictureFile
from medschool.data.rows import Row, RowError
from medschool.errors import InputError

MOST_PICTURES = 32
_LIKE_PICTURES = re.compile(r"(image|img|picture|photo|figure)s?(file)?(name|path)?s?\d*")


class PictureFinder:
    """Names are relative to the table, or to a folder `images` beside it."""

    def __init__(self, table: Path, *folders: str) -> None:
        self._folders = [table.parent / name for name in ("", "images", *folders)]
        self._read = cache(_checked)

    def path(self, name: str) -> Path | None:
        name = os.path.expanduser(name.strip().replace("\\", "/"))  # noqa: PTH111 - Path's may raise
        return next(filter(os.path.isfile, (folder / name for folder in self._folders)), None)

    def files(self, cell: object) -> list[PictureFile]:
        names = self._names(cell)
        if len(names) > MOST_PICTURES:
            raise RowError(f"a question may have {MOST_PICTURES} pictures. Remove some.")
        return [self._file(name) for name in names]

    def _names(self, cell: object) -> list[str]:
        if not cells.is_set(cell):
            return []
        listed = cells.unpacked(cell)
        names = listed if isinstance(listed, list) else [listed]
        if not all(isinstance(name, str) for name in names):
            raise RowError("a picture must be named by its file. Save it beside this one.")
        return [
            part
            for name in map(str, names)
            for part in ([name] if self.path(name) else re.split(r"[;,|\n]", name))
            if part.strip()
        ]

    def _file(self, name: str) -> PictureFile:
        if re.match(r"\s*(https?|data):", name):
            raise RowError("pictures are never downloaded. Save it, and give its file's name.")
        if (path := self.path(name)) is None:
            raise RowError(
                "this question needs an image, and its file is not there. Give its path from this "
                'file\'s folder, or put it in a folder "images" there.'
            )
        return self._read(path)


def _checked(path: Path) -> PictureFile:
    from medschool.data.pictures import read_picture  # imports NumPy

    try:
        return PictureFile(path.absolute(), read_picture(path).digest)
    except InputError as error:
        raise RowError(str(error)) from error


def with_picture_files(table: Path, rows: Sequence[Row]) -> list[Row]:
    """The cells that name pictures become `Row.pictures`, or else the row's problem."""
    finder = PictureFinder(table)

    def names_pictures(column: str) -> bool:
        if plain_name(column) in IMAGES:
            return True
        # "Image 2" or "photo" may be anything, unless it names a file.
        return bool(_LIKE_PICTURES.fullmatch(plain_name(column))) and any(
            isinstance(name := row.values.get(column), str) and finder.path(name) for row in rows
        )

    columns = set(filter(names_pictures, {column for row in rows for column in row.values}))

    def changed(row: Row) -> Row:
        named = (cell for column, cell in row.values.items() if column in columns)
        row = replace(row, values={k: v for k, v in row.values.items() if k not in columns})
        try:
            return replace(row, pictures=tuple(f for cell in named for f in finder.files(cell)))
        except RowError as error:
            return replace(row, problem=row.problem or str(error))

    return list(map(changed, rows) if columns else rows)
