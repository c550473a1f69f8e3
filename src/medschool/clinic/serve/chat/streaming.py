"""A response of events, from work that ends when the tab stops it or closes."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from medschool.clinic.serve.completion import encoded
from medschool.clinic.serve.events import Events
from medschool.clinic.serve.shapes import Json
from medschool.web import Stopping, attend

Tell = Callable[[Json], None]


class Stream(Response):
    """`work` tells its events without waiting, so a tab that stops reading holds no place."""

    def __init__(
        self, work: Callable[[Tell], Coroutine[Any, Any, None]], stopping: asyncio.Event
    ) -> None:
        self._work, self._stopping = work, stopping

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        events = Events(send)
        await events.emit(b"{}")
        with suppress(Stopping):  # the page says so when a stream ends without an outcome
            await attend(self._relay(events), receive, self._stopping)
        await events.close()

    async def _relay(self, events: Events) -> None:
        told: asyncio.Queue[Json | None] = asyncio.Queue()
        async with asyncio.TaskGroup() as tasks:
            waiting = tasks.create_task(events.keep_alive())
            working = tasks.create_task(self._work(told.put_nowait))
            working.add_done_callback(lambda _: told.put_nowait(None))
            while event := await told.get():
                await events.emit(encoded(event))
            waiting.cancel()
