"""Text without its case, layout and typography, as UTF-8 bytes.

A corpus is searched as one stream. Bytes that UTF-8 never uses mark its boundaries, so no text can
imitate one and no question can match across one.
"""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

END_OF_FILE, END_OF_RECORD, END_OF_STRING = b"\xfb", b"\xfd", b"\xff"
BOUNDARY = re.compile(b"([\xfb\xfd\xff]+)")
FILLER = b"\xfe"
"""Pads a character that folding shortens, so that offsets hold."""
BREAKS = b"\n\r\v\f"
SPACES = BREAKS + b" \t\x1c\x1d\x1e\x1f"

_INVISIBLE = "\xad\u200b\ufeff"
_DROPPED = dict.fromkeys(map(ord, "\0" + _INVISIBLE))
# Web pages and word processors change these in a copy.
_PLAIN = {
    ord(typeset): plain
    for plain, kinds in {"'": "‘’‚‛ʼ′", '"': "“”„‟″", "-": "‐‑‒–—―−"}.items()
    for typeset in kinds
}
_TYPESET = re.compile(f"[{''.join(map(chr, _PLAIN))}]")
_LOWER = bytes(range(256)).lower()
_CASED = 0x20000  # no later character has a case, or is a space
_NEAR = 64
_SAME, _GROWS, _COMBINES = 0, 1, 2


def tidy(text: str) -> str:
    """A question as it is looked for and counted: folded, with single spaces."""
    composed = unicodedata.normalize("NFC", text.translate(_DROPPED))
    plain = _TYPESET.sub(lambda found: _PLAIN[ord(found[0])], composed.casefold())
    return " ".join(plain.split()).encode(errors="replace").decode()


def fold(raw: bytes) -> tuple[bytes, bytes]:
    """The text to quote, and at the same offsets the text with all but ASCII folded.

    `str.casefold` is slower than the whole search, so only characters that change are touched.
    """
    starts, codes = _wide_characters(raw)
    if not codes.size:
        return raw, raw
    changes = _changes().take(codes)
    if (marks := starts[changes == _COMBINES]).size or _GROWS in changes:
        raw = _composed(raw, marks)
        starts, codes = _wide_characters(raw)
        if (growing := np.unique(codes[_changes().take(codes) == _GROWS])).size:
            for character in map(chr, growing):
                raw = raw.replace(character.encode(), character.casefold().encode())
            starts, codes = _wide_characters(raw)
        changes = _changes().take(codes)
    if not (changed := np.flatnonzero(changes > _COMBINES)).size:
        return raw, raw
    folded = np.frombuffer(raw, np.uint8).copy()
    replacements = changes[changed].view(np.uint8).reshape(-1, 4)
    rows, columns = np.nonzero(replacements)
    folded[starts[changed][rows] + columns] = replacements[rows, columns]
    return raw, folded.tobytes()


def pack(folded: bytes) -> bytes:
    """In lower case, without any white space."""
    return folded.translate(_LOWER, SPACES + FILLER)


def character_start(text: bytes, offset: int) -> int:
    while 0 < offset < len(text) and text[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset


def _composed(raw: bytes, marks: Array) -> bytes:
    """NFC, applied only to the stretches with `marks` in them, as it is slow."""
    parts, done = list[bytes](), 0
    firsts = marks[np.diff(marks, prepend=-np.inf) > _NEAR]
    lasts = marks[np.diff(marks, append=np.inf) > _NEAR]
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        start, end = character_start(raw, max(first - 1, 0)), character_start(raw, last + 4)
        text = unicodedata.normalize("NFC", raw[start:end].decode(errors="surrogateescape"))
        parts += (raw[done:start], text.encode(errors="surrogateescape"))
        done = end
    return b"".join((*parts, raw[done:]))


def _wide_characters(raw: bytes) -> tuple[Array, Array]:
    """The offsets and code points of all that is not ASCII."""
    array = np.frombuffer(raw, np.uint8)
    offsets = np.flatnonzero(array >= 0x80)
    values = array[offsets]
    text = values[values < 0xF8].tobytes().decode()
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    return offsets[(values >= 0xC0) & (values < 0xF8)], np.minimum(codes, _CASED)


@cache
def _changes() -> Array:
    """For each code point, the bytes that take its place, or one of the three small numbers."""
    table = np.full(_CASED + 1, _SAME, "<u4")
    for code in range(0x80, _CASED):
        character = chr(code)
        if character.isspace():
            folded = b"\n" if character in "\x85\u2028\u2029" else b" "
        elif character in _INVISIBLE:
            folded = b""
        elif code in _PLAIN:
            folded = _PLAIN[code].encode()
        elif character.casefold() != character:
            folded = character.casefold().encode()
        else:
            if (
                unicodedata.combining(character)
                or unicodedata.normalize("NFC", character) != character
                or 0x1161 <= code <= 0x11C2
            ):  # Hangul's parts
                table[code] = _COMBINES
            continue
        size = len(character.encode())
        grows = len(folded) > size
        table[code] = _GROWS if grows else int.from_bytes(folded.ljust(size, FILLER), "little")
    return table
