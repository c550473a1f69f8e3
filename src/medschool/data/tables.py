"""The one table reader: any supported file becomes rows that know where they came from."""

import gzip
import io
import math
import re
import zlib
from pathlib import Path

import charset_normalizer

from medschool.data.grids import NoHeaderError, delimited_table, workbook_table
from medschool.data.json_rows import json_table, looks_like_json
from medschool.data.lists import list_table, text_lines
from medschool.data.liveqa import liveqa_table, looks_like_xml
from medschool.data.rows import MAX_BYTES, HeaderFinder, Row, Table
from medschool.errors import InputError

_ZIP = b"PK\x03\x04"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Windows-1252 decodes almost any bytes, so only this much noise tells other encodings from it.
_NOISE = 0.5
# µ, °, accents, dashes and quotes in UTF-8. As Windows-1252 they are "Âµ" and the like.
_COMMON_UTF_8 = re.compile(rb"[\xc2\xc3][\xa1-\xbf]|\xe2\x80")


def read_table(path: Path, find_header: HeaderFinder, first: int | None = None) -> Table:
    """Read CSV, TSV, XLSX, JSON, JSON Lines, Parquet or LiveQA's XML, recognised from the content.

    `find_header` gets the first rows of a sheet or delimited file. It returns the index of the
    first row of data and the columns' names, or None if these rows are not the wanted table.
    A caller that needs only the `first` so many rows may get more, but need not wait for all.
    """
    content = _read_bytes(path)
    if content.startswith(b"PAR1"):
        return _parquet_table(path, first)
    if content.startswith(_ZIP):
        return workbook_table(path, content, find_header)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{path} is an old or password-protected Office file. Save it as plain XLSX or CSV."
        )
    text = _decode(path, content)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if looks_like_xml(text):
        return liveqa_table(path, text)
    if not looks_like_json(text):
        try:
            return delimited_table(path, text, find_header)
        except NoHeaderError:
            # JSON that begins with a stray line deserves JSON's message, which names that line.
            if not path.suffix.lower().startswith(".json"):
                raise
    return json_table(path, text, first)


def read_list(path: Path) -> Table | None:
    """Read a text file or workbook as a plain list of questions. None if it is not one."""
    content = _read_bytes(path)
    if not content.startswith(_ZIP):
        return list_table(path, text_lines(_decode(path, content)))
    from medschool.data.workbooks import read_sheets

    table = Table("list", [])
    for sheet in read_sheets(path, content):
        if sheet.visible and (found := list_table(path, sheet.lines)):
            table.rows.extend(found.rows)
            table.notes.extend([*found.notes, *sheet.hidden_rows_note(path)])
        elif sheet.lines:
            reason = "is not a list of questions" if sheet.visible else "is hidden"
            table.notes.append(f"{path}: sheet {sheet.title} {reason}, and was left out.")
    return table if table.rows else None


def read_text(path: Path) -> str:
    """Read a text file as people save them, with every line ending as a newline."""
    return _decode(path, _read_bytes(path))


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # The size is checked first so that refusal is quick; the bounded read covers pipes.
            if path.stat().st_size <= MAX_BYTES:
                content = _unzipped(path, file.read(MAX_BYTES + 1))
                if len(content) <= MAX_BYTES:
                    return content
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB. Split it into several files.")


def _unzipped(path: Path, content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file. Copy or download it again.") from error


def _decode(path: Path, content: bytes) -> str:
    # Medical symbols look like noise to the detector, which would then pass over valid UTF-8.
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match) or (match.encoding == "cp1252" and match.chaos > _NOISE):
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 "
            '(in Excel, "CSV UTF-8").'
        )
    if match.encoding == "cp1252" and (stray := _COMMON_UTF_8.search(content)):
        line = content.count(b"\n", 0, stray.start()) + 1
        raise InputError(
            f"{path} mixes encodings: line {line} is UTF-8, but another is not. "
            "Mend the special characters in an editor, and save it as UTF-8."
        )
    return str(match).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _parquet_table(path: Path, first: int | None) -> Table:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
        groups = (file.metadata.row_group(i) for i in range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB. Split it.")
        records = file.read().slice(0, first).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} is a damaged Parquet file. Copy or download it again.") from error
    return Table("parquet", [Row(f"row {n}", record) for n, record in enumerate(records, 1)])
