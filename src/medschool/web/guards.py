"""What is checked of every request before a page sees it, and the headers of every response."""

import asyncio
from urllib.parse import parse_qsl

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medschool.web.address import Address
from medschool.web.visit import Problem

MAX_BODY = 1 << 20
MAX_FIELDS = 2_000
MAX_PATH = 2_000
_SECONDS_FOR_A_BODY = 60
_HEADERS = {
    b"content-security-policy": (
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    b"cache-control": b"no-store",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    # With `no-referrer`, browsers would hide the origin of our own forms too.
    b"referrer-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"x-robots-tag": b"noindex, nofollow",
}


class Guarded:
    """ASGI middleware. A header that a response sets for itself stands."""

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self._app, self._address = app, address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name for name, _ in message["headers"]}
                added = (header for header in _HEADERS.items() if header[0] not in own)
                message["headers"] = [*message["headers"], *added]
            await send(message)

        app = self._app
        hosts = Headers(scope=scope).getlist("host")
        if len(hosts) != 1 or not self._address.answers_to(hosts[0], scope["server"][0]):
            advice = "This server does not answer to that name. Start it with the name in --url."
            app = PlainTextResponse(advice, 400)
        elif len(scope["path"]) + len(scope["query_string"]) > MAX_PATH:
            app = PlainTextResponse("That address is too long.", 414)
        await app(scope, receive, send_with_headers)


def check_origin(headers: Headers, address: Address, title: str) -> None:
    """Refuse what another site's page sent. Scripts name no origin, and still need the token."""
    ours = None, address.origin, f"http://{headers['host']}"
    relation, origin = headers.get("sec-fetch-site"), headers.get("origin")
    hidden = origin == "null" and relation == "same-origin"  # by a proxy's own referrer policy
    if relation in ("cross-site", "same-site") or not (origin in ours or hidden):
        raise Problem(403, title, "The request did not come from this site's pages.")


async def read_body(request: Request, limit: int) -> bytes | None:
    """None if it has over `limit` bytes. Raises `TimeoutError` or `ClientDisconnect`."""
    if int(request.headers.get("content-length", 0)) > limit:
        return None
    body = bytearray()
    async with asyncio.timeout(_SECONDS_FOR_A_BODY):
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                return None
    return bytes(body)


async def read_form(request: Request, title: str) -> dict[str, str]:
    try:
        if (body := await read_body(request, MAX_BODY)) is None:
            raise Problem(413, title, "That is too much text. Shorten it and try again.")
        return dict(parse_qsl(body.decode(), errors="strict", max_num_fields=MAX_FIELDS))
    except (ValueError, TimeoutError, ClientDisconnect) as error:
        raise Problem(400, title, "The form did not arrive whole.") from error
