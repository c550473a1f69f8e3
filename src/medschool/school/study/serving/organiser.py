"""The organiser's pages. They show no source and no choice, as organisers often rate too."""

import asyncio
from collections.abc import Callable
from sqlite3 import Connection

from starlette.responses import Response

from medschool.errors import InputError, MedschoolError
from medschool.report.sheets import write_sheet
from medschool.school.study import desk, roster
from medschool.school.study.records import ORGANISER, RATER
from medschool.school.study.storage import Study
from medschool.store import people
from medschool.store.people import Person
from medschool.store.writer import Writer
from medschool.web import Problem, Site, Visit, failure

LINKS = "links.csv"
Change = Callable[[Connection], str]
"""Returns what to tell the organiser."""


class OrganiserPages:
    def __init__(self, site: Site, study: Study, writer: Writer) -> None:
        self.site, self._study, self._writer = site, study, writer
        site.get("/organiser", self._overview, ORGANISER)
        site.post("/organiser/add", self._add, ORGANISER)
        site.post("/organiser/reassign", self._reassign, ORGANISER)
        site.get("/organiser/raters/{id:int}", self._rater, ORGANISER)
        site.post("/organiser/raters/{id:int}/reassign", self._reassign, ORGANISER)
        site.post("/organiser/raters/{id:int}/revoke", self._revoke, ORGANISER)
        site.post("/organiser/raters/{id:int}/renew", self._renew, ORGANISER)

    def links(self, role: str) -> dict[str, str]:
        with self._study.database.reading() as connection:
            return {person.name: self.site.link(person) for person in _active(connection, role)}

    def write_links(self) -> None:
        """Without the organiser's, as the file may go to whoever sends the invitations."""
        write_sheet(self._study.folder / LINKS, ("rater", "link"), self.links(RATER).items())

    async def _overview(self, visit: Visit) -> Response:
        def read() -> roster.Overview:
            with self._study.database.reading() as connection:
                return roster.overview(connection, self._study.design)

        return visit.page(
            "organiser.html",
            overview=await asyncio.to_thread(read),
            per_item=self._study.design.per_item,
            writing=self._study.design.rubric.kind == "write",
            link=self.site.link,
            skips_shown=roster.SKIPS_SHOWN,
        )

    async def _rater(self, visit: Visit, id: int) -> Response:
        with self._study.database.reading() as connection:
            rater, progress = _rater(connection, id), desk.progress(connection, id)
            others = [other for other in _active(connection, RATER) if other.id != id]
        link = self.site.link(rater)
        return visit.page("manage.html", rater=rater, progress=progress, others=others, link=link)

    async def _add(self, visit: Visit) -> Response:
        def add(connection: Connection) -> str:
            name = roster.add_rater(connection, visit.form.get("name", "")).name
            return f"{name} was added, and has no items until you reassign some to them."

        return await self._change(visit, add)

    async def _reassign(self, visit: Visit, id: int | None = None) -> Response:
        """One rater's open items, or with no `id` the stranded ones."""

        def reassign(connection: Connection) -> str:
            leaver = None if id is None else _rater(connection, id).id
            takers = {"all": None, **{str(r.id): r.id for r in _active(connection, RATER)}}
            if (to := visit.form.get("to", "")) not in takers:
                raise InputError("Choose a rater whose link works.")
            moved, left = roster.reassign(connection, self._study.design, leaver, takers[to])
            said = f"{moved:,} {'item was' if moved == 1 else 'items were'} reassigned."
            if left:
                said += (
                    f" {left:,} could not be: nobody gets an item twice, or a question that they "
                    "answered. Add a rater to take what is left."
                )
            return said

        return await self._change(visit, reassign)

    async def _revoke(self, visit: Visit, id: int) -> Response:
        def revoke(connection: Connection) -> str:
            name = _rater(connection, id).name
            people.revoke(connection, id)
            return f"{name} is signed out, and their link no longer works. What they saved is kept."

        return await self._change(visit, revoke)

    async def _renew(self, visit: Visit, id: int) -> Response:
        def renew(connection: Connection) -> str:
            rater = _rater(connection, id)
            # A repeated request must not end the link that the first one made.
            if visit.form.get("issue") != str(rater.issue):
                return f"{rater.name} had already been given a new link, so nothing was changed."
            people.renew(connection, id)
            return f"{rater.name} has a new link, and the old one no longer works. Send it to them."

        return await self._change(visit, renew, f"/organiser/raters/{id}")

    async def _change(self, visit: Visit, change: Change, then: str = "/organiser") -> Response:
        try:
            said = await asyncio.wrap_future(self._writer.submit(change))
        except InputError as error:
            raise Problem(422, "Nothing was changed", str(error)) from error
        try:
            self.write_links()
        except MedschoolError as error:
            failure(error)
            said += f" {LINKS} could not be updated, so take links from this page."
        return visit.redirect(then, said)


def _active(connection: Connection, role: str) -> list[Person]:
    return [person for person in people.people(connection, role) if not person.revoked]


def _rater(connection: Connection, id: int) -> Person:
    found = people.person(connection, id) if id < 1 << 62 else None
    if found is None or found.role != RATER:
        raise Problem(404, "There is no such rater", "")
    return found
