"""A candidate that streams its last reply. Prompts, seeds and sampling stay those of `exam`."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import cast

from medschool.data.question import Question
from medschool.errors import TooLongError
from medschool.models.protocol import Chat, Prompt, Reply, Sampling, TokenModel, default_limit
from medschool.reasoning.answers import Attempt
from medschool.reasoning.candidate import Candidate

_LAST_STAGES = ("answer", "refinement")
_SHARE_FOR_THE_REPLY = 4


@dataclass(frozen=True)
class Speaker(Candidate):
    on_text: Callable[[str], None] | None = None
    keeps_room: bool = False
    """A prompt that would squeeze the reply counts as too long, as old turns can give way."""

    async def _ask(
        self,
        prompt: str | Chat,
        question: Question | None,
        sampling: Sampling,
        samples: int,
        stage: str,
        order: Sequence[int] | None = None,
    ) -> list[Attempt]:
        if self.keeps_room and question and isinstance(self.model, TokenModel):
            window = self.model.context_window
            room = min(default_limit(sampling, thinks=False), window // _SHARE_FOR_THE_REPLY)
            size = await asyncio.to_thread(self.model.count_tokens, prompt, sampling.thinking)
            if size + room > window:
                raise TooLongError("The prompt leaves too little room for a reply.")
        asker = self if stage in _LAST_STAGES and samples == 1 else replace(self, on_text=None)
        return await Candidate._ask(asker, prompt, question, sampling, samples, stage, order)

    async def _generate(self, prompt: Prompt, sampling: Sampling, samples: int) -> list[Reply]:
        if self.on_text is None:
            return await super()._generate(prompt, sampling, samples)
        (seed,), replies = self._seeds(prompt, 1), []
        stream = cast(AsyncGenerator[str | Reply, None], self.model.stream(prompt, sampling, seed))
        async with aclosing(stream):
            async for piece in stream:
                if isinstance(piece, Reply):
                    replies.append(piece)
                elif piece:
                    self.on_text(str(piece))
        return replies
