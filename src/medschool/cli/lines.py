"""Lines on stdin, for commands that answer each."""

import sys
from collections.abc import Iterator

_LONGEST_LINE = 1 << 20


def stdin_lines() -> Iterator[str]:
    """Each as soon as it has come. The job refuses one that is too long, or is not UTF-8."""
    while line := (rest := sys.stdin.buffer.readline(_LONGEST_LINE)):
        while len(rest) == _LONGEST_LINE and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(_LONGEST_LINE)
        yield line.decode("utf-8-sig", "surrogateescape")
