"""A model that a server runs."""

import math
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Self

from medschool.errors import InputError
from medschool.models.protocol import Prompt, Reply, Sampling, Scores
from medschool.models.server.address import ServerSpec
from medschool.models.server.caller import Caller
from medschool.models.server.discovery import discover
from medschool.models.server.generation import Generator
from medschool.models.server.insight import Insight
from medschool.models.server.scoring import Scorer
from medschool.models.server.sight import Sight

__all__ = ["ServerModel", "discover"]

# The client's pool has this many connections.
MOST_CONCURRENCY = 1000


class ServerModel:
    """Use it with `async with`, which closes its connections at the end."""

    def __init__(self, spec: ServerSpec, *, concurrency: int = 16, timeout: float = 600) -> None:
        if not 1 <= concurrency <= MOST_CONCURRENCY:
            raise InputError(f"--concurrency must be from 1 to {MOST_CONCURRENCY:,}.")
        if not 0 < timeout < math.inf:
            raise InputError("--timeout must be a number of seconds above 0.")
        self._caller = Caller(spec, concurrency, timeout)
        self._scorer = Scorer(self._caller)
        self._generator = Generator(self._caller)
        self._sight = Sight(self._caller, self._generator, spec.name)
        self.insight = Insight(self._caller)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._caller.connection.close()

    async def blindness(self) -> str | None:
        return await self._sight.blindness()

    async def score(self, prompt: Prompt, continuations: Sequence[str]) -> Scores | None:
        return await self._scorer.score(prompt, continuations)

    async def generate(
        self, prompt: Prompt, sampling: Sampling, seeds: Sequence[int] = (0,)
    ) -> list[Reply]:
        await self._sight.check(prompt)
        return await self._generator.generate(prompt, sampling, seeds)

    async def stream(
        self, prompt: Prompt, sampling: Sampling, seed: int = 0
    ) -> AsyncGenerator[str | Reply, None]:
        await self._sight.check(prompt)
        async with aclosing(self._generator.stream(prompt, sampling, seed)) as items:
            async for item in items:
                yield item

    def render(self, prompt: Prompt) -> str:
        """What is sent. The server applies its own chat template to turns."""
        return self._caller.as_sent(prompt).readable()

    @property
    def notes(self) -> list[str]:
        """What the server did differently than asked. They hold no host and no text."""
        return self._caller.notes

    @property
    def requested_tokens(self) -> int:
        """Prompt tokens, once for each reply."""
        return self._caller.requested_tokens

    @property
    def computed_tokens(self) -> int:
        """Prompt tokens, once for each request, less those that the server had cached."""
        return self._caller.computed_tokens

    @property
    def generated_tokens(self) -> int:
        return self._caller.generated_tokens
