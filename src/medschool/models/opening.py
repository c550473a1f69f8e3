"""Opening the models that a job needs. Those with the same base weights share one engine."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from medschool.models.locate import ModelSpec, Spec
from medschool.models.protocol import Chat, Model, Thinking
from medschool.models.server.address import ServerSpec

if TYPE_CHECKING:
    from medschool.engine.engine import Engine
    from medschool.models.local import LocalModel
    from medschool.models.server.model import ServerModel


@dataclass(frozen=True)
class Wanted:
    spec: Spec
    chat: bool
    dtype: str | None
    """None for a server."""


@dataclass(frozen=True)
class Resources:
    device: str
    memory_budget: int | None
    concurrency: int
    timeout: float
    conversations: int = 0
    """How many a local model should keep stored, each ready for its next turn."""


@dataclass
class Tokens:
    requested: int = 0
    """What the work would cost with nothing shared."""
    computed: int = 0
    generated: int = 0


class OpenModels:
    """Use it with `with`, which frees the weights at the end, and ask within `connected`."""

    def __init__(self, wanted: Sequence[Wanted], resources: Resources) -> None:
        self._wanted, self._resources = wanted, resources
        self.engines: list[Engine] = []
        self._local: dict[int, LocalModel] = {}
        self._servers: dict[int, ServerModel] = {}

    def __enter__(self) -> Self:
        sharing: dict[tuple[str, str], dict[int, ModelSpec]] = {}
        for number, wanted in enumerate(self._wanted):
            if isinstance(wanted.spec, ServerSpec):
                self._servers[number] = self._server(wanted.spec)
            else:
                weights = wanted.spec.base.revision, str(wanted.dtype)
                sharing.setdefault(weights, {})[number] = wanted.spec
        with ExitStack() as stack:
            for (_, dtype), specs in sharing.items():
                self._load(specs, dtype, len(sharing), stack)
            self._stack = stack.pop_all()
        self._at_start = Tokens()
        self._at_start = self.tokens
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for server in self._servers.values():
                await stack.enter_async_context(server)
            yield

    def __getitem__(self, number: int) -> Model:
        return self._local.get(number) or self._servers[number]

    def render(self, prompt: str | Chat, thinking: Thinking) -> str:
        """As the first model reads it, or as it is sent to its server."""
        return (
            self._local[0].render(prompt, thinking)
            if 0 in self._local
            else self._servers[0].render(prompt)
        )

    @property
    def skips_thinking(self) -> bool:
        return any(model.skips_thinking for model in self._local.values())

    @property
    def notes(self) -> list[str]:
        """What the servers did otherwise than they were asked."""
        return [note for server in self._servers.values() for note in server.notes]

    @property
    def tokens(self) -> Tokens:
        counters: list[Engine | ServerModel] = [*self.engines, *self._servers.values()]
        return Tokens(
            sum(counter.requested_tokens for counter in counters) - self._at_start.requested,
            sum(counter.computed_tokens for counter in counters) - self._at_start.computed,
            sum(counter.generated_tokens for counter in counters) - self._at_start.generated,
        )

    def _server(self, spec: ServerSpec) -> "ServerModel":
        from medschool.models.server.model import ServerModel

        # Members that differ only by prompt must not multiply the load on their server.
        same = sum(isinstance(w.spec, ServerSpec) and w.spec.url == spec.url for w in self._wanted)
        concurrency = max(1, self._resources.concurrency // same)
        return ServerModel(spec, concurrency=concurrency, timeout=self._resources.timeout)

    def _load(
        self, specs: dict[int, ModelSpec], dtype: str, engines: int, stack: ExitStack
    ) -> None:
        from medschool.engine.engine import Engine
        from medschool.models.adapters import Adapters
        from medschool.models.language import Language
        from medschool.models.local import LocalModel
        from medschool.models.weights import load_weights, loading

        first, adapters = next(iter(specs.values())), Adapters(list(specs.values()))
        budget, conversations = self._resources.memory_budget, self._resources.conversations
        with loading(first):
            languages = {n: Language(spec, chat=self._wanted[n].chat) for n, spec in specs.items()}
            engine = Engine(
                lambda: adapters.attach(load_weights(first, self._resources.device, dtype)),
                memory_budget=budget,
                budget_share=1 / engines,
                switch=adapters.switch,
                conversations=conversations,
            )
            self.engines.append(stack.enter_context(engine))
            for number, spec in specs.items():
                self._local[number] = LocalModel(
                    languages[number], engine, adapters.variant(spec), converses=conversations > 0
                )
