"""Seeing a resumable job through, so that whatever stops it, its results so far are kept."""

from collections.abc import Sized
from contextlib import suppress
from typing import Protocol, TypeVar

from medschool.errors import Interrupted, MedschoolError, RefusedError

Result = TypeVar("Result", covariant=True)


class Sitting(Protocol[Result]):
    @property
    def rows(self) -> Sized: ...

    def ask_missing(self, started: float) -> None: ...

    def finish(self) -> Result:
        """Work out the results from `rows`, and write the pages."""


def see_through(sitting: Sitting[Result], started: float) -> Result:
    try:
        sitting.ask_missing(started)
    except KeyboardInterrupt:
        raise Interrupted(sitting.finish() if len(sitting.rows) else None) from None
    except RefusedError:
        raise
    except MedschoolError as error:
        with suppress(MedschoolError):  # the first failure is the one to report
            error.result = sitting.finish() if len(sitting.rows) else None
        raise
    return sitting.finish()
