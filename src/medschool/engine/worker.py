"""What the engine's thread does next: read prompts, write tokens, or make do with less memory."""

from collections import deque
from collections.abc import Callable, Hashable
from itertools import islice
from typing import Any

from medschool.engine import memory, support
from medschool.engine.aside import Aside, adapts_inlays
from medschool.engine.batch import Batch
from medschool.engine.check import sampling_obstacle
from medschool.engine.fitting import Fitted
from medschool.engine.inlays import InlayStore
from medschool.engine.pages import PAGE
from medschool.engine.paths import Outcome, TreePath
from medschool.engine.plain import PlainWriter, score_plain
from medschool.engine.requests import Branch, Job, Preload, deliver
from medschool.engine.samples import Fill, Sample
from medschool.engine.suspects import Suspects

PLAIN_LOOKAHEAD = 256
STEPS_BEFORE_REGROWTH = 100
# Switching adapters takes milliseconds, so a variant keeps the model for a few tokens.
STEPS_A_VARIANT = 8
CONVERSATION_TOKENS = 2048
# Replies pause for a step of another's prompt, and a request waits for a step of a preload.
_STEP_AMID_CONVERSATIONS = {"cpu": 1024, "cuda": 16_384}
_SHARE_AMID_REPLIES = 1 / 2
_PRELOAD_SHARE = 1 / 32


class Worker:
    """A turn reads at most one step of prompt tokens, then gives each running sample a token."""

    def __init__(
        self,
        fitted: Fitted,
        budget: int,
        step_tokens: int | None,
        switch: Callable[[Any], None],
        stopping: Callable[[], bool],
        wake: Callable[[], None],
        conversations: int,
    ) -> None:
        self._fitted, self._switch, self._stopping = fitted, switch, stopping
        model = fitted.head.model
        self.plain_reason = fitted.plain_reason
        self.budget = budget
        self.requested_tokens = self.generated_tokens = self._prompt_tokens = 0
        self._packable_length = support.packable_length(model)
        self._step_tokens = self._best_step = step_tokens or memory.step_tokens(model, self.budget)
        if conversations:
            most = _STEP_AMID_CONVERSATIONS.get(model.device.type, self._best_step)
            self._step_tokens = self._best_step = min(self._best_step, most)
        self._share_amid_replies = _SHARE_AMID_REPLIES if conversations else 1
        self._kept_tokens = conversations * CONVERSATION_TOKENS
        self._best_rows = memory.sample_rows(model, self.budget)
        self._inlays = InlayStore(model, budget)
        meanwhile = conversations and not adapts_inlays(model)
        self._aside = Aside(self._inlays, model, wake) if meanwhile else None
        self._waiting: deque[Branch] = deque()
        self._queue: deque[Sample] = deque()
        self._preloads: deque[Preload] = deque(maxlen=max(1, conversations))
        self._suspects = Suspects()
        self._turns: dict[Hashable, int] = {}
        """The variants that are writing, in their order, with the steps left of each one's turn."""
        self._path: TreePath | None = None
        self._batch: Batch | None = None
        self._batch_share = 1.0
        self._plain_writer: PlainWriter | None = None
        self._variant: Hashable = None
        self._at_work: tuple[Job[Any], int] | None = None
        """The job that a step must serve whatever else it drops, and its length."""
        self._calm_steps = 0
        self._sampling_checked = False

    @property
    def computed_tokens(self) -> int:
        plain = self._plain_writer.prompt_tokens if self._plain_writer else 0
        return self._prompt_tokens + plain + self.generated_tokens

    @property
    def stored_bytes(self) -> int:
        return self._path.store.bytes if self._path else 0

    def add(self, job: Job[Any] | Preload) -> None:
        if isinstance(job, Preload):
            if len(self._preloads) == self._preloads.maxlen:
                self._preloads[0].request.future.cancel()
            self._preloads.append(job)
            return
        self.requested_tokens += sum(branch.length for branch in job.branches)
        if not (self._aside and self._aside.takes(job)):
            self._let_in(job)

    def _let_in(self, job: Job[Any]) -> None:
        if self._suspects:
            self._suspects.make_wait(job)
        else:
            self._line_up(job)

    def _line_up(self, job: Job[Any]) -> None:
        if isinstance(job, Sample):
            self._queue.append(job)
            job.on_token = self._count_token
        self._waiting.extend(job.branches)

    def _count_token(self, sample: Sample) -> None:
        self.generated_tokens += 1
        self.requested_tokens += len(sample.prompt) if len(sample.written) == 1 else 1

    def idle(self) -> bool:
        for job in self._aside.release() if self._aside else ():
            self._let_in(job)
        for job in self._suspects.release():
            self._line_up(job)
        while self._waiting and self._waiting[0].finished:
            self._waiting.popleft()
        while self._queue and self._queue[0].future.done():
            self._queue.popleft()
        return not (self.asked or self._preloads)

    @property
    def asked(self) -> bool:
        """Whether anyone waits for its work."""
        writing = self._queue or (self._batch and self._batch.running)
        return bool(writing or self._waiting or self._suspects)

    def close(self) -> None:
        for job in [*self._jobs(), *self._suspects, *(b.request for b in self._preloads)]:
            job.future.cancel()
        self._fitted.lanes.close()
        if self._aside:
            self._aside.close()
        self._prompt_tokens = self.computed_tokens - self.generated_tokens
        self._path = self._batch = self._plain_writer = self._aside = None
        del self._fitted, self._switch, self._inlays

    def _jobs(self) -> list[Job[Any]]:
        started = self._batch.samples if self._batch else []
        return [*(branch.request for branch in self._waiting), *self._queue, *started]

    def advance(self) -> None:
        try:
            if not self.asked and self._preloads:
                self._preload(self._preloads[0])
            if self._queue:
                self._admit()
            if self._waiting:
                self._read_prompts(self._waiting[0])
            if self._batch and self._batch.running:
                self._decode(self._batch)
        except Exception as error:
            self._recover(error)
        else:
            self._calm_steps += 1
            if self._calm_steps % STEPS_BEFORE_REGROWTH == 0:  # the shortage may have passed
                self._step_tokens = min(self._best_step, 2 * self._step_tokens)

    def _recover(self, error: Exception) -> None:
        """The stores may be half written, so every sample starts again from its tokens."""
        while self._preloads:
            self._preloads.pop().request.future.cancel()
        if self._batch:
            self._queue.extendleft(reversed(self._batch.samples))
        self._waiting = deque(branch for branch in self._waiting if not isinstance(branch, Fill))
        self._path, self._batch, self._calm_steps = None, None, 0
        if not memory.is_out_of_memory(error) or self._at_work is None:
            jobs = [job for job in dict.fromkeys(self._jobs()) if not job.future.done()]
            self._waiting.clear()
            self._queue.clear()
            self._suspects.accuse(jobs, error)
        elif self._step_tokens > memory.MIN_STEP_TOKENS:
            self._step_tokens //= 2
        else:
            job, length = self._at_work
            job.fail(memory.no_room(length, self.budget))

    def _use(self, job: Job[Any], length: int) -> None:
        self._at_work = job, length
        if job.variant != self._variant:
            self._switch(job.variant)
            self._variant = self._inlays.variant = job.variant

    def _fetch_inlays(self, job: Job[Any]) -> bool:
        """Before the pass, so that a failure is this job's alone."""
        try:
            self._inlays.fetch(job.inlays)
        except Exception as error:
            job.fail(error)
        return not job.future.done()

    def _tokens_in(self, share: float) -> int:
        layout = self._fitted.layout
        return int(self.budget * share) // (layout.bytes // layout.capacity)

    def _tree_path(self) -> TreePath:
        if self._path is None:
            head, lanes, store = (
                self._fitted.head,
                self._fitted.lanes,
                self._fitted.layout.emptied(),
            )
            self._path = TreePath(head, lanes, store, self._tokens_in(memory.STORE_SHARE))
            self._path.least = min(self._kept_tokens, self._tokens_in(memory.SAMPLING_SHARE))
        self._path.spare = self._step_tokens
        return self._path

    def _admit(self) -> None:
        first = self._queue[0]
        self._at_work = first, first.length
        if not self._sampling_checked:  # only now, so that a job that only scores doesn't wait
            fitted = self._fitted
            fitted.head.pack()
            self.plain_reason = self.plain_reason or sampling_obstacle(
                fitted.head, fitted.lanes, fitted.layout
            )
            self._sampling_checked = True
        if self.plain_reason or first.length > self._packable_length or not first.fits_tree:
            self._write_plain(first)
            return
        shortage = self._step_tokens / self._best_step
        if self._batch and not self._batch.samples and shortage > self._batch_share:
            self._batch = None  # it was made during a shortage
        if self._batch is None:
            self._batch_share = shortage
            path = self._tree_path()
            path.limit = max(path.store.capacity, self._tokens_in(memory.SAMPLING_SHARE))
            path.reserve = self._tokens_in(memory.SAMPLING_SHARE * shortage)
            pages = max(1, path.reserve // PAGE)
            self._batch = Batch(path, pages, self._queue, self.budget)
        rows = max(1, int(self._best_rows * shortage))
        self._waiting.extend(self._batch.admit(rows, self._packable_length))

    def _write_plain(self, first: Sample) -> None:
        self._use(first, first.length)
        if not self._fetch_inlays(first):
            return
        if self._plain_writer is None:
            # Where positions' encoding turns on the longest in a batch, lengths must be equal.
            self._plain_writer = PlainWriter(
                self._fitted.head.model,
                may_pad=self._packable_length == float("inf"),
                stopping=self._stopping,
            )
        alike = (s for s in self._queue if s.variant == first.variant and not s.future.done())
        alike = (s for s in alike if self._inlays.holds(s.inlays))
        nearby = list(islice(alike, max(1, self._best_rows * self._step_tokens // self._best_step)))
        room = int(self.budget * memory.STORE_SHARE) // memory.cached_bytes_per_token(
            self._fitted.head.model
        )
        if nearby:  # or it was cancelled just now
            self._plain_writer.write(nearby, self._step_tokens, room, self._packable_length)

    def _read_prompts(self, first: Branch) -> None:
        self._use(first.request, first.length)
        if not self._fetch_inlays(first.request):
            return
        waiting = (
            branch
            for branch in self._waiting
            if not branch.finished
            and branch.length <= self._packable_length
            and branch.request.variant == first.request.variant
            and branch.request.fits_tree
            and self._inlays.holds(branch.request.inlays)
        )
        if first.length > self._packable_length or not first.request.fits_tree:
            self._deliver(score_plain(self._fitted.head, [first], self._step_tokens))
        elif self.plain_reason is not None:
            nearby = [first, *(b for b in islice(waiting, PLAIN_LOOKAHEAD) if b is not first)]
            self._deliver(score_plain(self._fitted.head, nearby, self._step_tokens))
        elif first.length > (path := self._tree_path()).limit:
            first.request.fail(memory.no_room(first.length, self.budget))
        else:
            path.begin_step(self._batch.held if self._batch else (), first.length)
            share = self._share_amid_replies if self._batch and self._batch.running else 1
            self._deliver(path.run(waiting, max(1, int(self._step_tokens * share))))

    def _preload(self, branch: Preload) -> None:
        job, path = branch.request, self._path
        self._use(job, branch.length)
        fits = job.fits_tree and path and branch.length <= min(path.limit, self._packable_length)
        if path and fits and self._fetch_inlays(job):
            path.begin_step((), branch.length)
            outcome = path.run([branch], max(1, int(self._step_tokens * _PRELOAD_SHARE)))
            self._prompt_tokens += outcome.computed
            if not outcome.stored:
                return
        self._preloads.popleft().request.finish(None)

    def _deliver(self, outcome: Outcome) -> None:
        self._prompt_tokens += outcome.computed
        deliver(outcome.wanted, outcome.odds)
        if self._batch:
            self._batch.start(outcome.stored)

    def _decode(self, batch: Batch) -> None:
        writing = {sample.variant: sample for sample in reversed(batch.running)}
        order = [variant for variant in [*self._turns, *writing] if variant in writing]
        self._turns = {variant: self._turns.get(variant, STEPS_A_VARIANT) for variant in order}
        oldest = writing[variant := order[0]]
        self._turns[variant] -= 1
        if not self._turns[variant]:
            del self._turns[variant]  # it comes back last
        self._use(oldest, oldest.length)
        batch.add(batch.write_tokens(oldest.variant, self._packable_length))
