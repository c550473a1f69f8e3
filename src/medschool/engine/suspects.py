"""Finding the job that made a shared step fail, so that the others need not fail with it."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from medschool.engine.requests import Job
from medschool.engine.samples import Sample


class Suspects:
    """They go back to work one by one. Only a job that fails with no other at work is blamed."""

    def __init__(self) -> None:
        self._held: deque[Job[Any]] = deque()
        self._newcomers: list[Job[Any]] = []
        self._on_trial: Job[Any] | None = None
        self._tokens_before = 0

    def __bool__(self) -> bool:
        return bool(self._on_trial or self._held or self._newcomers)

    def __iter__(self) -> Iterator[Job[Any]]:
        return iter([*self._held, *self._newcomers])

    def make_wait(self, job: Job[Any]) -> None:
        self._newcomers.append(job)

    def accuse(self, jobs: Sequence[Job[Any]], error: Exception) -> None:
        """Take all `jobs` that were at work. The last to have joined them is tried first."""
        if len(jobs) == 1:
            jobs[0].fail(error)
            self._newcomers[:0] = self._held
            self._held.clear()
        else:
            in_order = sorted(jobs, key=lambda job: job is not self._on_trial)
            self._held.extendleft(reversed(in_order))
        self._on_trial = None

    def release(self) -> list[Job[Any]]:
        """The jobs that may go to work now."""
        job = self._on_trial
        if job and not job.future.done() and _tokens(job) == self._tokens_before:
            return []
        if self._held:
            job = self._on_trial = self._held.popleft()
            self._tokens_before = _tokens(job)
            return [job]
        self._on_trial, free, self._newcomers = None, self._newcomers, []
        return free


def _tokens(job: Job[Any]) -> int:
    return len(job.written) if isinstance(job, Sample) else 0
