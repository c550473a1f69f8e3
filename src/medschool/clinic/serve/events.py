"""A response as server-sent events."""

import asyncio

from starlette.types import Send

_QUIET_SECONDS = 15
# The second asks nginx to pass each event on at once.
_HEADERS = (b"content-type", b"text/event-stream; charset=utf-8"), (b"x-accel-buffering", b"no")


class Events:
    """The headers wait for the first event, so that a failure before it gets its own status."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._waiting: list[bytes] = []
        self._sending = asyncio.Lock()
        self.begun = False

    async def emit(self, data: bytes) -> None:
        await self._write(b"data: %s\n\n" % data)

    async def close(self) -> None:
        await self._send({"type": "http.response.body"})

    async def keep_alive(self) -> None:
        """Until cancelled. A proxy would give up on a model that is thinking, or on a queue."""
        while True:
            await asyncio.sleep(_QUIET_SECONDS)
            await self._write(b": working\n\n")

    async def _write(self, event: bytes) -> None:
        self._waiting.append(event)
        await asyncio.sleep(0)  # a step's other choices join it, and a hang-up is noticed
        async with self._sending:
            if not self.begun:
                self.begun = True
                start = {"type": "http.response.start", "status": 200, "headers": _HEADERS}
                await self._send(start)
            if self._waiting:
                body, self._waiting = b"".join(self._waiting), []
                await self._send({"type": "http.response.body", "body": body, "more_body": True})
