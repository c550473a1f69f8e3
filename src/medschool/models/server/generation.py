"""Replies for seeds, whole or streamed."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from medschool.data.question import Message
from medschool.errors import MedschoolError
from medschool.models.protocol import REPLY_TOKENS, Chat, Prompt, Reply, Sampling, default_limit
from medschool.models.server.caller import Caller, ChatOnly, Filtered
from medschool.models.server.dialect import Unsupported
from medschool.models.server.options import (
    STREAM,
    Option,
    choices_option,
    grammar_options,
    sampling_options,
    seed_option,
    stop_option,
)
from medschool.models.server.prompts import CHAT, TEXT, Sent
from medschool.models.server.rejections import Rejection
from medschool.models.server.replies import Reader, switch
from medschool.models.server.streaming import Gathered, Visible
from medschool.models.server.wire import Choice, Usage, read_response
from medschool.runs.loop import together

_REFUSED = Reply("", "refusal")
# No model says this unless a grammar makes it.
_PASSWORD = "zq7kx"
_TEST_TOKENS = 16
_TRIVIAL = Chat((Message("user", "What is 2 + 2? Reply with the number only."),))
# Independent samples of this length are practically never all the same.
_TOKENS_THAT_MUST_DIFFER = 64


class Generator:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._reader = Reader()
        self._choices_differ = False
        self._grammar_spelling: dict[str, int | None] = {}
        self._testing_grammars = asyncio.Lock()
        self._probed: set[str] = set()
        self._probing = asyncio.Lock()

    async def generate(
        self, prompt: Prompt, sampling: Sampling, seeds: Sequence[int]
    ) -> list[Reply]:
        if not seeds:
            return []
        # vLLM refuses several greedy choices.
        replies = await self._ask(prompt, sampling, seeds if sampling.temperature else seeds[:1])
        rest = (self._ask(prompt, sampling, [seed]) for seed in seeds[len(replies) :])
        replies += [reply for (reply,) in await together(*rest)]
        long = replies[0].tokens >= _TOKENS_THAT_MUST_DIFFER
        if sampling.temperature and long and _copies(replies):
            self._caller.note(
                "Samples with different seeds came back the same. The server may ignore the "
                "temperature or cache its replies, and then a vote adds nothing."
            )
        return replies

    async def stream(
        self, prompt: Prompt, sampling: Sampling, seed: int
    ) -> AsyncGenerator[str | Reply, None]:
        caller, gathered, reply = self._caller, Gathered(), None
        sent = caller.as_sent(prompt)
        visible = Visible(sampling.stop, self._reader.opened(sent, sampling))
        try:
            async with caller.slots:
                options = [*await self._options(sent, sampling, seed), *STREAM]
                limit = self._limit(sampling)
                stream = await caller.negotiate(sent, options, limit, caller.connection.open_stream)
                async with stream, aclosing(caller.connection.events(stream)) as events:
                    async for event in events:
                        if piece := visible.add(*gathered.add(read_response(event))):
                            yield piece
                if gathered.events:
                    checked = await caller.check(sent, options, limit, gathered.response())
                    (reply,) = await self._read(sent, sampling, *checked, limit)
                    if not reply.text and self._thinking_was_cut(reply, sampling, options, limit):
                        reply = None
        except ChatOnly:
            async with aclosing(self.stream(prompt, sampling, seed)) as as_chat:
                async for item in as_chat:
                    yield item
            return
        except Filtered:
            reply = _REFUSED
        except Unsupported:
            pass  # it can't stream, so the reply comes in one piece
        reply = reply or (await self._ask(prompt, sampling, [seed]))[0]
        if rest := visible.rest(reply.text):
            yield rest
        yield reply

    async def _ask(
        self, prompt: Prompt, sampling: Sampling, seeds: Sequence[int], *, again: bool = False
    ) -> list[Reply]:
        """One request. It gives a reply for every seed, or only for the first."""
        caller = self._caller
        try:
            async with caller.slots:
                sent, limit = caller.as_sent(prompt), self._limit(sampling)
                options = await self._options(sent, sampling, seeds[0])
                options += [choices_option(len(seeds))] if len(seeds) > 1 else []
                called = await caller.call(sent, options, limit)
                replies = await self._read(sent, sampling, *called, limit)
        except ChatOnly:
            return await self._ask(prompt, sampling, seeds)
        except Filtered:
            return [_REFUSED] * len(seeds)

        if len(seeds) > 1 and len(replies) == len(seeds) and not _copies(replies):
            self._choices_differ = True
        elif len(replies) != len(seeds) or (len(seeds) > 1 and not self._choices_differ):
            # Short replies may agree by chance, but separate requests are right either way.
            caller.dialects[sent.route].give_up(choices_option(len(seeds)))
            replies = replies[:1]

        async def whole(reply: Reply, seed: int) -> Reply:
            if again or not self._thinking_was_cut(reply, sampling, options, limit):
                return reply
            return (await self._ask(prompt, sampling, [seed], again=True))[0]

        return await together(*map(whole, replies, seeds)) if self._reader.thinks else replies

    async def _read(
        self, sent: Sent, sampling: Sampling, choices: Sequence[Choice], usage: Usage, limit: int
    ) -> list[Reply]:
        self._reader.learn(sent, sampling, choices, usage)
        if self._reader.in_doubt(sent, sampling, choices):
            await self._probe_template(sampling)
        replies = self._reader.read(sent, sampling, choices, usage, limit)
        short = 0 < (usage.completion_tokens or 0) < sampling.min_tokens * len(replies)
        if short and not sampling.stop and any(reply.finish == "stop" for reply in replies):
            self._caller.note("The server ignored `min_tokens`: some replies are shorter.")
        if self._caller.is_ollama and sampling.temperature:
            self._caller.note("Ollama takes top-k from the Modelfile, not from the request.")
        return replies

    async def _probe_template(self, like: Sampling) -> None:
        """Let one reply finish, to see if it closes a thought. It uses the caller's slot."""
        sent = self._caller.as_sent(_TRIVIAL)
        sampling = Sampling(like.temperature, like.top_p, like.top_k, thinking=like.thinking)
        async with self._probing:
            if switch(sampling) in self._probed:
                return
            with suppress(MedschoolError):
                options = sampling_options(sampling, CHAT)
                called = await self._caller.call(sent, options, self._limit(sampling))
                self._reader.learn(sent, sampling, *called)
            self._probed.add(switch(sampling))

    def _may_think(self, sampling: Sampling) -> bool:
        return self._reader.thinks or sampling.thinking not in ("auto", "off")

    def _limit(self, sampling: Sampling) -> int:
        return default_limit(sampling, thinks=self._reader.thinks)

    def _thinking_was_cut(
        self, reply: Reply, sampling: Sampling, options: Sequence[Option], limit: int
    ) -> bool:
        """Whether a request that knew the model to think would have let it go on."""
        if not reply.thinking_tokens:
            return False
        if reply.finish == "length":
            return limit < self._limit(sampling)
        return not reply.text and any(option.name == "stop" for option in options)

    async def _options(self, sent: Sent, sampling: Sampling, seed: int) -> list[Option]:
        options = [*sampling_options(sampling, sent.route), seed_option(seed, sampling)]
        # A base model never ends by itself, and its thinking would show. A chat's may not.
        if sampling.stop and sent.route == TEXT and not (self._may_think(sampling) or sent.opened):
            options.append(stop_option(tuple(filter(None, sampling.stop))))
        if sampling.grammar is not None:
            async with self._testing_grammars:
                if sent.route not in self._grammar_spelling:
                    self._grammar_spelling[sent.route] = await self._test_grammars(sent)
            if (spelling := self._grammar_spelling[sent.route]) is None:
                raise MedschoolError(
                    "The server does not hold replies to a grammar in Lark's syntax. "
                    "Use a JSON schema, or a local model."
                )
            options.append(grammar_options(sampling.grammar)[spelling])
        return options

    async def _test_grammars(self, like: Sent) -> int | None:
        sent = Sent(like.route, (Message("user", "Hello."),))
        sampling = Sampling(thinking="off")
        limit = REPLY_TOKENS if sent.route == CHAT else _TEST_TOKENS  # a chat may think first
        for spelling, grammar in enumerate(grammar_options(f'start: "{_PASSWORD}"')):
            with suppress(Unsupported, Rejection):
                options = [*sampling_options(sampling, sent.route), grammar]
                called = await self._caller.call(sent, options, limit)
                reply = self._reader.read(sent, sampling, *called, limit)[0]
                if reply.text.strip() == _PASSWORD:
                    return spelling
        return None


def _copies(replies: Sequence[Reply]) -> bool:
    return len(replies) > 1 and len({(reply.text, reply.thinking) for reply in replies}) == 1
