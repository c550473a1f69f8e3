"""The thread that owns a model, and how other threads give it work."""

import math
import queue
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Any, Self

import numpy as np
import torch

from medschool.engine.fitting import load_fitted
from medschool.engine.inlays import Inlay
from medschool.engine.memory import free_bytes
from medschool.engine.onednn import keep_memory_flat
from medschool.engine.requests import Echoed, EchoRequest, Job, Preload, Request
from medschool.engine.samples import Decoding, Guide, Sample, Written
from medschool.engine.worker import Worker
from medschool.errors import MedschoolError

# In seconds. A program asks again as soon as it has an answer, and would find a preload in its way.
_LULL = 0.5
# A server's requests often come in a burst, and one pass for all is quicker than one for the first.
_BURST_GAP, _LONGEST_BURST = 0.008, 0.08


class Engine:
    """Scores and samples continuations of prompts, from any thread.

    `load` is called on the worker thread: once a second thread has used OpenMP, its threads
    outnumber the cores and it sleeps between operators instead of spinning. The engine takes the
    model over, and may repack its weights. `memory_budget` is in bytes and excludes the weights;
    by default it is half of what they leave free. Engines side by side each take a share of it.

    A request may name a variant of the model, such as a mix of adapters. `switch` is called with
    it between passes, and variants share no tokens. It brings the inlays whose ids its prompt has.

    With `conversations`, it keeps about that many stored, reads prompts in shorter steps, and
    computes inlays beside its other work.
    """

    def __init__(
        self,
        load: Callable[[], Any],
        *,
        memory_budget: int | None = None,
        budget_share: float = 1.0,
        step_tokens: int | None = None,
        switch: Callable[[Any], None] = lambda _: None,
        conversations: int = 0,
    ) -> None:
        self._inbox: queue.SimpleQueue[Sequence[Job[Any] | Preload] | None] = queue.SimpleQueue()
        self._closed, self._last_asked = False, 0.0
        self._burst_gap = _BURST_GAP if conversations else 0
        self._closing = threading.Lock()
        ready: Future[Worker] = Future()

        def prepare() -> Worker:
            if conversations:
                keep_memory_flat()
            fitted = load_fitted(load)
            budget = memory_budget or free_bytes(fitted.head.model.device) // 2
            budget = int(budget * budget_share)
            stopping, wake = lambda: self._closed, lambda: self._inbox.put(())
            return Worker(fitted, budget, step_tokens, switch, stopping, wake, conversations)

        self._thread = threading.Thread(target=self._work, args=(prepare, ready), daemon=True)
        self._thread.start()
        try:
            self._worker = ready.result()
        except BaseException:
            self._inbox.put(None)
            raise
        self.memory_budget = self._worker.budget

    def score(
        self,
        prompt: Sequence[int],
        continuations: Sequence[Sequence[int]],
        variant: Hashable = None,
        inlays: Sequence[Inlay] = (),
    ) -> Future[list[float]]:
        """The summed log-probability of each continuation. Cancel the future to drop the work."""
        request = Request(prompt, continuations, variant)
        request.inlays = inlays
        self._send([request])
        return request.future

    def echo(
        self, tokens: Sequence[int], first: int = 1, variant: Hashable = None
    ) -> Future[Echoed]:
        """The odds of each token from number `first` on, with the likeliest in its place."""
        request = EchoRequest(tokens, first, variant)
        self._send([request])
        return request.future

    def generate(
        self,
        prompt: Sequence[int],
        decoding: Decoding,
        seeds: Sequence[int] = (0,),
        guides: Sequence[Guide] = (),
        variant: Hashable = None,
        inlays: Sequence[Inlay] = (),
    ) -> list[Future[Written]]:
        """A sample for each seed, with its guide if there are any. Cancel a future to drop one."""
        if not prompt or decoding.max_tokens < 1:
            raise ValueError("Sampling needs a prompt, and room for at least one token.")
        tokens = np.asarray(prompt, np.int64)
        samples = [
            Sample(
                tokens,
                decoding,
                seed,
                guides[n] if guides else None,
                variant,
                alone=len(seeds) == 1,
            )
            for n, seed in enumerate(seeds)
        ]
        for sample in samples:
            sample.inlays = inlays
        self._send(samples)
        return [sample.future for sample in samples]

    def preload(
        self, tokens: Sequence[int], variant: Hashable = None, inlays: Sequence[Inlay] = ()
    ) -> Future[None]:
        """Store tokens when there is nothing else to do. If many wait, the oldest is cancelled."""
        branch = Preload(tokens, variant)
        branch.request.inlays = inlays
        self._send([branch])
        return branch.request.future

    @property
    def plain_reason(self) -> str | None:
        """Why this model takes the plain path. None means that it runs on the prefix tree."""
        return self._worker.plain_reason

    @property
    def requested_tokens(self) -> int:
        """What the work would have cost with nothing shared."""
        return self._worker.requested_tokens

    @property
    def computed_tokens(self) -> int:
        return self._worker.computed_tokens

    @property
    def generated_tokens(self) -> int:
        return self._worker.generated_tokens

    @property
    def stored_bytes(self) -> int:
        return self._worker.stored_bytes

    def close(self) -> None:
        """Finish the step in flight, cancel the rest and let go of the model."""
        with self._closing:
            self._closed = True
            self._inbox.put(None)
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, jobs: Sequence[Job[Any] | Preload]) -> None:
        with self._closing:
            if self._closed:
                raise MedschoolError("This model has been closed.")
            self._inbox.put(jobs)

    def _work(self, prepare: Callable[[], Worker], ready: Future[Worker]) -> None:
        try:
            worker = prepare()
        except BaseException as error:
            ready.set_exception(error)
            return
        ready.set_result(worker)
        with torch.inference_mode():
            while self._receive(worker):
                worker.advance()
        worker.close()

    def _receive(self, worker: Worker) -> bool:
        """Take in new requests, waiting if there is no work. False means stop."""
        woken_at = -math.inf
        while True:
            idle, now = worker.idle(), time.monotonic()
            if worker.asked:
                self._last_asked = now
                patience = min(self._burst_gap, woken_at + _LONGEST_BURST - now)
            else:
                patience = self._last_asked + _LULL - now
            resting = not worker.asked
            try:
                jobs = self._inbox.get(timeout=None if idle else max(0, patience))
            except queue.Empty:
                return True
            if jobs is None:
                return False
            woken_at = time.monotonic() if resting else woken_at
            for job in jobs:
                worker.add(job)
