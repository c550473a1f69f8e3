"""`medschool.ehr.serve`."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from pydantic import Field

from medschool.clinic.ehr.home.log import user_name
from medschool.clinic.ehr.home.place import name_of
from medschool.clinic.ehr.opening import open_desk
from medschool.clinic.ehr.options import DeskOptions
from medschool.clinic.ehr.records import Limits
from medschool.clinic.ehr.serving.answer_pages import ROLE, AnswerPages
from medschool.clinic.ehr.serving.memory_pages import MemoryPages
from medschool.clinic.ehr.serving.turns import Turns
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.folder import hashed
from medschool.runs.options import validated
from medschool.runs.progress import Reporter
from medschool.store import people
from medschool.web import LOOPBACK, Links, Running, Server, Site, listen

PORT = 8400
# Most only wait for a query or the memory. With asyncio's few, they would hold up every page.
_THREADS = 128


class _Options(DeskOptions):
    port: int = Field(ge=0, le=65_535, strict=True)
    host: str
    url: str | None
    user: str | list[str]
    new_link: str | list[str]


class Serving(Running):
    """The page, being served until `stop` or the end of a `with` block."""

    home: Path
    links: dict[str, str]
    """By name. Whoever has one can read the whole database, and is logged under that name."""

    @property
    def link(self) -> str:
        """The first person's."""
        return next(iter(self.links.values()))

    def __repr__(self) -> str:
        # A notebook is saved with its output, so this shows no link.
        return f"<Serving a record at {self.url}; open .link>"

    def to_dict(self) -> dict[str, Any]:
        users = [{"name": name, "link": link} for name, link in self.links.items()]
        return {**super().to_dict(), "link": self.link, "users": users, "home": str(self.home)}


def serve(
    database: Source,
    *,
    memory: Source | None = None,
    model: Source | None = None,
    now: datetime | str | None = None,
    user: str | Sequence[str] = (),
    new_link: str | Sequence[str] = (),
    port: int = PORT,
    host: str = LOOPBACK,
    url: str | None = None,
    home: Source | None = None,
    confidence: float | None = None,
    max_rows: int = Limits.rows,
    max_seconds: float = Limits.seconds,
    knowledge: Source | None = None,
    show_rows: bool = False,
    candidates: int = 5,
    retries: int = 10,
    trials: int = 120,
    wording: Source | None = None,
    max_tokens: int | None = None,
    thinking: str | int | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    model_memory: float | None = None,
    timeout: float = 600,
    progress: bool = True,
) -> Serving:
    """Serve the page for asking `database`, in the background. It returns once the page answers.

    The keywords are the options of `medschool ehr serve`, which docs/ehr-page.md describes.

    Raises `InputError` for bad input, and `MedschoolError` if the audit log can't be written.
    """
    options = validated(_Options, locals())
    names, renewed = _names(options.user) or [user_name()], _names(options.new_link)
    if strangers := set(map(people.name_key, renewed)) - set(map(people.name_key, names)):
        name = next(name for name in renewed if people.name_key(name) in strangers)
        raise InputError(f"--new-link: {name!r} is not given as --user.")
    with ExitStack() as held:
        listener, address = listen(options.host, options.port, options.url)
        held.enter_context(listener)
        desk = held.enter_context(open_desk(database, options, Reporter(progress)))
        kept, identity, turns = desk.home, desk.database.identity, Turns()
        admitted = kept.writer.submit(partial(_admit, names, renewed)).result()
        # A link for one database opens no other, even if the two share a home.
        ids = {person.id for person in admitted}
        links = Links(kept.file, kept.folder / "links.key", hashed(identity), ids)
        site = Site(__package__, name_of(identity), address, links)
        site.contexts += [desk.connected(), _working(turns)]
        AnswerPages(site, desk, turns)
        MemoryPages(site, desk, turns)
        server = held.enter_context(Server(site, listener))
        serving = Serving(address, listener.getsockname()[1], server, held)
    serving.home, serving.links = kept.folder, {one.name: site.link(one) for one in admitted}
    return serving


@asynccontextmanager
async def _working(turns: Turns) -> AsyncIterator[None]:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    try:
        yield
    finally:
        await turns.close()


def _names(given: str | list[str]) -> list[str]:
    return [people.checked_name(name) for name in ([given] if isinstance(given, str) else given)]


def _admit(names: list[str], renewed: list[str], connection: Connection) -> list[people.Person]:
    ids = {people.name_key(person.name): person.id for person in people.people(connection, ROLE)}
    for name in names:
        if people.name_key(name) not in ids:
            ids[people.name_key(name)] = people.add_person(connection, name, ROLE).id
    for name in renewed:
        people.renew(connection, ids[people.name_key(name)])
    everyone = {person.id: person for person in people.people(connection, ROLE)}
    return [everyone[ids[people.name_key(name)]] for name in names]
