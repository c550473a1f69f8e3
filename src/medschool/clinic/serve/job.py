"""`medschool.serve`: offer models through an OpenAI-compatible API and a chat page."""

import os
import re
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from pydantic import Field

from medschool.clinic.serve.api import Api
from medschool.clinic.serve.chat.pages import ROLE, ChatPage
from medschool.clinic.serve.offers import offered, open_libraries
from medschool.clinic.serve.places import Places
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.options import flattened, validated
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import find_entrant, open_entrants
from medschool.school.exam.options import ModelOptions
from medschool.web import LOOPBACK, OneLink, Running, Server, Site, listen

PORT = 8000
QUEUE = 256
KEY_VARIABLE = "MEDSCHOOL_API_KEY"
_CONVERSATIONS = 16


class _Options(ModelOptions):
    port: int = Field(ge=0, le=65_535, strict=True)
    host: str
    url: str | None
    api_key: str | None
    queue: int = Field(ge=1, le=100_000)


class ServedModels(Running):
    """Models that are being served, until `stop` or the end of a `with` block."""

    models: dict[str, str]
    """MODEL as it was given, by the name that it is offered under."""
    api_key: str
    made_key: bool
    """None was given, so `api_key` ends with this server."""
    link: str
    """Opens the chat page."""

    @property
    def base_url(self) -> str:
        """For an OpenAI client."""
        return f"{self.url}/v1"

    def __repr__(self) -> str:
        # A notebook is saved with its output, so this shows no key or link.
        return f"<Serving {', '.join(self.models)} at {self.base_url}; see .api_key and .link>"

    def to_dict(self) -> dict[str, Any]:
        return {
            **super().to_dict(),
            "base_url": self.base_url,
            "models": list(self.models),
            "api_key": self.api_key if self.made_key else None,
            "link": self.link,
        }


def serve(
    *models: Source | Sequence[Source],
    port: int = PORT,
    host: str = LOOPBACK,
    url: str | None = None,
    api_key: str | None = None,
    queue: int = QUEUE,
    system: str | None = None,
    chat: bool | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    thinking: str | int | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    memory: float | None = None,
    concurrency: int = 16,
    timeout: float = 600,
    progress: bool = True,
) -> ServedModels:
    """Serve each of `models` under its name, in the background. It returns once they answer.

    The keywords are the options of `medschool serve`, which docs/serve.md describes.

    Raises `InputError` for bad input, and `RefusedError` if the port is taken.
    """
    options, reporter = validated(_Options, locals()), Reporter(progress)
    if not (given := flattened(models)):
        raise InputError("Name at least one MODEL to serve.")
    own_key = _own_key(options.api_key)
    key = own_key or f"sk-{secrets.token_hex(24)}"
    with ExitStack() as held:
        listener, address = listen(options.host, options.port, options.url)
        held.enter_context(listener)
        entrants = [find_entrant(model, options, None, job="serve") for model in given]
        libraries = open_libraries(entrants, options.device, reporter)
        opened = held.enter_context(
            open_entrants(entrants, options, reporter, conversations=_CONVERSATIONS)
        )
        offers, places = offered(given, entrants, libraries, opened, options), Places(options.queue)
        # One thread, as a picture may take a gigabyte while it is decoded.
        reader = held.enter_context(ThreadPoolExecutor(1))
        links = OneLink(f"serve {address.url}", "Guest", ROLE)
        site = Site(f"{__package__}.chat", "Chat", address, links, saves=False)
        site.contexts.append(opened.connected())
        site.api("/v1", Api(offers, key, places, reader, site.stopping))
        ChatPage(site, offers, places, reader)
        server = held.enter_context(Server(site, listener))
        serving = ServedModels(address, listener.getsockname()[1], server, held)
    serving.models = {offer.name: offer.given for offer in offers}
    serving.api_key, serving.made_key, serving.link = key, not own_key, site.link(links.person)
    return serving


def _own_key(given: str | None) -> str | None:
    key = os.environ.get(KEY_VARIABLE) if given is None else given
    if key is not None and not re.fullmatch(r"[!-~]{1,1000}", key):
        raise InputError(
            f"{KEY_VARIABLE if given is None else '--api-key'} must be ASCII, with no spaces, and "
            "not empty. Leave it out to have a key made."
        )
    return key
