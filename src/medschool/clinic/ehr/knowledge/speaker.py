"""A model that is shown a description: one text in, its replies out."""

from dataclasses import dataclass, replace

from medschool.clinic.ehr.agent.options import ReaderOptions
from medschool.data.question import Message
from medschool.data.sources import Source
from medschool.errors import TooLongError
from medschool.models.profile import library_unused
from medschool.models.protocol import Chat, Model, Reply, Sampling, TokenModel
from medschool.runs.folder import hashed
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import Entrant, find_entrant

# A small model that loops would spend minutes on the usual limit.
LOCAL_TOKENS = 700
_LEAST_ROOM = 300


def find_reader(model: Source, options: ReaderOptions, reporter: Reporter) -> Entrant:
    entrant = find_entrant(model, options, None)
    if entrant.library:
        reporter.say(f"Note: {library_unused('ehr')}")
    if entrant.scores_directly:
        limit = entrant.sampling.max_tokens or max(LOCAL_TOKENS, entrant.sampling.min_tokens)
        return replace(
            entrant, sampling=replace(entrant.sampling, thinking="off", max_tokens=limit)
        )
    return entrant


@dataclass(frozen=True)
class Speaker:
    model: Model
    sampling: Sampling
    chat: bool = True
    seed: int = 0

    async def replies(self, text: str, count: int = 1, turn: int = 0) -> list[Reply]:
        """Raises `TooLongError` if no reply would fit. Each `turn` has seeds of its own."""
        prompt = Chat((Message("user", text),)) if self.chat else f"{text}\n"
        if isinstance(self.model, TokenModel):
            room = min(_LEAST_ROOM, self.sampling.max_tokens or _LEAST_ROOM)
            tokens = self.model.count_tokens(prompt, self.sampling.thinking)
            if tokens + room > self.model.context_window:
                raise TooLongError(
                    f"The prompt has {tokens:,} tokens, which leaves no room for a reply in the "
                    f"model's {self.model.context_window:,}. Choose one with a longer context."
                )
        first = int(hashed([self.seed, turn])[:7], 16)
        return await self.model.generate(prompt, self.sampling, range(first, first + count))
