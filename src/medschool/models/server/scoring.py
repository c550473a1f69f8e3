"""Log-probabilities of continuations, from the text route."""

import math
import re
from collections.abc import Sequence

from medschool.models.protocol import Prompt, Sampling, Scores
from medschool.models.server.caller import Caller, ChatOnly, Filtered
from medschool.models.server.dialect import Unsupported
from medschool.models.server.options import ECHO, sampling_options, top_logprobs
from medschool.models.server.prompts import TEXT, Sent
from medschool.models.server.wire import Logprobs, is_logprob

# Some servers report probabilities after penalties and top-p, so the neutral values are sent.
UNDISTORTED = sampling_options(Sampling(), TEXT)
_SEVERAL_TOKENS = re.compile(r"\S\s|\w\W|[^\w\s]\w")
RAW_SPACES = str.maketrans("Ġ▁Ċ", "  \n")
# Half precision moves a log-probability by about this much between two passes.
_SAME_LOGPROB = 0.3


class Scorer:
    """Echo is exact, but takes a request for each continuation and bypasses the prefix cache.

    So once the likeliest next tokens have agreed with it, it is used only for those they lack.
    """

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        # Each is None until the server has shown.
        self._echoes: bool | None = None
        self._lists: bool | None = None
        self._list_agrees: bool | None = None

    async def score(self, prompt: Prompt, continuations: Sequence[str]) -> Scores | None:
        sent = self._caller.as_sent(prompt)
        if sent.route != TEXT or (self._echoes is False and self._lists is False):
            return None
        try:
            async with self._caller.slots:
                return await self._score(sent, continuations)
        except (ChatOnly, Filtered):
            return None

    async def _score(self, sent: Sent, continuations: Sequence[str]) -> Scores | None:
        listable = not any(map(_SEVERAL_TOKENS.search, continuations))
        listed, tokens = await self._likeliest(sent) if listable and self._list_agrees else ({}, 0)
        if self._echoes is not False and (scores := await self._echo(sent, continuations, listed)):
            if listable and self._list_agrees is None:
                listed, _ = await self._likeliest(sent)
                pairs = zip(continuations, scores.logprobs, strict=True)
                gaps = [abs(listed[text] - logprob) for text, logprob in pairs if text in listed]
                self._list_agrees = bool(gaps) and max(gaps) < _SAME_LOGPROB
            return scores._replace(prompt_tokens=tokens or scores.prompt_tokens)
        if not listable:
            return None
        if not listed:
            listed, tokens = await self._likeliest(sent)
        # Ollama wraps even a plain prompt in a chat, and then a reply starts without a space.
        spellings = [continuations, [text.strip() for text in continuations]]
        logprobs = max(([listed.get(t, -math.inf) for t in texts] for texts in spellings), key=max)
        return Scores(logprobs, tokens, "top_logprobs") if max(logprobs) > -math.inf else None

    async def _likeliest(self, sent: Sent) -> tuple[dict[str, float], int]:
        if self._lists is False:
            return {}, 0
        choices, usage = await self._caller.call(sent, [*UNDISTORTED, top_logprobs(TEXT)], 1)
        listed = first_alternatives(choices[0].logprobs)
        self._lists = self._lists or bool(listed)
        return listed, usage.prompt

    async def _echo(
        self, sent: Sent, continuations: Sequence[str], known: dict[str, float]
    ) -> Scores | None:
        logprobs, tokens = [], 0
        for text in continuations:
            if text in known:
                logprobs.append(known[text])
                continue
            try:
                choices, usage = await self._caller.call(
                    sent.extended(text), [*UNDISTORTED, ECHO], 1
                )
            except Unsupported:
                break
            echoed = _ending(choices[0].logprobs, sent.text, text, usage.completion_tokens)
            if not echoed:
                break
            logprobs.append(sum(echoed))
            tokens = max(usage.prompt - len(echoed), 0)
        works = len(logprobs) == len(continuations) and logprobs.count(0) < 2
        self._echoes = self._echoes or works
        return Scores(logprobs, tokens) if works else None


def first_alternatives(logprobs: Logprobs | None) -> dict[str, float]:
    """The likeliest first tokens of a reply, if the server gave them."""
    written = logprobs.alternatives() if logprobs else []
    listed = written[0].logprobs if written else {}
    if sum(map(math.exp, listed.values())) > 1.5:  # placeholders, such as all zeros
        return {}
    ranked = sorted(listed.items(), key=lambda pair: pair[1])
    return {token.translate(RAW_SPACES): logprob for token, logprob in ranked}


def echoed_tokens(logprobs: Logprobs) -> list[tuple[str, float | None]]:
    pairs = [(token.token, token.logprob) for token in logprobs.content or ()] or list(
        zip(logprobs.tokens or (), logprobs.token_logprobs or (), strict=False)
    )
    return [(token.translate(RAW_SPACES), logprob) for token, logprob in pairs]


def _ending(
    logprobs: Logprobs | None, prompt: str, continuation: str, generated: int | None
) -> list[float]:
    """The log-probabilities of the echoed tokens that spell `continuation`, if they are there.

    They are found by their text: vLLM's offsets count the start token, and SGLang gives none.
    """
    if logprobs is None:
        return []
    pairs = echoed_tokens(logprobs)
    tokens = [token for token, _ in pairs]
    wanted = "".join(continuation.split())
    if len(tokens) <= (generated or 1):  # only what it wrote
        return []
    for end in (len(tokens) - count for count in (1 if generated is None else generated, 0)):
        start, spelt = end, ""
        while start > 1 and len(spelt) < len(wanted):
            start -= 1
            spelt = "".join(tokens[start].split()) + spelt
        if not (wanted and spelt.endswith(wanted)):
            continue
        if tokens[start - 1].isspace() and not prompt[-1:].isspace():
            start -= 1  # the continuation's space is a token of its own
        values = [value for _, value in pairs[start:end] if value is not None and is_logprob(value)]
        return values if len(values) == end - start else []
    return []
