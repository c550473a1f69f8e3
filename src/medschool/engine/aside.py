"""Inlays computed on a thread of their own, so that a server's other replies do not pause."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

from medschool.engine.inlays import Inlay, InlayStore
from medschool.engine.requests import Job


def adapts_inlays(model: Any) -> bool:
    """Whether switching adapters touches the layers that compute them."""
    writing = {*model.get_decoder().modules(), model.get_output_embeddings()}
    return any(hasattr(part, "adapter_layer_names") for part in set(model.modules()) - writing)


class Aside:
    """Jobs wait here for their inlays, one of which is computed at a time."""

    def __init__(self, inlays: InlayStore, model: Any, wake: Callable[[], None]) -> None:
        self._inlays, self._model, self._wake = inlays, model, wake
        self._jobs: list[Job[Any]] = []
        self._computing: tuple[Job[Any], Inlay, Future[Tensor]] | None = None

    def takes(self, job: Job[Any]) -> bool:
        if lacking := bool(self._inlays.lacking(job.inlays, job.variant)):
            self._jobs.append(job)
        return lacking

    def release(self) -> list[Job[Any]]:
        """The jobs that lack nothing now. Call it after `takes`, and after each wake."""
        if self._computing and self._computing[2].done():
            (job, inlay, rows), self._computing = self._computing, None
            if error := rows.exception():
                job.fail(error)
            else:
                self._inlays.keep(inlay, rows.result(), job.inlays, job.variant)
        jobs = [job for job in self._jobs if not job.future.done()]
        self._jobs = [job for job in jobs if self._inlays.lacking(job.inlays, job.variant)]
        if self._jobs and not self._computing:
            self._begin(self._jobs[0])
        return [job for job in jobs if job not in self._jobs]

    def _begin(self, job: Job[Any]) -> None:
        inlay = self._inlays.lacking(job.inlays, job.variant)[0]
        # The thread ends with its work: a second OpenMP team would slow the first while it lived.
        thread = ThreadPoolExecutor(1)
        rows = thread.submit(torch.inference_mode()(inlay.compute), self._model)
        thread.shutdown(wait=False)
        self._computing = job, inlay, rows
        rows.add_done_callback(lambda _: self._wake())

    def close(self) -> None:
        for job in self._jobs:
            job.future.cancel()
        if self._computing:
            self._computing[2].exception()
