"""The string values of JSON and JSON Lines, each a document."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from medschool.school.audit.overlap.folding import END_OF_RECORD, END_OF_STRING
from medschool.school.audit.overlap.pieces import Reading

LONGEST_LINE = 1 << 21
"""A longer one is streamed, not parsed."""
_BROKEN = "is not valid JSON, so it is damaged or cut short. Copy it again, or mend it"
_DECODER = json.JSONDecoder(strict=False, parse_int=len, parse_float=len)
_UNFINISHED = re.compile(rb"(\\u[dD][89abAB]\w\w)?(\\(u\w{0,3})?)?\Z")
_BAD_ESCAPE = re.compile(rb"\\(?![/bfnrt]|u[0-9a-fA-F]{4})")
_BETWEEN_STRINGS = b" \t\r\n[]{},:+-.0123456789EtruefalsnNIiy"


def of_lines(chunks: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    rest = b""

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
        yield _records(lines, reading)
        if len(rest) > LONGEST_LINE:
            yield from of_stream(long_line(), reading, END_OF_STRING, reading.units)
            yield END_OF_RECORD
            reading.units += 1


def _records(lines: Iterable[bytes], reading: Reading) -> bytes:
    parts: list[bytes] = []
    for line in lines:
        try:
            text = line.decode().strip(" \t\r\ufeff")
            record, end = _DECODER.raw_decode(text) if text else (None, 0)
            whole = end == len(text)
        except (ValueError, RecursionError):
            whole = False
        if whole:
            values = [record]
            for value in values:
                kind = type(value)
                if kind is str:
                    parts += (value.encode("utf-8", "replace"), END_OF_STRING)  # type: ignore[union-attr]
                elif kind is dict:
                    values += value.values()  # type: ignore[union-attr]
                elif kind is list:
                    values += value  # type: ignore[arg-type]
        else:
            reading.fail(_BROKEN, reading.units)
            parts += (
                *of_stream([line], reading, END_OF_STRING, reading.units),
                END_OF_STRING,
                line,
            )
        parts.append(END_OF_RECORD)
        reading.units += 1
    return b"".join(parts)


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
        between = b"".join(parts[inside::2]).replace(b"\xef\xbb\xbf", b"")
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
