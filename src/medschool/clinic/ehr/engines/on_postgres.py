"""PostgreSQL: one statement, by the extended protocol, in a read-only transaction."""

import os
import re
import ssl
from contextlib import suppress
from datetime import datetime
from math import ceil
from pathlib import Path
from typing import Any

from pg8000.exceptions import DatabaseError, InterfaceError
from pg8000.native import Connection

from medschool.clinic.ehr.engines.catalogue import Catalogue
from medschool.clinic.ehr.engines.failures import failed, invalid, refusal, too_slow
from medschool.clinic.ehr.engines.postgres_catalogue import read_catalogue
from medschool.clinic.ehr.engines.postgres_cells import Reader, readers_of
from medschool.clinic.ehr.engines.results import Collector
from medschool.clinic.ehr.records import InvalidQueryError, UnreachableError
from medschool.errors import InputError, RefusedError

# Set in each transaction, as a pooler may give each another connection.
_BEGIN = (
    "BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on; SET LOCAL datestyle = ISO; "
    "SET LOCAL intervalstyle = postgres; SET LOCAL bytea_output = hex; "
    "SET LOCAL extra_float_digits = 1"
)
# Under row security or a foreign table's user mapping, another role would see other rows.
_CAN_STEP_DOWN = (
    "SELECT current_setting('is_superuser')::bool AND to_regrole('pg_read_all_data') IS NOT NULL "
    "AND NOT EXISTS (SELECT FROM pg_class WHERE relrowsecurity OR relkind = 'f')"
)
_READ_ONLY, _NO_PRIVILEGE, _CANCELLED = "25006", "42501", "57014"


class _Full(Exception):
    pass


class _Connection(Connection):  # type: ignore[misc]
    """Hands on each row as it comes, where pg8000 would gather them all."""

    into: Collector | None = None

    def handle_ROW_DESCRIPTION(self, data: bytes, context: Any) -> None:
        super().handle_ROW_DESCRIPTION(data, context)
        if self.into:
            self.into.begin([column["name"] for column in context.columns])

    def handle_DATA_ROW(self, data: bytes, context: Any) -> None:
        super().handle_DATA_ROW(data, context)
        if self.into and not self.into.add(context.rows.pop()):
            raise _Full

    def wait_without_limit(self) -> None:
        self._usock.settimeout(None)


class Session:
    def __init__(self, settings: dict[str, str]) -> None:
        self._settings = settings
        self._readers: dict[int, Reader] = {}
        self._connection: _Connection | None = self._connect()
        self._begin = _BEGIN
        # The second has the server end a query whose client is gone. Not every server can.
        for setting in (f"TIME ZONE {_local_zone()}", "client_connection_check_interval = 500"):
            with suppress(DatabaseError):
                self._connection.run(f"SET LOCAL {setting}; SELECT 1")
                self._begin += f"; SET LOCAL {setting}"
        if self._connection.run(_CAN_STEP_DOWN)[0][0]:
            # "$user" in the path would come to mean the new role.
            path = self._connection.run(
                "SELECT string_agg(quote_ident(s), ', ') FROM unnest(current_schemas(false)) s"
            )[0][0]
            self._begin += f"; SET LOCAL search_path = {path or 'public'}"
            self._begin += "; SET LOCAL ROLE pg_read_all_data; SET LOCAL row_security = off"

    def catalogue(self) -> Catalogue:
        connection = self._begun(100)
        found = read_catalogue(connection.run)
        connection.run("ROLLBACK")
        return found

    def read(self, sql: str, seconds: float, into: Collector) -> None:
        connection, reusable = self._begun(seconds), False
        try:
            try:
                _check_is_query(connection, sql)
                connection.into = into
                connection.execute_unnamed(sql)
            except (DatabaseError, RefusedError, InvalidQueryError):
                reusable = True
                raise
            reusable = True
        except _Full:
            pass
        except DatabaseError as error:
            raise _explained(error, seconds) from error
        except InterfaceError as error:
            raise UnreachableError("The connection to PostgreSQL was lost. Try again.") from error
        finally:
            connection.into = None
            with suppress(InterfaceError, DatabaseError, OSError):
                # Otherwise rows are still coming, and only hanging up stops them.
                connection.run("ROLLBACK") if reusable else connection.close()

    def _begun(self, seconds: float) -> _Connection:
        milliseconds = ceil(min(max(seconds * 1000, 1), 2**31 - 1))
        begin = f"{self._begin}; SET LOCAL statement_timeout = {milliseconds}"
        if self._connection:
            with suppress(InterfaceError, DatabaseError, OSError):  # closed since the last query
                self._connection.run(begin)
                return self._connection
        self._connection = self._connect()
        self._connection.run(begin)
        return self._connection

    def _connect(self) -> _Connection:
        settings = self._settings
        host, port = settings["host"], int(settings["port"])
        startup = {"client_encoding": "UTF8"}
        startup |= {"options": settings["options"]} if "options" in settings else {}
        try:
            if host.startswith("/"):
                address = {"unix_sock": f"{host}/.s.PGSQL.{port}", "ssl_context": False}
            else:
                address = {"host": host, "port": port, "ssl_context": _tls(settings)}
            connection = _Connection(
                settings["user"],
                database=settings["dbname"],
                password=settings.get("password", ""),
                timeout=int(settings["connect_timeout"]) or None,
                application_name=settings.get("application_name", "medschool"),
                startup_params=startup,
                **address,
            )
        except Exception as error:  # sockets, TLS and SCRAM each have their own
            cause = _fields(error).get("M") or error.__cause__ or error
            hint = " Put it in PGPASSWORD or ~/.pgpass." * ("password" in str(cause).lower())
            raise InputError(
                f"Can't connect to PostgreSQL at {host}, port {port}: {cause}.{hint}"
            ) from error
        connection.wait_without_limit()
        self._readers = self._readers or readers_of(connection.run)
        for type_, read in self._readers.items():
            connection.register_in_adapter(type_, read)
        return connection


def _check_is_query(connection: _Connection, sql: str) -> None:
    """A read-only transaction still runs COPY and DO. A cursor can be declared on a query alone."""
    try:
        name, *_ = connection.prepare_statement(f"DECLARE checked CURSOR FOR {sql}", ())
    except DatabaseError as error:
        fields = _fields(error)
        if fields["C"][:2] not in ("42", "22", "0A", "3F", "54") or fields["C"] == _NO_PRIVILEGE:
            raise
        text = ". ".join(fields[key].rstrip(".") for key in "MH" if key in fields)
        if re.search("DECLARE CURSOR|multiple commands|INTO is not allowed", text):
            raise refusal("PostgreSQL refused it.") from error
        raise invalid(text) from error
    connection.close_prepared_statement(name)


def _fields(error: Exception) -> dict[str, str]:
    return error.args[0] if error.args and isinstance(error.args[0], dict) else {}


def _explained(error: DatabaseError, seconds: float) -> Exception:
    fields = _fields(error)
    if fields["C"] == _READ_ONLY:
        return refusal("PostgreSQL refused it.")
    if fields["C"] == _NO_PRIVILEGE:
        return RefusedError(
            "PostgreSQL refused it: the user may not read or call all that it names."
        )
    if fields["C"] == _CANCELLED and "user request" not in fields["M"]:
        return too_slow(seconds)
    return failed(fields["M"])


def _tls(settings: dict[str, str]) -> ssl.SSLContext | bool | None:
    """As libpq reads sslmode. To pg8000, None means "if the server offers it"."""
    mode, root = settings["sslmode"], settings.get("sslrootcert")
    if mode == "disable":
        return False
    if mode in ("allow", "prefer") and "sslcert" not in settings and root != "system":
        return None
    usual = Path.home() / ".postgresql" / "root.crt"
    root = root or (str(usual) if usual.is_file() else None)
    context = ssl.create_default_context(cafile=None if root == "system" else root)
    # Anyone can get a certificate from a public authority, so with those the name must match.
    public = root == "system" or (root is None and mode == "verify-ca")
    context.check_hostname = mode == "verify-full" or public
    if not mode.startswith("verify") and root is None:
        context.verify_mode = ssl.CERT_NONE
    if "sslcert" in settings:
        context.load_cert_chain(settings["sslcert"], settings.get("sslkey"), password="")
    return context


def _local_zone() -> str:
    """The present is written in local time, so the server must read it as that."""
    name = os.environ.get("TZ", "").lstrip(":") or str(Path("/etc/localtime").resolve())
    name = name.rpartition("zoneinfo/")[2]
    if re.fullmatch(r"\w[\w/+,.:-]*", name):
        return f"'{name}'"
    offset = datetime.now().astimezone().utcoffset()
    return str(offset.total_seconds() / 3600 if offset else 0)
