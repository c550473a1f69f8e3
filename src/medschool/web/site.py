"""A job's pages. There is no way to add one that needs no sign-in, or a form with no token."""

import asyncio
import hashlib
import logging
import traceback
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp

from medschool.errors import MedschoolError
from medschool.store.people import Person
from medschool.web.address import Address
from medschool.web.guards import Guarded, check_origin, read_form
from medschool.web.layout import Layout
from medschool.web.links import Signer
from medschool.web.visit import Problem, Visit, is_scripted

Page = Callable[..., Awaitable[Response]]
"""An async function of a `Visit` and the path's parameters."""
_Endpoint = Callable[[Request], Awaitable[Response]]
_AFTER_A_LINK = ".,;:!?)]>'\" "  # what a mail program may take for a part of it
log = logging.getLogger("medschool.web")


class Site:
    """`package` holds the templates. The job adds a page at "/", where signing in leads."""

    def __init__(
        self, package: str, title: str, address: Address, links: Signer, *, saves: bool = True
    ) -> None:
        self.address, self.links = address, links
        self._refused = "Nothing was saved" if saves else "That was not accepted"
        self.notices: dict[int, str] = {}
        self.contexts: list[AbstractAsyncContextManager[object]] = []
        """The server holds these open on its event loop while it answers."""
        self.stopping = asyncio.Event()
        """Set when the server begins to stop, so that long responses can end."""
        # Browsers send a host's cookies to all of its ports, so each site needs its own name.
        name = f"medschool-{hashlib.sha256(links.site.encode()).hexdigest()[:12]}"
        protection = "" if not address.secure else "__Secure-" if address.prefix else "__Host-"
        self._cookie = protection + name
        self.layout = Layout(package, root=address.prefix, site_title=title, site_name=name)
        self._app = FastAPI(
            openapi_url=None,
            redirect_slashes=False,
            # Otherwise paths, links among them, go to any OpenTelemetry exporter in the process.
            telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
            exception_handlers=dict.fromkeys((404, 405), self._no_such_page),
        )
        self.asgi = Guarded(self._app, address)
        self._add("GET", "/sign-in/{token}", self._sign_in)
        self._add("GET", "/signed-out", self._signed_out)
        self._add("POST", "/sign-out", self._sign_out)
        for path, (kind, content) in self.layout.files.items():
            self._add("GET", path, partial(_file, kind, content))

    def link(self, person: Person) -> str:
        return f"{self.address.url}/sign-in/{self.links.token(person, 'link')}"

    def get(self, path: str, page: Page, *roles: str) -> None:
        self._add("GET", path, partial(self._visit, page, roles))

    def post(self, path: str, page: Page, *roles: str) -> None:
        self._add("POST", path, partial(self._visit, page, roles))

    def api(self, path: str, app: ASGIApp) -> None:
        """Hand every request under `path` to `app`, which must check a key of its own."""
        self._app.add_route(f"{self.address.prefix}{path}/{{rest:path}}", app)  # type: ignore[arg-type]

    def _add(self, method: str, path: str, endpoint: _Endpoint) -> None:
        async def explained(request: Request) -> Response:
            try:
                return await endpoint(request)
            except Problem as problem:
                return self._explain(request, problem)
            except Exception as error:
                return self._explain(request, failure(error))

        self._app.add_route(self.address.prefix + path, explained, [method])

    async def _visit(self, page: Page, roles: tuple[str, ...], request: Request) -> Response:
        posted, form = request.method == "POST", {}
        if posted:
            check_origin(request.headers, self.address, self._refused)
            form = await read_form(request, self._refused)
        person = self.links.holder(request.cookies.get(self._cookie, ""), "cookie")
        if person is None:
            again = " in another tab, and then try again here" if posted else ""
            advice = f"Open your personal link{again}. If it no longer works, ask for a new one."
            raise Problem(403, "You are not signed in", advice)
        if posted and not self.links.matches(form.get("csrf", ""), person, "form"):
            raise Problem(
                403,
                self._refused,
                f"This browser is now signed in as {person.name}, with another link than the one "
                "that opened this page. If that is you, reload the page. If not, open your own "
                "link in another tab, and then try again here.",
            )
        if person.role not in roles:
            advice = f"This browser is signed in as {person.name}, who can't open this page."
            raise Problem(403, "This page needs another link", advice)
        return await page(Visit(self, request, person, form), **request.path_params)

    async def _sign_in(self, request: Request) -> Response:
        """It changes nothing here, so a mail scanner that follows the link does no harm."""
        person = self.links.holder(request.path_params["token"].rstrip(_AFTER_A_LINK), "link")
        if person is None:
            advice = "Check that you copied all of it. If you did, ask its sender for a new one."
            raise Problem(403, "This link does not work", advice)
        response = RedirectResponse(f"{self.address.prefix}/", 303)
        self._set_cookie(response, self.links.token(person, "cookie"))
        return response

    async def _sign_out(self, request: Request) -> Response:
        """It takes no token, so that a page left open from an older link can sign out too."""
        check_origin(request.headers, self.address, self._refused)
        response = RedirectResponse(f"{self.address.prefix}/signed-out", 303)
        self._set_cookie(response, "")
        return response

    async def _signed_out(self, request: Request) -> Response:
        if self.links.holder(request.cookies.get(self._cookie, ""), "cookie"):
            return RedirectResponse(f"{self.address.prefix}/", 303)
        advice = "To carry on where you left off, open your personal link again."
        return self._explain(request, Problem(200, "You have signed out", advice))

    def _set_cookie(self, response: Response, value: str) -> None:
        response.set_cookie(
            self._cookie,
            value,
            max_age=None if value else 0,
            path=self.address.prefix or "/",
            secure=self.address.secure,
            httponly=True,
            samesite="lax",  # `strict` is withheld after a click in webmail or chat
        )

    async def _no_such_page(self, request: Request, error: Exception) -> Response:
        if self.address.prefix and request.scope["path"] == self.address.prefix:
            return RedirectResponse(f"{self.address.prefix}/", 303)
        problem = Problem(getattr(error, "status_code", 404), "There is no such page", "")
        return self._explain(request, problem)

    def _explain(self, request: Request, problem: Problem) -> Response:
        if is_scripted(request):
            return JSONResponse(problem.to_dict(), problem.status)
        # The address may hold a mistyped link. Whoever is signed in, this may be another person.
        at_link = "/sign-in/" in request.scope["path"]
        way_back = not at_link and bool(request.cookies.get(self._cookie))
        html = self.layout.render(
            "problem.html", problem=problem, way_back=way_back, person=None, notice=None
        )
        return HTMLResponse(
            html, problem.status, {"referrer-policy": "no-referrer"} if at_link else None
        )


def failure(error: Exception) -> Problem:
    """Log an error for whoever runs the server, and return what a visitor may know of it."""
    advice = "Try again in a moment. If it goes on, tell the person who sent you your link."
    if isinstance(error, MedschoolError):
        log.error("%s", error)
        return Problem(503, "The server can't use its files", advice)
    # Another library's message may quote what was typed.
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("Unexpected %s at:\n%s", type(error).__name__, place)
    return Problem(500, "Something went wrong on the server", advice)


async def _file(kind: str, content: bytes, _: Request) -> Response:
    return Response(content, 200, {"cache-control": "max-age=31536000, immutable"}, kind)
