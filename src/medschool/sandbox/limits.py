"""What code in the sandbox may use, and how it fails."""

from dataclasses import dataclass
from typing import Literal

from medschool.errors import MedschoolError

Fault = Literal["syntax", "raised", "time", "memory", "recursion", "output", "calls", "result"]


@dataclass(frozen=True)
class Limits:
    seconds: float = 10
    """For each evaluation, without the time spent in host functions."""
    memory: int = 256 * 2**20
    """In bytes."""
    recursion: int = 200
    printed: int = 20_000
    """In characters."""
    calls: int = 1000
    """Of host functions, by a whole program."""
    items: int = 1_000_000
    """In a result, or in the arguments of one call."""


class CodeError(MedschoolError):
    """The code failed. The message has none of its text, nor any that it was handed."""

    def __init__(self, fault: Fault, what: str, line: int | None = None, detail: str = "") -> None:
        super().__init__(f"The code {what}{f' on line {line}' if line else ''}.")
        self.fault, self.line = fault, line
        self.detail = detail
        """The interpreter's own message, which may quote whatever the code was handed."""
        self.printed = ""
