"""Work through items a bounded window at a time, from synchronous code or a notebook."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough short questions to fill a GPU's pass.
WINDOW = 512


async def for_each(
    items: Iterable[Item],
    work: Callable[[Item], Awaitable[Result]],
    done: Callable[[Result], None],
    window: int = WINDOW,
) -> None:
    """Start items in order, and pass each result to `done` at once. The first failure ends all."""
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            done(await work(item))

    await together(*(worker() for _ in range(window)))


async def together(*jobs: Awaitable[Result]) -> list[Result]:
    """Like `asyncio.gather`, but the first failure cancels the others."""
    if len(jobs) == 1:
        return [await jobs[0]]
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        await _cancel(tasks)
        raise


async def _cancel(tasks: Collection[asyncio.Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def run_sync(job: Coroutine[Any, Any, Result]) -> Result:
    """Run `job` on a loop of its own, as a notebook's is taken. Ctrl-C cancels it first."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(job)
    ended: Future[None] = Future()

    def run() -> None:
        with suppress(BaseException):  # `task.result()` raises it in the caller's thread
            loop.run_until_complete(task)
        if left := asyncio.all_tasks(loop):
            loop.run_until_complete(_cancel(left))
        ended.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    try:
        ended.result()
    except BaseException:
        loop.call_soon_threadsafe(task.cancel)
        ended.result()
        raise
    finally:
        if ended.done():
            loop.close()
    return task.result()
