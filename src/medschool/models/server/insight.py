"""What a server's log-probabilities show of its model: next tokens, and a text's own."""

from typing import NamedTuple

from medschool.models.protocol import Prompt, Sampling
from medschool.models.server.caller import Caller, ChatOnly
from medschool.models.server.dialect import Unsupported
from medschool.models.server.options import ECHO, sampling_options, top_logprobs
from medschool.models.server.prompts import TEXT
from medschool.models.server.scoring import (
    RAW_SPACES,
    UNDISTORTED,
    echoed_tokens,
    first_alternatives,
)
from medschool.models.server.wire import is_logprob


class Echoed(NamedTuple):
    token: str
    logprob: float | None
    likeliest: dict[str, float]


class Insight:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def starts_a_reply(self, prompt: Prompt) -> bool:
        """Whether it goes as a chat, which can't be continued. Ollama makes one of any prompt."""
        return self._caller.as_sent(prompt).route != TEXT or self._caller.is_ollama

    async def likeliest(self, prompt: Prompt) -> dict[str, float]:
        """Log-probabilities of the next token. Empty if the server gives none."""
        sent = self._caller.as_sent(prompt)
        options = [*sampling_options(Sampling(), sent.route), top_logprobs(sent.route)]
        try:
            choices, _ = await self._caller.call(sent, options, 1)
        except ChatOnly:
            return await self.likeliest(prompt)
        return first_alternatives(choices[0].logprobs)

    async def echo(self, text: str) -> list[Echoed]:
        """The tokens of all that was sent. Empty if the server doesn't give them back."""
        sent = self._caller.as_sent(text)
        if sent.route != TEXT:
            return []
        try:
            choices, usage = await self._caller.call(sent, [*UNDISTORTED, ECHO], 1)
        except (ChatOnly, Unsupported):
            return []
        if not (logprobs := choices[0].logprobs):
            return []
        pairs = echoed_tokens(logprobs)
        written = 1 if usage.completion_tokens is None else usage.completion_tokens
        if len(pairs) <= max(written, 1):  # only what it wrote
            return []
        tops = [place.logprobs for place in logprobs.alternatives()] + [{}] * len(pairs)
        return [
            Echoed(
                token,
                min(logprob, 0) if logprob is not None and is_logprob(logprob) else None,
                {other.translate(RAW_SPACES): value for other, value in top.items()},
            )
            for (token, logprob), top in zip(pairs[: len(pairs) - written], tops, strict=False)
        ]
