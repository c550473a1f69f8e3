"""The string values of JSON and JSON Lines, each a document."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from medschool.school.audit.overlap.folding import END_OF_RECORD, END_OF_STRING
from medschool.school.audit.overlap.pieces import Reading

LONGEST_LINE = 1 << 21
"""A longer one is streamed, not parsed."""
_LINES_AT_ONCE = 64
_SMALL = 2000
"""Settings and counts beside a corpus may have no strings, but a larger file should."""
_BROKEN = "is not valid JSON, so it is damaged or cut short. Copy it again, or mend it"
_DECODER = json.JSONDecoder(strict=False, parse_int=len, parse_float=len)
_UNFINISHED = re.compile(rb"(\\u[dD][89abAB]\w\w)?(\\(u\w{0,3})?)?\Z")
_BAD_ESCAPE = re.compile(rb"\\(?![/bfnrt]|u[0-9a-fA-F]{4})")
_BETWEEN_STRINGS = b" \t\r\n[]{},:+-.0123456789EtruefalsnNIiy"


def of_lines(chunks: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    rest, has_text = b"", False

    def long_line() -> Iterator[bytes]:
        nonlocal rest
        begun, rest = rest, b""
        yield begun
        for chunk in chunks:
            part, newline, rest = chunk.partition(b"\n")
            yield part
            if newline:
                return

    for chunk in chain(chunks, [None]):
        *lines, rest = (rest + (b"\n" * bool(rest) if chunk is None else chunk)).split(b"\n")
        yield (records := _records(lines, reading))
        has_text = has_text or END_OF_STRING in records
        if len(rest) > LONGEST_LINE:
            has_text = True
            yield from of_stream(long_line(), reading, END_OF_STRING, reading.units)
            yield END_OF_RECORD
            reading.units += 1
    if not has_text and reading.size > _SMALL:
        reading.fail("has no text in it. If it holds token ids, decode them first")


def _records(lines: Sequence[bytes], reading: Reading) -> bytes:
    parts: list[bytes] = []
    for start in range(0, len(lines), _LINES_AT_ONCE):
        some = lines[start : start + _LINES_AT_ONCE]
        if (records := _parsed(some)) is not None:
            _add_strings(records, parts)
            continue
        for number, line in enumerate(some, reading.units + start):
            line = line.removeprefix(BOM_UTF8)
            if (records := _parsed([line.strip() or b"null"])) is not None:
                _add_strings(records, parts)
            else:  # it may be JSON that was cut short, or plain text
                reading.fail(_BROKEN, number)
                parts += of_stream([line], reading, END_OF_STRING, number)
                parts += (END_OF_STRING, line, END_OF_RECORD)
    reading.units += len(lines)
    return b"".join(parts)


def _parsed(lines: Sequence[bytes]) -> list[Any] | None:
    try:
        records: list[Any] = _DECODER.decode((b"[%s]" % b",".join(lines)).decode())
    except (ValueError, RecursionError):
        return None
    return records if len(records) == len(lines) else None


def _add_strings(records: Iterable[Any], parts: list[bytes]) -> None:
    for record in records:
        values = [*record.values()] if type(record) is dict else [record]
        for value in values:
            kind = type(value)
            if kind is str:
                parts.append(value.encode("utf-8", "replace"))
                parts.append(END_OF_STRING)
            elif kind is dict:
                values += value.values()
            elif kind is list:
                values += value
        parts.append(END_OF_RECORD)


def of_stream(
    chunks: Iterable[bytes], reading: Reading, separator: bytes, line: int | None = None
) -> Iterator[bytes]:
    """For JSON of any size. It checks quotes, escapes and brackets, but not the whole grammar."""
    inside, depth, held = False, 0, b""
    for chunk in chunks:
        # After this, every quote opens or closes a string.
        text = (held + chunk).replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
        cut = next(_UNFINISHED.finditer(text, max(len(text) - 12, 0))).start()
        parts, held = text[:cut].split(b'"'), text[cut:]
        between = b"".join(parts[inside::2]).replace(BOM_UTF8, b"")
        depth += sum(map(between.count, b"[{")) - sum(map(between.count, b"]}"))
        if between.translate(None, _BETWEEN_STRINGS):
            reading.fail(_BROKEN, line)
        strings, after = parts[not inside :: 2], parts[(not inside) + 1 :: 2]
        values = [s for s, a in zip(strings, after, strict=False) if a.lstrip()[:1] != b":"]
        # The last one is the start of a string that the next chunk goes on with, or is empty.
        values.append(strings[-1] if len(strings) > len(after) else b"")
        inside = len(strings) > len(after)
        array = b'["' + b'","'.join(values) + b'"]'
        try:
            decoded = json.loads(array.decode())
        except ValueError:
            reading.fail(_BROKEN, line)
            decoded = _DECODER.decode(_BAD_ESCAPE.sub(b"", array).decode())
        yield separator.join([value.encode("utf-8", "replace") for value in decoded])
    if inside or depth or held:
        reading.fail(_BROKEN, line)
