"""Slow work for a request, which ends when its client hangs up or the server stops."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from starlette.types import Receive


class Stopping(Exception):
    """The server is stopping, so the work was cancelled. Its client can still be told."""


async def attend(
    work: Coroutine[Any, Any, None], receive: Receive, stopping: asyncio.Event
) -> None:
    """Run `work`, which sends the response. The request's body must have been read."""

    async def hang_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working = asyncio.create_task(work)
    tasks = working, asyncio.create_task(hang_up()), asyncio.create_task(stopping.wait())
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    if not working.cancelled():
        working.result()
    elif stopping.is_set():
        raise Stopping
