"""One draft: its page, what its forms ask for, and its text for the clipboard."""

import asyncio
from functools import partial
from sqlite3 import Connection

from starlette.responses import PlainTextResponse, Response

from medschool.clinic.write.draft import ENGLISH, Draft, Translation
from medschool.clinic.write.formats import NOTICE
from medschool.clinic.write.review import pieces, storage
from medschool.clinic.write.review.decisions import (
    MAX_REMARK,
    Act,
    StaleError,
    as_shown,
    decide,
    without_sentence,
)
from medschool.clinic.write.review.forms import ROLE, whole_number
from medschool.clinic.write.review.storage import Entry
from medschool.clinic.write.review.work import Work
from medschool.errors import InputError
from medschool.reasoning.checking.marks import inert, mark, visible
from medschool.store.database import Database
from medschool.store.writer import Writer
from medschool.web import Problem, Site, Visit

SECONDS_FOR_A_CHECK = 3.0
"""An edit's reply waits so long, which spares most reviewers a page that says "Checking"."""
_REFUSED = {"approve": "Not approved", "edit": "Not saved"}
_STALE = "This draft changed after your page was opened."


class DraftPages:
    def __init__(self, site: Site, database: Database, writer: Writer, work: Work) -> None:
        self._database, self._writer, self._work = database, writer, work
        site.get("/drafts/{id}", self._show, ROLE)
        site.post("/drafts/{id}", self._act, ROLE)
        site.get("/drafts/{id}/text", self._text, ROLE)

    async def _show(self, visit: Visit, id: str) -> Response:
        self._work.finish(self._known(id))
        return await asyncio.to_thread(self._page, visit, int(id))

    async def _act(self, visit: Visit, id: str) -> Response:
        draft, asked = self._known(id), visit.form.get("do", "")
        title = _REFUSED.get(asked, "Nothing was changed")
        try:
            if asked == "retry":
                self._work.failures.pop((draft, whole_number(visit.form.get("number"))), None)
            else:
                await asyncio.wrap_future(self._writer.submit(partial(_decide, visit, draft)))
        except (StaleError, InputError) as error:
            problem = Problem(400, title, str(error))
            if isinstance(error, StaleError):
                advice = (
                    "Your text is under the newer one." if asked == "edit" else "Read it again."
                )
                problem = Problem(409, title, f"{_STALE} {advice}")
            if visit.scripted:
                raise problem from None
            return await asyncio.to_thread(self._page, visit, draft, problem)
        await asyncio.wait(
            [asyncio.wrap_future(self._work.finish(draft))], timeout=SECONDS_FOR_A_CHECK
        )
        return visit.redirect(f"/drafts/{draft}")

    async def _text(self, visit: Visit, id: str) -> Response:
        draft = self._known(id)
        with self._database.reading() as connection:
            entry = storage.entry(connection, draft)
        if visit.request.query_params.get("seal") != entry.now.seal:
            raise Problem(409, "Not copied", f"{_STALE} Reload the page.")
        return PlainTextResponse(copied(entry))

    def _known(self, id: str) -> int:
        with self._database.reading() as connection:
            if not storage.has(connection, whole_number(id)):
                raise Problem(404, "There is no such draft", "")
        return int(id)

    def _page(self, visit: Visit, id: int, refusal: Problem | None = None) -> Response:
        with self._database.reading() as connection:
            entry, history = storage.entry(connection, id), list(storage.steps(connection, id))
            left, following = storage.counts(connection)["open"], storage.following(connection, id)
        now = entry.now
        typed = visit.form.get("text", "") if visit.form.get("do") == "edit" else None
        sentences = list(pieces.sentences(now.text, now.check))
        faults = [s for s in sentences if s.claim and s.claim.verdict != "supported"]
        faults.sort(
            key=lambda sentence: bool(sentence.claim and sentence.claim.verdict != "contradicted")
        )
        return visit.page(
            "draft.html",
            refusal.status if refusal else 200,
            entry=entry,
            sentences=sentences,
            faults=faults,
            passages=pieces.passages(entry.source, now.check),
            history=history,
            first=next((step for step in reversed(history) if step.text), now),
            undo=history[1] if now.action == "edited" and history[1].text else None,
            untranslated=now.check and entry.origin.language != ENGLISH and not now.translation,
            failure=now.waiting and self._work.failures.get((id, now.number)),
            left=left,
            following=following,
            refusal=refusal,
            typed=typed,
            conflict=typed is not None and refusal and refusal.status == 409,
            editing=typed is not None or "edit" in visit.request.query_params,
            max_remark=MAX_REMARK,
            visible=visible,
        )


def _decide(visit: Visit, id: int, connection: Connection) -> None:
    form, number = visit.form, whole_number(visit.form.get("number"))
    match form.get("do"):
        case "edit":
            act = Act("edited", number, as_shown(form.get("text", "")))
        case "remove":
            text = without_sentence(connection, id, number, whole_number(form.get("claim")))
            act = Act("edited", number, text)
        case "approve":
            seal, remark = form.get("seal", ""), as_shown(form.get("remark", ""))
            act = Act("approved", number, "", seal, "despite" in form, remark)
        case "set aside":
            act = Act("set aside", number)
        case "reopen":
            act = Act("reopened", number)
        case _:
            raise InputError("The form did not say what to do.")
    decide(connection, id, act, visit.person)


def copied(entry: Entry) -> str:
    """Only an approved text leaves without its marks."""
    now, language = entry.now, entry.origin.language
    if now.action == "approved":
        translation = f"\n\nMachine translation into {language}:\n\n{now.translation}"
        return now.text + (translation if now.translation else "")
    if now.check is None:
        body = mark("UNCHECKED", inert(now.text))
    else:
        translated = Translation(language, now.translation) if now.translation else None
        body = Draft(entry.origin.kind, "", now.text, now.check, translation=translated).marked
    return f"{mark('DRAFT', NOTICE)}\n\n{body}"
