"""The worker thread that owns a model and answers scoring requests."""

import gc
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import Any, Self

import torch

from medschool.engine import memory, onednn, support
from medschool.engine.check import ParityCheck
from medschool.engine.head import Head
from medschool.engine.lanes import Lanes
from medschool.engine.paths import TreePath, run_plain
from medschool.engine.requests import Branch, Request, deliver
from medschool.engine.residual import widen_residual
from medschool.errors import MedschoolError, OutOfMemoryError

# The store starts with room for this many steps, and grows only when a prompt needs it to.
STORED_STEPS = 2
PLAIN_LOOKAHEAD = 256
STEPS_BEFORE_REGROWTH = 100


class Engine:
    """Scores continuations of prompts, from any thread.

    `load` is called on the worker thread: once a second thread has used OpenMP, its threads
    outnumber the cores and it sleeps between operators instead of spinning. The engine takes the
    model over, and may repack its weights. `memory_budget` is in bytes and excludes the weights;
    by default it is half of what they leave free.
    """

    def __init__(
        self,
        load: Callable[[], Any],
        *,
        memory_budget: int | None = None,
        step_tokens: int | None = None,
    ) -> None:
        self.plain_reason: str | None = None
        """Why this model takes the plain path. None means that it runs on the prefix tree."""
        self.requested_tokens = 0
        """What the requests would have cost with nothing shared."""
        self.computed_tokens = 0
        self._inbox: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self._waiting: deque[Branch] = deque()
        self._tree_path: TreePath | None = None
        self._calm_steps = 0
        self._closed = False
        self._closing = threading.Lock()
        ready: Future[None] = Future()
        self._worker = threading.Thread(
            target=self._work, args=(load, memory_budget, step_tokens, ready), daemon=True
        )
        self._worker.start()
        try:
            ready.result()
        except BaseException:
            self._inbox.put(None)
            raise

    def score(
        self, prompt: Sequence[int], continuations: Sequence[Sequence[int]]
    ) -> Future[list[float]]:
        """The summed log-probability of each continuation. Cancel the future to drop the work."""
        request = Request(prompt, continuations)
        with self._closing:
            if self._closed:
                raise MedschoolError("This model has been closed.")
            self.requested_tokens += sum(branch.length for branch in request.branches)
            self._inbox.put(request)
        return request.future

    @property
    def stored_bytes(self) -> int:
        return self._tree_path.store.bytes if self._tree_path else 0

    def close(self) -> None:
        """Finish the step in flight, cancel the rest and let go of the model."""
        with self._closing:
            self._closed = True
            self._inbox.put(None)
        self._worker.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work(
        self, load: Callable[[], Any], budget: int | None, step: int | None, ready: Future[None]
    ) -> None:
        try:
            self._prepare(load, budget, step)
        except BaseException as error:
            ready.set_exception(error)
            return
        ready.set_result(None)
        with torch.inference_mode():
            while self._admit():
                self._advance()
        for branch in self._waiting:
            branch.request.future.cancel()
        self._lanes.close()
        self._tree_path = None
        del self._head

    def _prepare(self, load: Callable[[], Any], budget: int | None, step: int | None) -> None:
        memory.keep_freed_memory()
        self._head = Head(load().eval())
        self._lanes = Lanes(self._head.model.device)
        self.plain_reason = support.obstacle(self._head.model)
        if self.plain_reason is None:
            self.plain_reason = self._fit_to_tree()
            if self.plain_reason:  # a change to the model may be the cause, so none is kept
                del self._head
                gc.collect()
                self._head = Head(load().eval())
        model = self._head.model
        self._packable_length = support.packable_length(model)
        self.memory_budget = budget or memory.free_bytes(model.device) // 2
        self._step_tokens = self._best_step = step or memory.step_tokens(model, self.memory_budget)

    @torch.inference_mode()
    def _fit_to_tree(self) -> str | None:
        """Speed the model up, and say why it can't use the tree if it then fails the check."""
        model = self._head.model
        check = ParityCheck(model)
        try:
            widen_residual(model)
            if model.device.type == "cpu" and onednn.available(model.dtype):
                onednn.pack_weights(model.get_decoder())
            self._head.narrow_last_block()
            obstacle = check.obstacle(self._head, self._lanes)
        except Exception as error:
            if memory.is_out_of_memory(error):
                raise
            return f"the check at load failed ({type(error).__name__}: {error})"
        self._bytes_per_token = check.bytes_per_token
        return obstacle

    @property
    def _max_stored(self) -> int:
        # A quarter is for a step's activations, and a quarter for attention and the head.
        return self.memory_budget // 2 // self._bytes_per_token

    def _admit(self) -> bool:
        """Take in new requests, waiting if there is no work. False means stop."""
        while True:
            while self._waiting and self._waiting[0].finished:
                self._waiting.popleft()
            try:
                request = self._inbox.get(block=not self._waiting)
            except queue.Empty:
                return True
            if request is None:
                return False
            self._waiting.extend(request.branches)

    def _advance(self) -> None:
        first = self._waiting[0]
        try:
            self._run_step(first)
        except Exception as error:
            self._tree_path, self._calm_steps = None, 0
            smallest_step = first.length if self.plain_reason else memory.MIN_STEP_TOKENS
            if not memory.is_out_of_memory(error):
                # Which request is at fault is unknown, so all hear of it.
                for branch in self._waiting:
                    branch.request.fail(error)
            elif self._step_tokens > smallest_step:
                self._step_tokens //= 2
            else:
                first.request.fail(self._no_room(first))
        else:
            self._calm_steps += 1
            if self._calm_steps % STEPS_BEFORE_REGROWTH == 0:  # the shortage may have passed
                self._step_tokens = min(self._best_step, 2 * self._step_tokens)

    def _run_step(self, first: Branch) -> None:
        waiting = (
            branch
            for branch in self._waiting
            if not branch.finished and branch.length <= self._packable_length
        )
        if first.length > self._packable_length:
            computed, wanted, logprobs = run_plain(self._head, [first], self._step_tokens)
        elif self.plain_reason is not None:
            nearby = [first, *(b for b in islice(waiting, PLAIN_LOOKAHEAD) if b is not first)]
            computed, wanted, logprobs = run_plain(self._head, nearby, self._step_tokens)
        elif first.length > self._max_stored:
            first.request.fail(self._no_room(first))
            return
        else:
            path = self._path_with_room(first.length)
            computed, wanted, logprobs = path.run(waiting, self._step_tokens)
        self.computed_tokens += computed
        deliver(wanted, logprobs)

    def _path_with_room(self, length: int) -> TreePath:
        needed = min(self._max_stored, length + self._step_tokens)
        if self._tree_path is None or self._tree_path.store.capacity < needed:
            capacity = length + STORED_STEPS * self._step_tokens
            self._tree_path = TreePath(self._head, self._lanes, min(self._max_stored, capacity))
        return self._tree_path

    def _no_room(self, branch: Branch) -> OutOfMemoryError:
        return OutOfMemoryError(
            f"There is too little memory for a prompt of {branch.length:,} tokens (the "
            f"budget is {self.memory_budget / 1e9:.2g} GB). Close other programs, raise --memory, "
            "use fewer shots or choose a smaller model."
        )
