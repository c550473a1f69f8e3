"""From what a user typed to what a worker needs to connect."""

import getpass
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from medschool.errors import InputError

_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_VARIABLES = {
    "host": "PGHOST",
    "port": "PGPORT",
    "user": "PGUSER",
    "password": "PGPASSWORD",
    "dbname": "PGDATABASE",
    "options": "PGOPTIONS",
    "application_name": "PGAPPNAME",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
    "sslcert": "PGSSLCERT",
    "sslkey": "PGSSLKEY",
}
_PASSWORD_LINE = re.compile(":".join([r"((?:[^:\\]|\\.)*)"] * 5))
_WANTED = "Give a SQLite or DuckDB file, or a URL such as postgresql://user@host/name."
# No message quotes a URL, as a malformed one has its password in an unknown place.
_MALFORMED = (
    "The PostgreSQL URL is malformed. Write postgresql://user@host:5432/name, and put the "
    "password in PGPASSWORD."
)


@dataclass(frozen=True)
class Place:
    identity: str
    settings: dict[str, str] = field(repr=False)


def locate(where: str | os.PathLike[str]) -> Place:
    return _address(where) or _file(os.fspath(where))


def identity_of(where: str | os.PathLike[str]) -> str:
    """`Database.identity`, without opening it. The file need not exist."""
    server = _address(where)
    return server.identity if server else str(_resolved(where))


def head_of(path: str) -> bytes:
    """For a worker only. Closing a file drops every lock that the process holds on it, and in a
    notebook that may be the lock of the user's own connection.
    """
    try:
        with Path(path).open("rb") as file:
            return file.read(20)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error


def _resolved(where: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(where)))  # noqa: PTH111 - Path's may raise


def _address(where: str | os.PathLike[str]) -> Place | None:
    if not isinstance(where, str | os.PathLike) or not os.fspath(where):
        raise InputError(_WANTED)
    text = os.fspath(where)
    # A URL that has been through `Path` has lost a slash.
    if url := re.match(r"\s*postgres(?:ql)?(?:\+\w+)?://?", text, re.IGNORECASE):
        return _server(f"postgresql://{text[url.end() :].strip()}")
    if re.search(r"(?i)://|:.*@|\b(password|pwd)\s*=", text) and not os.path.lexists(text):
        raise InputError(f"That kind of address isn't supported. {_WANTED}")
    return None


def _file(text: str) -> Place:
    try:
        path = _resolved(text)
        if path.is_dir():
            raise InputError(f"{text} is a folder. `medschool ehr load` makes a database of one.")
        if not path.is_file():
            raise InputError(f"There is no file {text}. {_WANTED}")
    except (OSError, ValueError) as error:
        raise InputError(f"Can't read {text}: {getattr(error, 'strerror', error)}.") from error
    return Place(str(path), {"path": str(path)})


def _server(url: str) -> Place:
    try:
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        given = {
            # `hostname` is in lower case, which a socket's folder may not be.
            "host": host.partition(":")[0] if host.startswith("%") else parts.hostname,
            "port": str(parts.port or ""),
            "user": parts.username,
            "password": parts.password,
            "dbname": parts.path[1:],
        }
        query = dict(pair.split("=", 1) for pair in parts.query.split("&") if pair)
    except ValueError:
        raise InputError(_MALFORMED) from None
    if "@" in parts.path or "#" in url:
        raise InputError(_MALFORMED)
    if query.keys() - _VARIABLES.keys():
        raise InputError(f"A PostgreSQL URL may set only {', '.join(_VARIABLES)}.")
    settings = {"host": "localhost", "port": "5432", "sslmode": "prefer", "connect_timeout": "10"}
    settings |= {name: os.environ[key] for name, key in _VARIABLES.items() if os.environ.get(key)}
    settings |= {name: unquote(value) for name, value in (given | query).items() if value}
    user = settings["user"] = settings.get("user") or getpass.getuser()
    name = settings.setdefault("dbname", user)
    if settings["sslmode"] not in _SSL_MODES:
        raise InputError(f"sslmode must be one of {', '.join(_SSL_MODES)}.")
    if not (settings["port"].isdecimal() and settings["connect_timeout"].isdecimal()):
        raise InputError("PostgreSQL's port and connect_timeout must be whole numbers.")
    settings["password"] = settings.get("password") or _stored_password(settings)
    host = settings["host"]
    host = f"[{host}]" if ":" in host else quote(host, safe="")
    identity = f"postgresql://{quote(user)}@{host}:{settings['port']}/{quote(name)}"
    return Place(identity, settings)


def _stored_password(settings: dict[str, str]) -> str:
    """From ~/.pgpass. As with psql, a file that others can read doesn't count."""
    file = _resolved(os.environ.get("PGPASSFILE") or "~/.pgpass")
    try:
        lines = [] if file.stat().st_mode & 0o077 else file.read_text("utf-8-sig").splitlines()
    except (OSError, ValueError):
        return ""
    hosts = {settings["host"], *["localhost"] * settings["host"].startswith("/")}
    wanted = [hosts, *({settings[name]} for name in ("port", "dbname", "user"))]
    for found in filter(None, map(_PASSWORD_LINE.match, lines)):
        *keys, password = (re.sub(r"\\(.)", r"\1", part) for part in found.groups())
        if all(key == "*" or key in names for key, names in zip(keys, wanted, strict=True)):
            return password
    return ""
