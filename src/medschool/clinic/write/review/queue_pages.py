"""The list of drafts, asking for a letter, and the export."""

import asyncio
import secrets
from collections.abc import Mapping
from functools import partial
from typing import Any

from starlette.responses import Response

from medschool.clinic.write.draft import ENGLISH
from medschool.clinic.write.letter.gists import (
    DEFAULT_GRADE,
    GRADES,
    checked_gist,
    checked_language,
)
from medschool.clinic.write.review import storage
from medschool.clinic.write.review.exporting import APPROVED, HISTORY, PAIRS, write_export
from medschool.clinic.write.review.forms import ROLE, whole_number
from medschool.clinic.write.review.storage import SHELVES, Origin, Step
from medschool.clinic.write.review.work import NO_MODEL, Work
from medschool.errors import InputError, MedschoolError
from medschool.reasoning.checking.marks import visible
from medschool.runs.folder import hashed
from medschool.store.database import Database
from medschool.store.writer import Writer
from medschool.web import Problem, Site, Visit

PER_PAGE = 50
_CONTENTS = {
    APPROVED: "Approved texts, for tune lora",
    PAIRS: "Each approved edit beside its first draft, for tune dpo",
    HISTORY: "Who did what, and when",
}


class QueuePages:
    def __init__(self, site: Site, database: Database, writer: Writer, work: Work) -> None:
        self._database, self._writer, self._work = database, writer, work
        self._one_export = asyncio.Lock()
        site.get("/", self._queue, ROLE)
        site.post("/letters", self._ask, ROLE)
        site.get("/export", self._export_page, ROLE)
        site.post("/export", self._export, ROLE)

    async def _queue(self, visit: Visit, refusal: str | None = None) -> Response:
        query, form = visit.request.query_params, visit.form
        shelf = next((name for name in SHELVES if name == query.get("show")), SHELVES[0])
        with self._database.reading() as connection:
            counts = storage.counts(connection)
            pages = max(1, -(-counts[shelf] // PER_PAGE))
            number = min(whole_number(query.get("page", "0")), pages - 1)
            rows = storage.listing(connection, shelf, number * PER_PAGE, PER_PAGE)
            first = storage.following(connection, 0)
        return visit.page(
            "queue.html",
            400 if refusal else 200,
            shelf=shelf,
            counts=counts,
            rows=rows,
            number=number,
            pages=pages,
            first=first,
            failed={row.id for row in rows if (row.id, row.number) in self._work.failures},
            drafting=bool(self._work.model or refusal),
            once=secrets.token_hex(16),
            asked={"gist": "", "grade": str(DEFAULT_GRADE), "language": ENGLISH, **form},
            grades=map(str, GRADES),
            refusal=refusal,
            visible=visible,
        )

    async def _ask(self, visit: Visit) -> Response:
        """The gist is on disk before the model sees it."""
        try:
            origin, gist = self._asked(visit.form)
        except InputError as error:
            if visit.scripted:
                raise Problem(400, "Not drafted", str(error)) from None
            return await self._queue(visit, str(error))
        # A form that is sent twice asks for one letter.
        key = hashed([visit.form.get("once") or secrets.token_hex(), gist, repr(origin)])
        add = partial(
            storage.add_draft,
            key=key,
            origin=origin,
            source=gist,
            first=Step("asked", ""),
            person=visit.person.id,
        )
        id, _ = await asyncio.wrap_future(self._writer.submit(add))
        self._work.finish(id)
        return visit.redirect(f"/drafts/{id}")

    def _asked(self, form: Mapping[str, str]) -> tuple[Origin, str]:
        if not self._work.model:
            raise InputError(NO_MODEL)
        grade = whole_number(form.get("grade", str(DEFAULT_GRADE)))
        if grade not in GRADES:
            raise InputError(f"Choose a grade from {GRADES[0]} to {GRADES[-1]}.")
        language = checked_language(form.get("language", ENGLISH))
        return Origin("letter", "", language, grade), checked_gist(form.get("gist", ""))

    async def _export_page(self, visit: Visit, **outcome: Any) -> Response:
        with self._database.reading() as connection:
            counts = storage.counts(connection)
        values = {"done": None, "refusal": None, "unmarked": "unmarked" in visit.form, **outcome}
        status = 503 if values["refusal"] else 200
        return visit.page("export.html", status, counts=counts, contents=_CONTENTS, **values)

    async def _export(self, visit: Visit) -> Response:
        try:
            async with self._one_export:
                unmarked = "unmarked" in visit.form
                done = await asyncio.to_thread(write_export, self._database, None, unmarked)
        except MedschoolError as error:
            return await self._export_page(visit, refusal=str(error))
        return await self._export_page(visit, done=done)
