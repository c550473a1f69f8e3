"""What a server's URL names. Nothing here uses the network."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from medschool.errors import InputError

_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"(localhost|\d+\.\d+\.\d+\.\d+|\[[0-9a-f:]+\]):\d+($|[/#?])", re.I)
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|[0-9a-f:.]+")
_PASTED_ROUTE = re.compile(r"/(chat/completions|completions|models|api/chat|api/generate)$")
_DEPLOYMENT = re.compile(r"/openai/deployments/([^/?]+)")
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_OLLAMA_PORT = 11434


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int


@dataclass(frozen=True)
class ServerSpec:
    url: str
    """Normalised, and free of credentials."""
    model: str | None = None
    system: str | None = None

    @property
    def name(self) -> str:
        """Safe in a report: neither the host nor the folders in a served file's path."""
        if not self.model:
            return "the server's model"
        if re.match(r"[/\\~.]|[A-Za-z]:[/\\]", self.model) or self.model.endswith(".gguf"):
            return re.split(r"[/\\]", self.model.rstrip("/\\"))[-1] or self.model
        return self.model

    @property
    def identity(self) -> dict[str, str | None]:
        return {"url": self.url, "model": self.model}

    @property
    def origin(self) -> Origin:
        if (origin := origin_of(self.url)) is None:
            raise _malformed()
        return origin

    @property
    def is_azure(self) -> bool:
        marked = "api-version=" in self.url or _DEPLOYMENT.search(self.url)
        return bool(marked) or self.origin.host.endswith(_AZURE_HOSTS)

    @property
    def on_ollamas_port(self) -> bool:
        return self.origin.port == _OLLAMA_PORT


def is_url(name: str) -> bool:
    return bool(_SCHEME.match(name.strip()) or _BARE_ADDRESS.match(name.strip()))


def origin_of(url: str) -> Origin | None:
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(host) or port == 0:
        return None
    return Origin(parts.scheme, host, port or _DEFAULT_PORTS[parts.scheme])


def parse_url(text: str) -> ServerSpec:
    """No error repeats `text`, as it may hold a key."""
    text = text.strip()
    address, _, fragment = (f"http://{text}" if _BARE_ADDRESS.match(text) else text).partition("#")
    name, _, late_query = fragment.partition("?")
    address, _, query = address.partition("?")
    fields = parse_qsl(f"{query}&{late_query}", keep_blank_values=True)
    if "@" in address or any(field != "api-version" for field, _ in fields):
        raise InputError(
            "A server's URL is stored with the results, so it may hold no password, key or query "
            "other than api-version. Remove them, and put the key in an environment variable: "
            "the first request without one tells you which."
        )
    name = unquote(name).strip()
    origin = origin_of(address)
    if origin is None or " " in address or not (address + name).isprintable():
        raise _malformed()

    path = _PASTED_ROUTE.sub("", re.sub("/+", "/", urlsplit(address).path).rstrip("/"))
    if origin.host.endswith(_AZURE_HOSTS) and path in ("", "/openai"):
        path = f"/openai/deployments/{name}" if fields and name else "/openai/v1"
    if not name and (deployment := _DEPLOYMENT.search(path)):
        name = deployment[1]
    host = f"[{origin.host}]" if ":" in origin.host else origin.host
    port = "" if origin.port == _DEFAULT_PORTS[origin.scheme] else f":{origin.port}"
    query = f"?{urlencode(fields[-1:])}" if fields else ""
    return ServerSpec(f"{origin.scheme}://{host}{port}{path or '/v1'}{query}", name or None)


def _malformed() -> InputError:
    return InputError("The server's URL is malformed. Write it as http://127.0.0.1:8000/v1#name.")
