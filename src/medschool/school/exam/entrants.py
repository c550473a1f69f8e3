"""The models that sit an exam: MODEL, and a team's other members."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from medschool.data.sources import Source
from medschool.errors import InputError, MedschoolError
from medschool.models.locate import ModelSpec, locate
from medschool.models.opening import OpenModels, Resources, Wanted
from medschool.models.profile import SamplingChoices
from medschool.models.protocol import Sampling
from medschool.models.server.address import ServerSpec
from medschool.runs.folder import StoredRun
from medschool.runs.progress import Reporter
from medschool.school.exam.options import ModelOptions


@dataclass(frozen=True)
class Entrant:
    wanted: Wanted
    sampling: Sampling
    served: dict[str, Any] | None
    """What a server tells of its weights."""
    library: Path | None = None
    """Its profile's. A job either uses it or says that it does not."""

    @property
    def name(self) -> str:
        return self.wanted.spec.name

    @property
    def local(self) -> bool:
        return isinstance(self.wanted.spec, ModelSpec)

    @property
    def scores_directly(self) -> bool:
        """Asked for a choice at once, it writes nothing."""
        return self.local and self.sampling.thinking in ("auto", "off")

    @property
    def settings(self) -> dict[str, Any]:
        spec, dtype = self.wanted.spec, self.wanted.dtype
        return {
            "model": spec.identity,
            **({"dtype": dtype} if dtype else {}),
            "chat": self.wanted.chat,
            "system": spec.system or None,
        }

    @property
    def sampling_settings(self) -> dict[str, Any]:
        return {name: getattr(self.sampling, name) for name in SamplingChoices.model_fields}


def find_entrant(
    model: Source,
    options: ModelOptions,
    out: Path | None,
    *,
    job: str = "exam",
    temperature: float = 0.0,
    chat: bool = True,
) -> Entrant:
    """`out` is the run's folder, if it is known. `temperature` and `chat` are defaults."""
    spec, from_profile, library = locate(model)
    spec = spec if options.system is None else replace(spec, system=options.system)
    sampling = replace(Sampling(temperature), **from_profile | options.chosen)
    if sampling.max_tokens and sampling.min_tokens > sampling.max_tokens:
        raise InputError("--min-tokens is above --max-tokens. Lower it.")
    budget = sampling.thinking
    if isinstance(budget, int) and sampling.max_tokens and budget >= sampling.max_tokens:
        raise InputError("--max-tokens counts thinking too, so it must be above --thinking.")
    chat = chat if options.chat is None else options.chat
    if isinstance(spec, ServerSpec):
        spec, served = _discovered(spec, out, job)
        return Entrant(Wanted(spec, chat, None), sampling, served, library)

    from medschool.models import hardware  # imports torch, which bad input need not wait for

    chat = spec.uses_chat(options.chat) and chat
    device = hardware.choose_device(options.device)
    dtype = hardware.choose_dtype(spec.wanted_dtype(options.dtype), device)
    return Entrant(Wanted(spec, chat, dtype), sampling, None, library)


def open_entrants(
    entrants: Sequence[Entrant], options: ModelOptions, reporter: Reporter, conversations: int = 0
) -> OpenModels:
    """Use the result in a `with`."""
    device = "server"
    for entrant in entrants:
        if entrant.local:
            from medschool.models.hardware import choose_device

            device = choose_device(options.device)
            reporter.say(f"Loading {entrant.name} ({device}, {entrant.wanted.dtype})")
    budget = max(1, int(options.memory * 1e9)) if options.memory else None
    resources = Resources(device, budget, options.concurrency, options.timeout, conversations)
    return OpenModels([entrant.wanted for entrant in entrants], resources)


def _discovered(
    spec: ServerSpec, out: Path | None, job: str
) -> tuple[ServerSpec, dict[str, Any] | None]:
    """While a server is down, a run that was begun on it still knows its model's name."""
    from medschool.models.server.discovery import discover

    try:
        return discover(spec)
    except InputError:
        raise
    except MedschoolError:
        with suppress(MedschoolError):
            if out:
                stored = StoredRun(out.expanduser(), job).record["settings"]["model"]
                if stored.get("url") == spec.url:
                    return replace(spec, model=stored["model"]), None
        raise
