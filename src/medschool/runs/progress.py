"""Progress on stderr: a bar in a terminal, and an occasional line in a log or notebook."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

LOG_SECONDS = 15


class Reporter:
    def __init__(self, enabled: bool) -> None:
        self._console = Console(
            stderr=True,
            quiet=not enabled,
            markup=False,
            highlight=False,
            emoji=False,
            force_jupyter=False,
        )

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    @contextmanager
    def counting(self, label: str, done: int, total: int) -> Iterator[Callable[..., None]]:
        """Yields the function to call after each item, with any remark to show."""
        columns = (
            TextColumn(label),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("left {task.fields[remark]}"),
        )
        live = self._console.is_terminal
        with Progress(
            *columns,
            console=self._console,
            disable=not live,
            refresh_per_second=2,
            speed_estimate_period=120,
            redirect_stdout=False,
            transient=True,
        ) as progress:
            task = progress.add_task(label, total=total, completed=done, remark="")
            logged = time.monotonic()

            def advance(remark: str = "") -> None:
                nonlocal logged
                progress.update(task, advance=1, remark=remark)
                if not live and time.monotonic() - logged > LOG_SECONDS:
                    logged, state = time.monotonic(), progress.tasks[0]
                    left = state.time_remaining
                    estimate = "" if left is None else f"{timedelta(seconds=left)} left"
                    count = f"{label}: {state.completed:,.0f} of {total:,}"
                    self.say(", ".join(filter(None, (count, estimate, remark))))

            yield advance
