"""The routes under /v1, and what every request passes on its way to a model."""

import asyncio
import hmac
import time
from collections.abc import Sequence
from concurrent.futures import Executor

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from medschool.clinic.serve.answering import answer_chat, answer_texts
from medschool.clinic.serve.completion import encoded
from medschool.clinic.serve.errors import ApiError, explained, invalid
from medschool.clinic.serve.events import Events
from medschool.clinic.serve.offers import Offer
from medschool.clinic.serve.places import Places
from medschool.clinic.serve.requests import ChatRequest, TextRequest
from medschool.clinic.serve.shapes import Json
from medschool.errors import ItemError
from medschool.models.protocol import TokenModel
from medschool.web import attend
from medschool.web.guards import read_body

MAX_BODY = 16 << 20
_QUICKLY_READ = 1 << 16
_JSON = "application/json"
_KINDS: dict[str, type[ChatRequest | TextRequest]] = {
    "chat/completions": ChatRequest,
    "completions": TextRequest,
}


class Api:
    """An ASGI app. `reader` reads large bodies and pictures, off the event loop."""

    def __init__(
        self,
        offers: Sequence[Offer],
        key: str,
        places: Places,
        reader: Executor,
        stopping: asyncio.Event,
    ) -> None:
        self._offers, self._key, self._places = offers, key.encode(), places
        self._reader, self._stopping = reader, stopping
        self._named = {o.given: o for o in offers} | {o.name: o for o in offers}
        self._started = int(time.time())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, events = Request(scope, receive, send), Events(send)
        try:
            await self._route(request, events, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            problem = explained(error)
            body = encoded(problem.to_dict())
            if events.begun:
                await events.emit(body)
                await events.close()
            else:
                await Response(body, problem.status, problem.headers, _JSON)(scope, receive, send)

    async def _route(self, request: Request, events: Events, send: Send) -> None:
        self._check_key(request.headers.get("authorization", ""))
        path = request.path_params["rest"].removesuffix("/")
        listing = path.partition("/")[0] == "models"
        if not listing and path not in _KINDS:
            routes = "/v1/models, /v1/chat/completions and /v1/completions"
            raise ApiError(404, f"There is no such route. There are {routes}.", code="unknown_url")
        if request.method != (method := "GET" if listing else "POST"):
            raise ApiError(405, f"This route takes {method}.", code="method_not_allowed")
        if listing:
            body = encoded(self._listed(path.partition("/")[2]))
            await Response(body, media_type=_JSON)(request.scope, request.receive, send)
            return
        with self._places.taking(1):  # so that bodies in memory are limited too
            asked = await self._read(request, _KINDS[path])
        offer = self._offer(asked.model)
        replies = asked.n * (len(asked.prompt) if isinstance(asked, TextRequest) else 1)

        async def respond() -> None:
            if (body := await self._answer(asked, offer, events)) is not None:
                await Response(body, media_type=_JSON)(request.scope, request.receive, send)

        with self._places.taking(replies):
            await attend(respond(), request.receive, self._stopping)

    def _check_key(self, header: str) -> None:
        scheme, _, key = header.partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(key.strip().encode(), self._key):
            message = (
                "The key is missing or wrong. Send the server's as `Authorization: Bearer KEY`."
            )
            raise ApiError(401, message, code="invalid_api_key")

    def _listed(self, name: str) -> Json:
        if not name:
            return {"object": "list", "data": [self._listed(o.name) for o in self._offers]}
        offer = self._offer(name)
        model = offer.candidate.model
        return {
            "id": offer.name,
            "object": "model",
            "created": self._started,
            "owned_by": "medschool",
            **({"max_model_len": model.context_window} if isinstance(model, TokenModel) else {}),
        }

    def _offer(self, name: str | None) -> Offer:
        if not name and len(self._offers) == 1:
            return self._offers[0]
        if name in self._named:
            return self._named[name]
        advice = f"Name one of these: {', '.join(offer.name for offer in self._offers)}."
        if not name:
            raise invalid("model", advice)
        message = f"That model does not exist here. {advice}"
        raise ApiError(404, message, param="model", code="model_not_found")

    async def _read(
        self, request: Request, kind: type[ChatRequest | TextRequest]
    ) -> ChatRequest | TextRequest:
        try:
            body = await read_body(request, MAX_BODY)
        except TimeoutError as error:
            raise ApiError(408, "The body did not arrive in time. Send it again.") from error
        if body is None:
            message = f"The body has over {MAX_BODY >> 20} MiB. Send less, or smaller pictures."
            raise ApiError(413, message, code="request_too_large")
        if len(body) <= _QUICKLY_READ:
            return kind.read(body)
        return await asyncio.get_running_loop().run_in_executor(self._reader, kind.read, body)

    async def _answer(
        self, asked: ChatRequest | TextRequest, offer: Offer, events: Events
    ) -> bytes | None:
        """The response's body, unless it was streamed."""
        waiting = asyncio.create_task(events.keep_alive()) if asked.stream else None
        try:
            if isinstance(asked, ChatRequest):
                completion = await answer_chat(asked, offer, events.emit, self._reader)
            else:
                completion = await answer_texts(asked, offer, events.emit)
        except ItemError as error:
            raise ApiError(400 if offer.entrant.local else 502, str(error)) from error
        finally:
            if waiting:
                waiting.cancel()
        if not asked.stream:
            return completion.body()
        await completion.end_stream()
        await events.close()
        return None
