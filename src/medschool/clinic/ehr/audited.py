"""The desk as people use it: what they do is logged, and what they confirm is remembered."""

import asyncio
import threading
import unicodedata
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from medschool.clinic.ehr.answers import Answer, Case
from medschool.clinic.ehr.desk import LONGEST_QUESTION, Desk
from medschool.clinic.ehr.home.cases import Confirmed
from medschool.clinic.ehr.home.log import REMEMBER, Request, user_name
from medschool.clinic.ehr.home.opening import Home
from medschool.clinic.ehr.home.storage import storable
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.suitable import described, faults_of
from medschool.errors import InputError
from medschool.runs.progress import Reporter

if TYPE_CHECKING:
    from medschool.clinic.ehr.agent.opening import Agent

_SLOW_TO_LEARN = 500
KNOWS_NOTHING = "No query has been confirmed for this database yet, and no model is named."


class AuditedDesk:
    """Each method raises `StoreError`, and gives no answer, if the log can't be written.

    `who` is the user's account unless it is given. Only `ask` may be called on an event loop.
    """

    def __init__(
        self,
        desk: Desk,
        home: Home,
        given: Sequence[Case],
        agent: "Agent | None",
        reporter: Reporter,
        own_cases: bool,
        now: datetime | None,
    ) -> None:
        self.desk, self.database, self.home, self.agent = desk, desk.database, home, agent
        self.now = now
        """What queries take for the present, if it is not the clock's."""
        self.given = given
        """The cases of `--memory`."""
        self.cases: Sequence[Case] = ()
        """All that the memory holds, as of the last `refresh`."""
        self._reporter, self._own_cases = reporter, own_cases
        self._fitting = threading.Lock()
        self._stamp: object = None
        self._frozen = False

    @property
    def knows_nothing(self) -> bool:
        """It will abstain on every question, until one is confirmed."""
        return not (self.agent or any(case.sql for case in self.cases))

    def connected(self) -> AbstractAsyncContextManager[object]:
        """Ask within this, on one event loop."""
        return self.agent.connected() if self.agent else nullcontext()

    def refresh(self) -> None:
        """Fit the memory again if a question was confirmed or forgotten, by any process."""
        with self._fitting:
            stamp = self.home.cases.stamp() if self._own_cases else "none"
            if self._frozen or stamp == self._stamp:
                return
            cases = list(self.given)
            if self._own_cases:  # of two cases with one question, the later counts
                cases += usable_cases(self.home, self.database, self._reporter)
            if len(cases) > _SLOW_TO_LEARN:
                self._reporter.say(f"Learning from {len(cases):,} confirmed questions…")
            if cases or self.cases:
                with self.home.log.about(REMEMBER):
                    self.desk.remember(cases)
            self.cases, self._stamp = cases, stamp

    def freeze(self) -> None:
        """Fit the memory now, and never again."""
        self.refresh()
        self._frozen = True

    async def ask(self, question: str, who: str | None = None) -> Answer:
        question = checked_question(question)
        await asyncio.to_thread(self.refresh)
        request = Request("ask", who or user_name(), question)
        with self.home.log.during(request):
            answer = _noted(request, await self.desk.ask(question))
        if self.knows_nothing and not answer.follows:
            answer = replace(answer, reason=KNOWS_NOTHING)
        await asyncio.to_thread(request.wait)
        return answer

    def correct(self, answer: Answer, correction: str, who: str | None = None) -> Answer:
        """Raises `InputError` if the correction isn't understood."""
        with self.home.log.about("correct", answer.question, who) as request:
            return _noted(request, self.desk.correct(answer, correction))

    def run(self, question: str, sql: str, who: str | None = None) -> Answer:
        """A person's own query. Raises `RefusedError` or `QueryError`."""
        question = checked_question(question)
        if not sql.strip():
            raise InputError("The query is empty.")
        with self.home.log.about("sql", question, who) as request:
            request.sql = sql.strip()
            return _noted(request, self.desk.run(question, request.sql))

    def confirm(self, answer: Answer, who: str | None = None) -> Confirmed:
        if answer.query is None:
            raise InputError(
                "There is no answer to confirm. Give the question's SQL, or confirm that the "
                "record can't answer it."
                if answer.abstained
                else "Only an answer that came from one query can be confirmed. Give its SQL."
            )
        return self.home.cases.confirm(Case(checked_question(answer.question), answer.query), who)

    def confirm_unanswerable(self, question: str, who: str | None = None) -> Confirmed:
        return self.home.cases.confirm(Case(checked_question(question), None), who)

    def exporting(self, answer: Answer, who: str | None = None) -> None:
        """Call it before an answer's rows are written to a file."""
        with self.home.log.about("export", answer.question, who) as request:
            if answer.abstained:
                raise InputError("There is no answer to export.")
            _noted(request, answer)


def usable_cases(home: Home, database: Database, reporter: Reporter) -> list[Case]:
    """Its tables may have changed since a question was confirmed."""
    cases = {str(one.id): one.case for one in home.cases.all()}
    if faults := faults_of(cases, database):
        reporter.say(
            f"Note: of the confirmed questions, {described(faults, 'number')}. They are left "
            "out. `medschool ehr memory DB --forget N` removes one."
        )
    unfit = {id for ids in faults.values() for id in ids}
    return [case for id, case in cases.items() if id not in unfit]


def checked_question(question: object) -> str:
    if not isinstance(question, str) or not question.strip():
        raise InputError("The question is empty.")
    if len(question) > LONGEST_QUESTION:
        raise InputError(f"A question may have {LONGEST_QUESTION:,} characters. Shorten it.")
    if storable(question) != question or "\0" in question:
        raise InputError("The question is not UTF-8 text. Save or send it as UTF-8.")
    return unicodedata.normalize("NFC", question.strip())  # text from a Mac may have loose accents


def _noted(request: Request, answer: Answer) -> Answer:
    request.sql = answer.sql or answer.code
    request.outcome = "abstained" if answer.abstained else "cut" if answer.cut else "answered"
    request.rows = None if answer.abstained else len(answer.rows)
    return answer
