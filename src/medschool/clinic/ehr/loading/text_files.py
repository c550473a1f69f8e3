"""Text files of any size, as people save them."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from medschool.errors import InputError

_STRAY = re.compile("[\udc80-\udcff\0]")


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
            yield cast("IO[bytes]", file)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file. Copy or download it again.") from error
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error


def head(path: Path, size: int) -> bytes:
    with opened(path) as file:
        return file.read(size)


def unicode_encoding(path: Path) -> str:
    start = head(path, 4)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return {0: "utf-16-be", 1: "utf-16-le"}.get(start.find(b"\0"), "utf-8-sig")


def lines(path: Path) -> Iterator[str]:
    """UTF-8, UTF-16 or Windows-1252, each line ending in a plain newline."""
    number, utf_8, windows = 0, 0, 0
    with opened(path) as file:
        try:
            text = io.TextIOWrapper(file, unicode_encoding(path), "surrogateescape")
            for number, line in enumerate(text, 1):
                if "\0" in line:
                    raise InputError(
                        f"{path}, line {number:,} has a NUL character, which text doesn't. "
                        'Remove it, or save the file as UTF-8 (in Excel, "CSV UTF-8").'
                    )
                if not line.isascii():
                    if _STRAY.search(line):
                        windows = windows or number
                        line = line.encode(errors="surrogateescape").decode("cp1252")
                    else:
                        utf_8 = utf_8 or number
                    if utf_8 and windows:
                        raise InputError(
                            f"{path} mixes encodings: line {utf_8:,} is UTF-8, but line "
                            f"{windows:,} is not. Mend its special characters, and save as UTF-8."
                        )
                yield line
        except UnicodeError:
            raise InputError(
                f"{path}, line {max(number, 1):,}: this is not text in UTF-8, UTF-16 or "
                'Windows-1252. Save it as UTF-8 (in Excel, "CSV UTF-8").'
            ) from None
