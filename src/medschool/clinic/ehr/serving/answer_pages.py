"""Asking, and an answer's page. What is typed is posted, so no address holds any of it."""

import asyncio
import re
from functools import partial
from typing import Any

from starlette.responses import JSONResponse, Response

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.audited import AuditedDesk
from medschool.clinic.ehr.desk import LONGEST_QUESTION
from medschool.clinic.ehr.serving.turns import Turn, Turns, Work
from medschool.clinic.ehr.serving.viewing import page_number, view_of
from medschool.clinic.ehr.showing import sheet_rows
from medschool.clinic.ehr.steps import is_correction
from medschool.errors import InputError
from medschool.report.sheets import send_sheet
from medschool.web import Problem, Site, Visit

ROLE = "user"
_SECONDS_BEFORE_SAYING_WAIT = 3
_SECONDS_A_POLL = 2
_LISTED = 8
_EXAMPLES = 4


class AnswerPages:
    def __init__(self, site: Site, desk: AuditedDesk, turns: Turns) -> None:
        self._desk, self._turns = desk, turns
        site.get("/", self._start, ROLE)
        site.post("/ask", self._ask, ROLE)
        site.get("/answers/{id}", self._answer, ROLE)
        site.get("/answers/{id}/ready", self._ready, ROLE)
        site.post("/answers/{id}/stop", self._stop, ROLE)
        site.post("/answers/{id}/step", self._correct, ROLE)
        site.post("/answers/{id}/sql", self._own_query, ROLE)
        site.post("/answers/{id}/csv", self._export, ROLE)

    def _page(self, visit: Visit, template: str, **values: Any) -> Response:
        return visit.page(template, desk=self._desk, longest=LONGEST_QUESTION, **values)

    async def _start(self, visit: Visit) -> Response:
        own = self._turns.of(visit.person)
        latest = {turn.question: turn for turn in own if not turn.trouble}
        recent = [turn for turn in reversed(own) if latest.get(turn.question) is turn]
        examples = [case.question for case in reversed(self._desk.cases) if case.sql][:_EXAMPLES]
        return self._page(visit, "start.html", recent=recent[:_LISTED], examples=examples)

    async def _ask(self, visit: Visit) -> Response:
        question = visit.form.get("question", "").strip()
        work = partial(self._desk.ask, question, visit.person.name)
        return await self._begin(visit, Turn(visit.person.id, "ask", question), work)

    async def _correct(self, visit: Visit, id: str) -> Response:
        answer, number = answer_at(self._turns, visit, id), visit.form.get("step", "")
        if number not in map(str, range(1, len(answer.steps) + 1)):
            raise Problem(400, "There is no such step", "Go back, and reload the page.")
        words = visit.form.get("words", "").strip()
        if "remove" in visit.form:
            correction = f"remove step {number}"
        else:
            correction = words if not words or is_correction(words) else _about(number, words)
        turn = Turn(visit.person.id, "step", answer.question, words, int(number), id)
        work = partial(asyncio.to_thread, self._desk.correct, answer, correction, visit.person.name)
        return await self._begin(visit, turn, work)

    async def _own_query(self, visit: Visit, id: str) -> Response:
        question = answer_at(self._turns, visit, id).question
        sql = visit.form.get("sql", "").replace("\r\n", "\n")
        turn = Turn(visit.person.id, "sql", question, sql, before=id)
        work = partial(asyncio.to_thread, self._desk.run, question, sql, visit.person.name)
        return await self._begin(visit, turn, work)

    async def _begin(self, visit: Visit, turn: Turn, work: Work) -> Response:
        self._turns.start(visit.person, turn, work)
        await self._turns.wait(turn, _SECONDS_BEFORE_SAYING_WAIT)
        return visit.redirect(f"/answers/{turn.id}")

    async def _ready(self, visit: Visit, id: str) -> Response:
        turn = self._turns.get(visit.person, id)
        await self._turns.wait(turn, _SECONDS_A_POLL)
        return JSONResponse({"waiting": self._turns.in_hand(turn)})

    async def _stop(self, visit: Visit, id: str) -> Response:
        self._turns.stop(self._turns.get(visit.person, id))
        return visit.redirect(f"/answers/{id}")

    async def _answer(self, visit: Visit, id: str) -> Response:
        turn = self._turns.get(visit.person, id)
        if self._turns.in_hand(turn):
            return self._page(visit, "waiting.html", turn=turn)
        # A change that failed is shown on the answer that it left unchanged.
        shown = turn if turn.answer else self._turns.find(visit.person, turn.before)
        if shown is None or shown.answer is None:
            return self._page(visit, "failed.html", turn=turn)
        before = self._turns.find(visit.person, shown.before)
        earlier = before.answer if before else None
        view = await asyncio.to_thread(
            view_of, shown.answer, earlier, self._desk, page_number(visit)
        )
        failed = None if turn is shown else turn
        return self._page(visit, "answer.html", turn=shown, before=before, failed=failed, **view)

    async def _export(self, visit: Visit, id: str) -> Response:
        answer, parts = answer_at(self._turns, visit, id), list[str]()
        try:
            await asyncio.to_thread(self._desk.exporting, answer, visit.person.name)
        except InputError as error:
            raise Problem(400, "Nothing was exported", str(error)) from None
        await asyncio.to_thread(send_sheet, parts.extend, answer.columns, sheet_rows(answer))
        name = f"answer-{id[:6]}{'-incomplete' * answer.cut}.csv"
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        return Response("".join(parts).encode(errors="replace"), 200, headers, "text/csv")


def answer_at(turns: Turns, visit: Visit, id: str) -> Answer:
    if answer := turns.get(visit.person, id).answer:
        return answer
    raise Problem(409, "There is no answer yet", "Go back, and reload the page.")


def _about(number: str, words: str) -> str:
    """People often repeat the end of the box's label."""
    rest = re.sub(r"(?i)^(?:(?:it|this|this step) )?should be ", "", words)
    return f"step {number} should be {rest}"
