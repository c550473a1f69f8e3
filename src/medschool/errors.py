"""Failures that users see. A message names the cause and the fix, and quotes no patient text."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar


class MedschoolError(Exception):
    """A job could not be finished."""

    kind: ClassVar[str] = "failed"
    exit_code: ClassVar[int] = 1
    result: Any = None
    """The job's results so far, if it had begun."""


class InputError(MedschoolError):
    """A file, name or option is wrong."""

    kind = "bad_input"
    exit_code = 2


class BlindError(InputError):
    """A prompt has pictures, and the model can't be shown them."""


class RefusedError(MedschoolError):
    """The request is well formed, but carrying it out would mix or destroy results."""

    kind = "refused"
    exit_code = 2


class TooLongError(MedschoolError):
    """A prompt does not fit the model's context window."""


class ItemError(MedschoolError):
    """One item has no usable result. The others can go on."""


class OutOfMemoryError(MedschoolError):
    """The job does not fit in memory, even in its smallest steps."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a job. It stays a `KeyboardInterrupt`, so that a user's loop stops too."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


@contextmanager
def writing_to(place: object) -> Iterator[None]:
    """Explain a failure to write to `place`."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise MedschoolError(
                f"The disk is full or over its quota, so {place} can't be written. "
                "Free some space and run the same command again: it continues where it stopped."
            ) from error
        raise MedschoolError(
            f"Can't write {place}: {error.strerror or error}. Choose a place that you may write to."
        ) from error
