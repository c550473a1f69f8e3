"""One reply that is being written, and the rules that it is written by."""

import random
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from medschool.engine.odds import Odds
from medschool.engine.requests import Branch, Job
from medschool.engine.tree import NO_INTS, Ints


@dataclass(frozen=True)
class Decoding:
    max_tokens: int
    min_tokens: int = 0
    """Until there are this many, no end token is drawn."""
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    end_tokens: tuple[int, ...] = ()
    odds: bool = False
    """Tell the guide each token's odds, as they were before temperature and masks."""


class Guide(Protocol):
    """Follows one sample, on the engine's threads. An exception fails that sample alone."""

    def allowed(self) -> NDArray[np.bool_] | None:
        """Which tokens may come next, over the whole vocabulary. None allows all."""
        ...

    def weigh(self, token: int, odds: Odds) -> None:
        """Called first, also for an end token, if the decoding asks for odds."""
        ...

    def goes_on_after(self, token: int) -> bool: ...


class Written(NamedTuple):
    tokens: list[int]
    """With the end token, if one was drawn."""
    finish: Literal["end", "guide", "length"]
    cached: int = 0
    """How many of the prompt's tokens were in the store already."""


class Sample(Job[Written]):
    """It changes only in `add`, so a pass that fails can simply be run again."""

    def __init__(
        self,
        prompt: Ints,
        decoding: Decoding,
        seed: int,
        guide: Guide | None,
        variant: Hashable,
        *,
        alone: bool,
    ) -> None:
        super().__init__(variant)
        self.prompt, self.decoding, self.guide, self.alone = prompt, decoding, guide, alone
        self.written: list[int] = []
        self._random = random.Random(seed)
        self.draw = self._random.random()
        """Decides the next token. It comes from this sample's seed and nothing else."""
        self.allowed: NDArray[np.bool_] | None = None
        self.odds: Odds | None = None
        """Of the token that was just chosen."""
        self.shared_length = 0
        """This many first tokens are read in the tree's store, and the rest in `pages`."""
        self.shared_slots = NO_INTS
        self.pages: list[int] = []
        self.on_token: Callable[[Sample], None] = lambda _: None

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.written)

    @property
    def own_length(self) -> int:
        return self.length - self.shared_length

    @property
    def reached_limit(self) -> bool:
        return len(self.written) >= self.decoding.max_tokens

    @property
    def last_token(self) -> int:
        return self.written[-1] if self.written else int(self.prompt[-1])

    def tokens(self) -> Ints:
        return np.concatenate([self.prompt, np.asarray(self.written, np.int64)])

    def ask_guide(self) -> None:
        try:
            self.allowed = self.guide.allowed() if self.guide else None
        except Exception as error:
            self.fail(error)

    def add(self, token: int) -> Written | None:
        """The whole reply, if this token ends it."""
        self.written.append(token)
        self.on_token(self)
        self.draw = self._random.random()
        cached = self.cached or 0
        try:
            if self.guide and self.odds:
                self.guide.weigh(token, self.odds)
            if token in self.decoding.end_tokens:
                return Written(self.written, "end", cached)
            if self.guide and not self.guide.goes_on_after(token):
                return Written(self.written, "guide", cached)
        except Exception as error:
            self.fail(error)
        return Written(self.written, "length", cached) if self.reached_limit else None


class Fill(Branch):
    """Brings all but a sample's last token into the store. That one is its first to decode."""

    def __init__(self, sample: Sample) -> None:
        tokens = (sample.tokens() if sample.written else sample.prompt)[:-1]
        super().__init__(sample, tokens, (), next_wanted=len(tokens))
        self.sample = sample
        self.stored = False

    @property
    def finished(self) -> bool:
        return self.stored or self.sample.future.done()
