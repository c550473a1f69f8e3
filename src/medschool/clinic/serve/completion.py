"""One request's response, as its replies are written: whole at the end, or chunk by chunk."""

import asyncio
import json
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from medschool.clinic.serve.requests import Asked
from medschool.clinic.serve.shapes import ChatChoice, Json, TextChoice, Usage
from medschool.models.protocol import Model, Reply, Sampling, Token
from medschool.runs.loop import together

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def encoded(value: Json) -> bytes:
    return _encode(value).encode(errors="replace")


class Completion:
    """`emit` sends a chunk of a stream."""

    def __init__(
        self,
        asked: Asked,
        name: str,
        choices: Sequence[ChatChoice | TextChoice],
        emit: Callable[[bytes], Awaitable[None]],
    ) -> None:
        self._asked, self._choices, self._emit = asked, choices, emit
        self._head: Json = {
            "id": f"{choices[0].prefix}-{secrets.token_hex(12)}",
            "object": choices[0].chunk_kind if asked.stream else choices[0].kind,
            "created": int(time.time()),
            "model": name,
        }
        self._wholes: dict[int, bytes] = {}
        self.usage = Usage()
        self.extras: Json = {}
        """Fields of our own, which a stream has in its first chunk."""
        self.begun = False
        """Part of a stream has been sent."""

    async def write(
        self, model: Model, prompt: Any, sampling: Sampling, seeds: Sequence[int], first: int = 0
    ) -> list[Reply]:
        """A choice for each seed, from the one numbered `first`."""
        if self._asked.stream:
            streams = (
                self._relay(n, model.stream(prompt, sampling, seed))
                for n, seed in enumerate(seeds, first)
            )
            return await together(*streams)
        replies = await model.generate(prompt, sampling, seeds)
        for index, reply in enumerate(replies, first):
            await self.put(index, reply)
        return replies

    async def put(self, index: int, reply: Reply) -> None:
        """A choice that is whole already."""
        if self._asked.stream:
            await self._chunk(index, reply.text, reply.logprobs)
            await self._chunk(index, "", (), reply)
        else:
            self._wholes[index] = await self._made(
                index, partial(self._choices[index].whole, reply)
            )

    def body(self) -> bytes:
        choices = b",".join(self._wholes[index] for index in range(len(self._choices)))
        return self._around(choices, {"usage": self.usage.to_dict()})

    async def end_stream(self) -> None:
        if self._asked.stream_options.include_usage:
            await self._emit(self._around(b"", {"usage": self.usage.to_dict()}))
        await self._emit(b"[DONE]")

    async def _relay(self, index: int, stream: Any) -> Reply:
        async with aclosing(stream):
            while not isinstance(item := await anext(stream), Reply):
                await self._chunk(index, item, getattr(item, "tokens", ()))
        await self._chunk(index, "", (), item)
        return item

    async def _chunk(
        self, index: int, text: str, tokens: Sequence[Token], last: Reply | None = None
    ) -> None:
        choice = await self._made(index, partial(self._choices[index].piece, text, tokens, last))
        self.begun = True
        usage = {"usage": None} if self._asked.stream_options.include_usage else {}
        await self._emit(self._around(choice, usage))

    async def _made(self, index: int, make: Callable[[], Json]) -> bytes:
        """The log-probabilities of a whole text would hold up the event loop."""
        choice = self._choices[index]
        if choice.logprobs and (choice.echoes or not self._asked.stream):
            return await asyncio.to_thread(lambda: encoded(make()))
        return encoded(make())

    def _around(self, choices: bytes, fields: Json) -> bytes:
        head, self.extras = encoded(self._head | self.extras | fields), {}
        return b'%s,"choices":[%s]}' % (head[:-1], choices)
