"""One attempt at a request, through the `openai` client, and what its failure means."""

import asyncio
import ipaddress
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import parse_qsl

import openai

from medschool.errors import ItemError, MedschoolError
from medschool.models.server.address import ServerSpec
from medschool.models.server.keys import find_key
from medschool.models.server.rejections import Rejection
from medschool.models.server.retries import RateLimited, Setback, asked_wait

_CONNECT_SECONDS = 10.0


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Without the organisation, project and headers that it takes from the environment."""
        return {"Accept": "application/json", "Content-Type": "application/json"}


class Connection:
    """Bodies go and come as bytes: the client's typed layer costs more than the request."""

    def __init__(self, spec: ServerSpec, timeout: float) -> None:
        self._timeout = timeout
        self._key = find_key(spec)
        url, _, query = spec.url.partition("?")
        self._options: openai.RequestOptions = {
            "headers": {"Authorization": openai.Omit(), **self._key.headers}
        }
        self._client = _Client(
            base_url=url,
            api_key="unused",
            admin_api_key="",
            default_query=dict(parse_qsl(query)),
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=not _is_loopback(spec.origin.host),  # or a proxy would get the prompts
                verify=ssl.create_default_context() if spec.origin.scheme == "https" else True,
            ),
        )

    async def close(self) -> None:
        await self._client.close()

    async def get(self, route: str) -> bytes:
        async with self._explained():
            return await self._client.get(route, cast_to=bytes, options=self._options)

    async def post(self, route: str, body: Mapping[str, Any]) -> bytes:
        async with self._explained():
            return await self._client.post(
                route, cast_to=bytes, content=json.dumps(body).encode(), options=self._options
            )

    async def open_stream(self, route: str, body: Mapping[str, Any]) -> openai.AsyncStream[object]:
        async with self._explained():
            return await self._client.post(
                route,
                cast_to=object,
                content=json.dumps(body).encode(),
                options=self._options,
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )

    async def events(self, stream: openai.AsyncStream[object]) -> AsyncGenerator[object, None]:
        """The timeout is for each event, so a slow reader doesn't use it up."""
        while True:
            try:
                async with self._explained():
                    event = await anext(stream, None)
            except Setback as setback:
                raise ItemError(str(setback)) from None
            except (openai.APIError, ValueError):
                raise ItemError("The server broke off its reply. Its log says why.") from None
            if event is None:
                return
            yield event

    @asynccontextmanager
    async def _explained(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._timeout):
                yield
        except TimeoutError:
            raise Setback(
                f"The server gave no reply in {self._timeout:g} seconds. "
                "Raise --timeout or lower --concurrency.",
                slow=True,
            ) from None
        except openai.APIConnectionError as error:
            if _is_certificate_failure(error):
                raise MedschoolError(
                    "The server's certificate is not trusted. "
                    "Set SSL_CERT_FILE to the certificate of the authority that signed it."
                ) from None
            raise Setback(
                "The server can't be reached. Check that it is running, and the URL's port.",
                slow=isinstance(error, openai.APITimeoutError),
            ) from None
        except openai.APIStatusError as error:
            rejection = Rejection(error.status_code, error.body)
            raise self._meaning(rejection, error.response.headers) from None

    def _meaning(self, rejection: Rejection, headers: Mapping[str, str]) -> Exception:
        status = rejection.status
        if status < 400:
            return MedschoolError(
                f"The server redirects elsewhere (HTTP {status}), and prompts go only where you "
                "send them. Give the final URL."
            )
        # OpenAI also answers 403 to a request for a reasoning model's log-probabilities.
        if status == 401 or (status == 403 and not rejection.says("logprobs")):
            problem = "refused the key" if self._key.headers else "needs a key"
            return MedschoolError(
                f"The server {problem} (HTTP {status}). "
                f"Set the environment variable {self._key.variable} to a key for this model."
            )
        if status == 402 or rejection.says("insufficient_quota"):
            return MedschoolError("The account has no quota left. Add some, then resume the run.")
        if status == 429:
            advice = "The server is limiting requests (HTTP 429). Lower --concurrency."
            return RateLimited(advice, asked_wait(headers))
        # Older builds of llama-server answer 500 to an option that they lack.
        lacking = rejection.says("unsupported param|is supported|not supported|only one completion")
        lacking |= rejection.says("image input")
        lasting = status == 501 or (status == 500 and (lacking or rejection.overflow))
        if status == 408 or (status >= 500 and not lasting):
            advice = f"The server is failing or overloaded (HTTP {status}). Its log says why."
            return Setback(advice, asked_wait(headers))
        return rejection


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_certificate_failure(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
