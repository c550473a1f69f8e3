"""What callers ask for, and how a forward pass's numbers find their way back."""

from collections.abc import Hashable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from medschool.engine.inlays import Inlay
from medschool.engine.odds import Odds
from medschool.engine.tree import Ints

# Longer beginnings are not looked for here, as listing them takes quadratic space.
_FOLDED = 64


Result = TypeVar("Result")


class Job(Generic[Result]):
    def __init__(self, variant: Hashable) -> None:
        self.future: Future[Result] = Future()
        self.variant = variant
        self.inlays: Sequence[Inlay] = ()
        self.branches: list[Branch] = []
        self.cached: int | None = None
        """How many first tokens it did not have to compute. None until its first step."""

    @property
    def fits_tree(self) -> bool:
        return not any(inlay.mutual for inlay in self.inlays)

    def finish(self, result: Result) -> None:
        with suppress(InvalidStateError):  # cancelled meanwhile
            self.future.set_result(result)

    def fail(self, error: BaseException) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(error)


class Request(Job[list[float]]):
    """The log-probability of each continuation of one prompt."""

    def __init__(
        self,
        prompt: Sequence[int],
        continuations: Sequence[Sequence[int]],
        variant: Hashable = None,
    ) -> None:
        if not prompt or not continuations or not all(continuations):
            raise ValueError("Scoring needs a prompt and continuations of at least one token each.")
        super().__init__(variant)
        self._totals = [0.0] * len(continuations)
        self._missing = sum(map(len, continuations))

        # A continuation's last token is predicted but never read, so options of one token all
        # come from one branch. So do continuations that begin a longer one.
        start = np.asarray(prompt, np.int64)
        reading: dict[tuple[int, ...], Branch] = {}
        for number, tokens in sorted(enumerate(continuations), key=lambda item: -len(item[1])):
            read = tuple(tokens[:-1])
            if read not in reading:
                self.branches.append(Branch(self, start, read, next_wanted=len(prompt) - 1))
                reading |= {read[:end]: self.branches[-1] for end in range(min(len(read), _FOLDED))}
                reading[read] = self.branches[-1]
            for position, token in enumerate(tokens, len(prompt) - 1):
                reading[read].targets.setdefault(position, []).append((token, number))

    def add(self, continuation: int, odds: Odds) -> None:
        self._totals[continuation] += odds.logprob
        self._missing -= 1
        if not self._missing:
            self.finish(self._totals)


class Echoed(NamedTuple):
    odds: list[Odds]
    cached: int


class EchoRequest(Job[Echoed]):
    """The odds of each of `tokens` from number `first` on."""

    def __init__(self, tokens: Sequence[int], first: int, variant: Hashable = None) -> None:
        if not 0 < first < len(tokens):
            raise ValueError("An echo needs a token to score, and one before it.")
        super().__init__(variant)
        self._odds: dict[int, Odds] = {}
        self._count = len(tokens) - first
        targets = {first - 1 + n: [(token, n)] for n, token in enumerate(tokens[first:])}
        self.branches = [Branch(self, np.asarray(tokens[:-1], np.int64), (), first - 1, targets)]

    def add(self, number: int, odds: Odds) -> None:
        """They come in any order, as other requests may have computed some of the rows."""
        self._odds[number] = odds
        if len(self._odds) == self._count:
            self.finish(Echoed([self._odds[n] for n in range(self._count)], self.cached or 0))


@dataclass(eq=False)
class Branch:
    """One run of tokens to read. Every position from `next_wanted` on still owes a number."""

    request: Job[Any]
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


class Preload(Branch):
    """Tokens that a later prompt will probably begin with. Its job ends once they are stored."""

    def __init__(self, tokens: Sequence[int], variant: Hashable) -> None:
        super().__init__(Job(variant), np.asarray(tokens, np.int64), (), next_wanted=len(tokens))

    @property
    def finished(self) -> bool:
        return self.request.future.done()


class Wanted(NamedTuple):
    """One log-probability that a pass must give: of `token`, after the pass's row `row`."""

    row: int
    token: int
    branch: Branch
    position: int
    continuation: int


def wanted_at(branch: Branch, position: int, row: int) -> list[Wanted]:
    return [Wanted(row, token, branch, position, n) for token, n in branch.targets[position]]


def deliver(wanted: Sequence[Wanted], found: Sequence[Odds]) -> None:
    """Branches move on only here, so a pass that fails can simply be planned again."""
    for item, odds in zip(wanted, found, strict=True):
        item.branch.next_wanted = max(item.branch.next_wanted, item.position + 1)
        assert isinstance(item.branch.request, Request | EchoRequest)
        item.branch.request.add(item.continuation, odds)
