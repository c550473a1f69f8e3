"""What callers ask for, and how a forward pass's numbers find their way back."""

from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from medschool.engine.tree import Ints


class Request:
    """The log-probability of each continuation of one prompt."""

    def __init__(self, prompt: Sequence[int], continuations: Sequence[Sequence[int]]) -> None:
        if not prompt or not continuations or not all(continuations):
            raise ValueError("Scoring needs a prompt and continuations of at least one token each.")
        self.future: Future[list[float]] = Future()
        self._totals = [0.0] * len(continuations)
        self._missing = sum(map(len, continuations))

        # A continuation's last token is predicted but never read, so options of one token all
        # come from one branch.
        start = np.asarray(prompt, np.int64)
        branches: dict[tuple[int, ...], Branch] = {}
        for number, tokens in enumerate(continuations):
            read = tuple(tokens[:-1])
            if read not in branches:
                branches[read] = Branch(self, start, read, next_wanted=len(prompt) - 1)
            for position, token in enumerate(tokens, len(prompt) - 1):
                branches[read].targets.setdefault(position, []).append((token, number))
        self.branches = list(branches.values())

    def add(self, continuation: int, logprob: float) -> None:
        self._totals[continuation] += logprob
        self._missing -= 1
        if not self._missing:
            with suppress(InvalidStateError):  # cancelled meanwhile
                self.future.set_result(self._totals)

    def fail(self, error: BaseException) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(error)


@dataclass(eq=False)
class Branch:
    """One run of tokens to read. Every position from `next_wanted` on still owes a number."""

    request: Request
    prompt: Ints
    tail: tuple[int, ...]
    next_wanted: int
    targets: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    """By position: the tokens to score after it, each with the continuation that it belongs to."""

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.tail)

    def tokens(self) -> Ints:
        """Joined on demand: a waiting request may have a thousand branches."""
        return np.concatenate([self.prompt, np.asarray(self.tail, np.int64)])

    @property
    def finished(self) -> bool:
        return self.next_wanted == self.length or self.request.future.done()


class Readout:
    """The rows of one forward pass where the output head is needed, and who waits for them."""

    def __init__(self) -> None:
        self.rows: dict[int, int] = {}
        """A row of the pass, and its number among the head's rows."""
        self.head_rows: list[int] = []
        self.tokens: list[int] = []
        self._waiting: list[tuple[Branch, int, int]] = []

    def want(self, branch: Branch, position: int, row: int) -> None:
        head_row = self.rows.setdefault(row, len(self.rows))
        for token, continuation in branch.targets[position]:
            self.head_rows.append(head_row)
            self.tokens.append(token)
            self._waiting.append((branch, position, continuation))

    def deliver(self, logprobs: list[float]) -> None:
        """Branches move on only here, so a pass that fails can simply be planned again."""
        for (branch, position, continuation), logprob in zip(self._waiting, logprobs, strict=True):
            branch.next_wanted = position + 1
            branch.request.add(continuation, logprob)
