"""Confirming an answer, and the list of confirmed questions."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from starlette.responses import Response

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.audited import AuditedDesk
from medschool.clinic.ehr.home.cases import Confirmed
from medschool.clinic.ehr.serving.answer_pages import ROLE, answer_at
from medschool.clinic.ehr.serving.turns import Turns
from medschool.clinic.ehr.serving.viewing import page_number, page_of
from medschool.errors import InputError
from medschool.web import Problem, Site, Visit, failure

_A_PAGE = 50


class MemoryPages:
    def __init__(self, site: Site, desk: AuditedDesk, turns: Turns) -> None:
        self._desk, self._turns = desk, turns
        site.post("/answers/{id}/right", self._confirm, ROLE)
        site.post("/answers/{id}/unanswerable", self._unanswerable, ROLE)
        site.get("/confirmed", self._list, ROLE)
        site.post("/confirmed", self._list, ROLE)
        site.post("/confirmed/{number}/forget", self._forget, ROLE)

    async def _confirm(self, visit: Visit, id: str) -> Response:
        answer = answer_at(self._turns, visit, id)
        # A corrected query may answer another question than the one that was asked.
        answer = replace(answer, question=visit.form.get("question", "").replace("\r\n", " "))
        await self._change(partial(self._desk.confirm, answer, visit.person.name))
        turn = self._turns.get(visit.person, id)
        turn.answer, turn.question = answer, answer.question
        return visit.redirect(f"/answers/{id}", "Confirmed. It will answer questions like this.")

    async def _unanswerable(self, visit: Visit, id: str) -> Response:
        question = answer_at(self._turns, visit, id).question
        await self._change(partial(self._desk.confirm_unanswerable, question, visit.person.name))
        return visit.redirect(f"/answers/{id}", "Confirmed. It will not answer this question.")

    async def _forget(self, visit: Visit, number: str) -> Response:
        if not re.fullmatch(r"[0-9]{1,18}", number):
            raise Problem(404, "There is no such page", "")
        await self._change(partial(self._desk.home.cases.forget, [int(number)], visit.person.name))
        turn = self._turns.find(visit.person, visit.form.get("answer"))
        place = f"/answers/{turn.id}" if turn else "/confirmed"
        return visit.redirect(place, f"Confirmed question {number} is forgotten.")

    async def _change(self, change: Callable[[], object]) -> None:
        try:
            await asyncio.to_thread(change)
        except InputError as error:
            raise Problem(400, "Nothing was changed", str(error)) from None
        # The next question waits for this, so it begins while the person reads and types.
        asyncio.get_running_loop().run_in_executor(None, self._learn)

    def _learn(self) -> None:
        try:
            self._desk.refresh()
        except InputError:
            pass  # the next question meets it too, and shows it
        except Exception as error:
            failure(error)

    async def _list(self, visit: Visit) -> Response:
        search = visit.form.get("search", "")
        words = search.casefold().split()
        own = await asyncio.to_thread(self._desk.home.cases.all)
        cases: list[Confirmed | Case] = [*reversed(own), *self._desk.given]
        found = [case for case in cases if all(word in case.question.casefold() for word in words)]
        return visit.page(
            "confirmed.html",
            own=len(own),
            given=len(self._desk.given),
            search=search,
            page=page_of(found, page_number(visit), _A_PAGE),
        )
