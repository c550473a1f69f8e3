"""A candidate that streams its last reply. Prompts, seeds and sampling stay those of `exam`."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import cast

from medschool.clinic.ask.results import Listener, Words, Working
from medschool.errors import TooLongError
from medschool.models.protocol import Continued, Prompt, Reply, Sampling, TokenModel, default_limit
from medschool.reasoning.candidate import Candidate, Purpose

_LAST_STAGES = ("answer", "refinement")
_SHARE_FOR_THE_REPLY = 4
_NO_ROOM = "The prompt leaves too little room for a reply."


@dataclass(frozen=True)
class Speaker(Candidate):
    listen: Listener | None = None
    keeps_room: bool = False
    """A prompt that would squeeze the reply counts as too long, as old turns can give way."""
    squeezed_to: list[int] = field(default_factory=list)
    """The tokens of each reply in this turn that a server's window cut short."""
    own_limits: set[int] = field(default_factory=set)
    """Lengths at which the server ends a reply whatever the prompt. All turns share them."""

    async def replies(
        self, prompt: Prompt, sampling: Sampling, seeds: Sequence[int], purpose: Purpose
    ) -> list[Reply]:
        model, is_last = self.model, purpose.stage in _LAST_STAGES and purpose.samples == 1
        listen, keeps_room = self.listen if is_last else None, self.keeps_room and purpose.question
        if keeps_room and isinstance(model, TokenModel) and not isinstance(prompt, Continued):
            size = await asyncio.to_thread(model.count_tokens, prompt, sampling.thinking)
            if size + _room_wanted(sampling, model.context_window) > model.context_window:
                raise TooLongError(_NO_ROOM)
        if listen:
            replies = await self._streamed(prompt, sampling, seeds[0], listen)
        else:
            replies = await super().replies(prompt, sampling, seeds, purpose)
        # Also with no turn left to drop, as that reply may be the one to show the server's limit.
        watches = purpose.question and not isinstance(model, TokenModel)
        if watches and self._squeezed(replies, sampling) and keeps_room:
            if listen:
                listen(Working("answering"))
            raise TooLongError(_NO_ROOM)
        return replies

    async def _streamed(
        self, prompt: Prompt, sampling: Sampling, seed: int, listen: Listener
    ) -> list[Reply]:
        stream = cast(AsyncGenerator[str | Reply, None], self.model.stream(prompt, sampling, seed))
        replies = []
        async with aclosing(stream):
            async for piece in stream:
                if isinstance(piece, Reply):
                    replies.append(piece)
                elif piece:
                    listen(Words(str(piece), provisional=self.library is not None))
        return replies

    def _squeezed(self, replies: Sequence[Reply], sampling: Sampling) -> bool:
        """A server shows its window by where it ends a reply, short of the limit asked for."""
        for reply in (reply for reply in replies if reply.finish == "length"):
            room = _room_wanted(sampling, reply.prompt_tokens + reply.tokens)
            # If a shorter prompt gained nothing, the server has a limit of its own.
            if reply.tokens in (*self.squeezed_to, *self.own_limits):
                self.own_limits.add(reply.tokens)
            elif max(self.squeezed_to, default=0) < reply.tokens < room:
                self.squeezed_to.append(reply.tokens)
                return True
        return False


def _room_wanted(sampling: Sampling, window: int) -> int:
    return min(default_limit(sampling, thinks=False), window // _SHARE_FOR_THE_REPLY)
