"""Where a site listens, and the address that people reach it by."""

import errno
import ipaddress
import os
import re
import socket
from dataclasses import dataclass
from typing import Self

from medschool.errors import InputError, RefusedError

LOOPBACK = "127.0.0.1"
_HOST = r"(?P<name>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?"
_URL = re.compile(
    rf"(?P<scheme>https?)://{_HOST}(?P<prefix>(?:/[\w~-][\w.~-]*)*)/?", re.ASCII | re.IGNORECASE
)
_HOST_HEADER = re.compile(_HOST, re.ASCII)
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    scheme: str
    name: str
    """The host, as in a URL."""
    port: int
    prefix: str = ""
    """The path that the site is under, without a last slash."""
    bound: str = LOOPBACK
    """The IP address that it listens on."""

    @classmethod
    def parse(cls, url: str, bound: str = LOOPBACK) -> Self:
        found = _URL.fullmatch(url.strip())
        if not found or not 0 < int(found["port"] or 1) < 1 << 16:
            raise InputError(
                "--url must be the address that people open, in ASCII and with nothing after its "
                "path, such as https://rating.example.org or https://example.org/rating."
            )
        scheme = found["scheme"].lower()
        port = int(found["port"] or _USUAL_PORTS[scheme])
        return cls(scheme, found["name"].lower(), port, found["prefix"], bound)

    @property
    def origin(self) -> str:
        port = "" if self.port == _USUAL_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{self.name}{port}"

    @property
    def url(self) -> str:
        return self.origin + self.prefix

    @property
    def secure(self) -> bool:
        return self.scheme == "https"

    @property
    def note(self) -> str | None:
        """What the person who starts the server should know about who can reach it."""
        local = _is_loopback(self.name)
        if not _is_loopback(self.bound) or not (local or self.secure):
            return (
                "Links and pages cross the network unencrypted. For patient data, listen on "
                f"{LOOPBACK} behind a TLS proxy, and give its https address as --url."
            )
        if local:
            return "These links work on this computer only. For others, see --url and --host."
        return None

    def answers_to(self, host: str, reached: str) -> bool:
        """Whether a `Host` header is ours. Any other name may be a hostile page's, resolved to us.

        `reached` is the IP address that the request came to. A tunnel may have changed the port.
        """
        found = _HOST_HEADER.fullmatch(host.lower())
        ours = self.name, "localhost", LOOPBACK, "[::1]", _bracketed(reached)
        return found is not None and found["name"] in ours


def listen(host: str, port: int, url: str | None = None) -> tuple[socket.socket, Address]:
    """Take a port. With 0, any free one."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, ValueError) as error:
        raise InputError(_not_here(host)) from error
    family, kind, protocol, _, place = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    bound = str(place[0])
    public = None if url is None else Address.parse(url, bound)
    # asyncio turns off the 40 ms wait for a fuller packet only where the protocol is named.
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # or a restart waits a minute; on Windows it would share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(place)
        listener.listen()
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRNOTAVAIL:
            raise InputError(_not_here(host)) from error
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not yours to use"
        raise RefusedError(f"Port {port} {cause}. Choose another with --port.") from error
    name = host.strip("[]")
    if ipaddress.ip_address(bound).is_unspecified:
        name = socket.gethostname()
    elif _is_loopback(bound) and not _is_loopback(name):
        name = bound  # Debian resolves a computer's own name so, and nobody else could reach it
    port = listener.getsockname()[1]
    return listener, public or Address("http", _bracketed(name.lower()), port, bound=bound)


def _not_here(host: str) -> str:
    return f"--host {host!r} is not an address of this computer. Give one with no scheme or port."


def _bracketed(name: str) -> str:
    return f"[{name}]" if ":" in name else name


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return name == "localhost"
