"""Opening models to inspect. Those with the same base weights share them."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from medschool.models.inside.specimen import Specimen
from medschool.models.locate import Located, ModelSpec
from medschool.models.protocol import Thinking
from medschool.models.server.address import ServerSpec


@contextmanager
def opened(
    models: Sequence[Located], *, device: str, dtype: str, timeout: float
) -> Iterator[list[Specimen]]:
    """Enter it, use the models and leave it on one thread, which runs no event loop."""
    found: dict[int, Specimen] = {}
    local: dict[int, tuple[ModelSpec, Thinking]] = {}
    with ExitStack() as stack:
        for number, (spec, sampling, _) in enumerate(models):
            if isinstance(spec, ServerSpec):
                found[number] = _served(spec, timeout, stack)
            else:
                local[number] = spec, sampling.get("thinking", "auto")
        if local:
            found |= _local(local, device, dtype)
        yield [found[number] for number in sorted(found)]


def _served(spec: ServerSpec, timeout: float, stack: ExitStack) -> Specimen:
    from medschool.models.inside.served import ServedSpecimen
    from medschool.models.server.model import ServerModel, discover

    spec, _ = discover(spec)
    runner = stack.enter_context(asyncio.Runner(loop_factory=asyncio.new_event_loop))
    model = ServerModel(spec, concurrency=1, timeout=timeout)
    stack.callback(lambda: runner.run(model.__aexit__()))
    return ServedSpecimen(spec.name, model, runner)


def _local(
    models: dict[int, tuple[ModelSpec, Thinking]], device: str, dtype: str
) -> dict[int, Specimen]:
    from medschool.engine.tracing import Tracer
    from medschool.models import hardware
    from medschool.models.adapters import Adapters
    from medschool.models.inside.local import LocalSpecimen
    from medschool.models.language import Language
    from medschool.models.weights import load_weights, loading

    device = hardware.choose_device(device)
    sharing: dict[tuple[str, str], dict[int, ModelSpec]] = {}
    for number, (spec, _) in models.items():
        chosen = hardware.choose_dtype(spec.wanted_dtype(dtype), device)
        sharing.setdefault((spec.base.revision, chosen), {})[number] = spec
    found: dict[int, Specimen] = {}
    for (_, chosen), specs in sharing.items():
        first, adapters = next(iter(specs.values())), Adapters(list(specs.values()))
        with loading(first):
            tracer = Tracer(adapters.attach(load_weights(first, device, chosen)), adapters.switch)
            for number, spec in specs.items():
                chat = spec.uses_chat()
                language, thinking = Language(spec, chat=chat), models[number][1]
                variant = adapters.variant(spec)
                found[number] = LocalSpecimen(spec, language, thinking, tracer, variant)
    return found
