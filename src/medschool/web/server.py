"""Running a site on a thread of its own, so that a notebook stays free."""

import socket
import threading
from contextlib import AsyncExitStack
from typing import Any, Self

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from medschool.errors import MedschoolError
from medschool.web.site import Site

MAX_HEAD = 1 << 16
_SECONDS_TO_FINISH = 5
_SECONDS_IDLE = 75  # longer than a proxy keeps a connection, so that it never reuses a closed one


class _Protocol(HttpToolsProtocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # A link is a path. uvicorn's own switch is a logger, which any other code may turn on.
        self.access_log = False
        self._head: int | None = 0
        """Bytes of headers so far, which httptools would gather for as long as they came."""

    def data_received(self, data: bytes) -> None:
        if self._head is not None:
            self._head += len(data)
        super().data_received(data)
        if self._head is not None and self._head > MAX_HEAD:
            self.transport.close()

    def on_headers_complete(self) -> None:
        self._head = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head = 0
        super().on_message_complete()


class _Uvicorn(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, site: Site) -> None:
        super().__init__(config)
        self._site = site

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        async with AsyncExitStack() as stack:
            for context in self._site.contexts:
                await stack.enter_async_context(context)
            await super().serve(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._site.stopping.set()
        await super().shutdown(sockets)


class Server:
    """Use it with `with`. Within, the site answers. Leaving lets requests in hand finish."""

    def __init__(self, site: Site, listener: socket.socket) -> None:
        config = uvicorn.Config(
            site.asgi,
            http=_Protocol,
            ws="none",
            loop="asyncio",
            lifespan="off",
            workers=1,
            log_config=None,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_SECONDS_IDLE,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        self._server, self._listener = _Uvicorn(config, site), listener
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, daemon=True).start()
        while not self._server.started:
            if self._ended.wait(0.005):
                raise MedschoolError("The server could not start. The error above says why.")
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._ended.wait()

    def wait(self) -> None:
        """Until another thread stops it."""
        while not self._ended.wait(0.5):  # on Windows, Ctrl-C does not end a wait with no limit
            pass
        if not self._server.should_exit:
            raise MedschoolError("The server stopped by itself. The error above says why.")

    def _run(self) -> None:
        try:
            self._server.run([self._listener])
        finally:
            self._ended.set()
