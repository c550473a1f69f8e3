"""Results on stdout and everything else on stderr, for people or, with --json, for scripts."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from time import sleep
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeVar

from medschool.errors import Interrupted, MedschoolError

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

STOPPED = "Stopped by Ctrl-C."
# Where Accelerate looks for a process's number, in its order.
_RANKS = ("RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK")
_SECONDS_FOR_THE_LEADER = 5


class _Result(Protocol):
    @property
    def incomplete(self) -> str | None: ...

    def to_dict(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=_Result)


def run_job(
    job: Callable[[], R], show: Callable[[R, bool], None], as_json: bool, what: str = "run"
) -> None:
    """Print a job's results, also those of one that stopped, and then fail if it is not whole.

    `show` prints for people. It is told whether the job got as far as writing its report.
    """
    failure, stopped = None, False
    try:
        result = job()
    except Interrupted as interrupted:
        if interrupted.result is None:
            raise
        result, stopped = interrupted.result, True
    except MedschoolError as error:
        if error.result is None:
            raise
        result, failure = error.result, error
    if not as_json and not is_follower():
        show(result, failure is None)
    if failure is None and result.incomplete:
        cause = STOPPED if stopped else f"The {what} is incomplete."
        failure = MedschoolError(f"{cause} {result.incomplete}")
        failure.result = result
    if failure and stopped:
        leave_at_once(fail(failure, as_json))
    if failure:
        raise failure
    if as_json:
        print_json(result.to_dict())


def is_follower() -> bool:
    """Under `accelerate launch` every process runs `tune`, and only the first may print.

    Other commands work alone, so they print whatever rank a cluster has given them.
    """
    ranks = (os.environ.get(name, "") for name in _RANKS)
    return sys.argv[1:2] == ["tune"] and int(next(filter(str.isdecimal, ranks), 0)) > 0


def plain_console() -> "Console":
    """Names and notes are users' text, so nothing in them is markup."""
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)


def plain_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> "Table":
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column(heads[0], overflow="fold")
    for head in heads[1:]:
        table.add_column(head, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*row)
    return table


def print_json(values: Mapping[str, Any]) -> None:
    if not is_follower():
        print(json.dumps(values, allow_nan=False))


def fail(error: MedschoolError, as_json: bool) -> int:
    """Report a failure, with any results so far, and return its exit status."""
    if is_follower():
        # The launcher ends every process once one fails, perhaps before the first has said why.
        # If this one is still alive after a wait, the failure is its own.
        sleep(_SECONDS_FOR_THE_LEADER)
    print(f"Error: {error}", file=sys.stderr)
    if as_json:
        so_far = error.result.to_dict() if error.result else {}
        print_json({"error": error.kind, "message": str(error), **so_far})
    return error.exit_code


def leave_at_once(status: int) -> NoReturn:
    """After Ctrl-C a model may still be loading on its thread, which would abort a normal exit."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
