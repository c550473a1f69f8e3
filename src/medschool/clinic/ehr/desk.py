"""From a question to an answer: by memory, else by a model, else not at all."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from medschool.clinic.ehr.answers import Answer, Case, Proposal, Proposer, Step
from medschool.clinic.ehr.memory.growing import Growing
from medschool.clinic.ehr.memory.recall import Recalled
from medschool.clinic.ehr.misordered import as_text, misordered
from medschool.clinic.ehr.records import Database, Limits, QueryError, UnreachableError
from medschool.clinic.ehr.steps import changed, steps_of
from medschool.clinic.ehr.unmatched import unmatched
from medschool.clinic.ehr.values import Values
from medschool.errors import InputError, RefusedError

LONGEST_QUESTION = 1000
# A wrong answer is taken to cost as much as ten right ones gain.
CONFIDENCE = 10 / 11

Part = Literal["memory", "examples", "values", "abstention"]
"""What an ablation may switch off here: answers from memory, its cases as a model's examples,
the checks of a query against the stored values, and the threshold."""


class Desk:
    def __init__(
        self,
        database: Database,
        values: Values,
        cases: Sequence[Case],
        proposer: Proposer | None = None,
        *,
        confidence: float = CONFIDENCE,
        limits: Limits | None = None,
        explains: bool = True,
        without: Collection[Part] = (),
    ) -> None:
        self.database, self._values, self._proposer = database, values, proposer
        self._threshold = 0.0 if "abstention" in without else confidence
        self._limits, self._explains, self._without = limits, explains, without
        self._memory = Growing.of(cases, database, values, None)

    def remember(self, cases: Sequence[Case]) -> None:
        """In place of the cases so far. Questions may be asked meanwhile."""
        self._memory = Growing.of(cases, self.database, self._values, self._memory)

    async def ask(self, question: str) -> Answer:
        """Raises `InputError` for a question that is empty or too long."""
        _check(question, "question")
        recalled = await asyncio.to_thread(self._memory.recall, question)
        follows = recalled.follows.question if recalled.follows else None
        answer = Answer(question, abstained=True, reason=recalled.reason, follows=follows)
        if "memory" not in self._without and self._trusts(recalled):
            if recalled.sql is None:
                return answer
            answer = replace(answer, confidence=recalled.chance, source="memory")
            # A person has seen the very query, and may have confirmed that it finds nothing.
            seen = recalled.follows is not None and recalled.follows.sql == recalled.sql
            answer = await asyncio.to_thread(self._tried, answer, recalled.sql, seen)
        # Under a lowered threshold, a model may be surer than the memory.
        if self._proposer and (answer.abstained or recalled.chance < CONFIDENCE):
            examples = () if "examples" in self._without else recalled.examples
            guess = None if "memory" in self._without else recalled
            proposal = await self._proposer.propose(question, examples, guess)
            if answer.abstained or proposal.chance >= recalled.chance:
                proposed = await asyncio.to_thread(self._from_model, question, proposal)
                return proposed if answer.abstained or not proposed.abstained else answer
        return answer

    def _trusts(self, recalled: Recalled) -> bool:
        return recalled.chance >= (self._threshold if recalled.sql else 1)

    def _from_model(self, question: str, proposal: Proposal) -> Answer:
        answer = Answer(question, True, proposal.reason, confidence=proposal.chance, source="model")
        if proposal.chance < self._threshold or not (proposal.sql or proposal.code):
            return answer
        if proposal.sql:
            return self._tried(answer, proposal.sql)
        if reason := next(filter(None, map(self._unmatched, proposal.queries)), None):
            return replace(answer, reason=reason)
        steps: list[Step] = []
        for query in proposal.queries if self._explains else ():
            steps += steps_of(query, self.database, len(steps) + 1)
        found = replace(answer, columns=proposal.columns, rows=proposal.rows, steps=steps)
        return replace(found, abstained=False, reason="", code=proposal.code)

    def correct(self, answer: Answer, correction: str) -> Answer:
        """As "step 3 should be the last stay". Raises `InputError` if that isn't understood."""
        _check(correction, "correction")
        if answer.query is None:
            raise InputError("Only an answer that came from one query has steps to change.")
        query = changed(answer.query, correction, self.database, self._values)
        return self.run(answer.question, query)

    def run(self, question: str, query: str) -> Answer:
        """A person's own query. Raises `RefusedError` or `QueryError`."""
        answer = self._answered(Answer(question, source="correction"), query)
        if answer.steps and (column := misordered(query, self.database)):
            *earlier, last = answer.steps
            last = replace(last, text=f"{last.text} Take care: {as_text(column)}.")
            return replace(answer, steps=[*earlier, last])
        return answer

    def _tried(self, answer: Answer, query: str, seen: bool = False) -> Answer:
        try:
            reason = None if seen else self._unmatched(query)
            return replace(answer, reason=reason) if reason else self._answered(answer, query)
        except UnreachableError:
            raise
        except (QueryError, RefusedError) as error:
            return replace(answer, reason=f"Its query failed. {error}")

    def _unmatched(self, query: str) -> str | None:
        return None if "values" in self._without else unmatched(query, self.database, self._values)

    def _answered(self, answer: Answer, query: str) -> Answer:
        found = self.database.run(query, self._limits)
        steps = steps_of(query, self.database) if self._explains else ()
        return replace(answer, abstained=False, reason="", query=query, steps=steps, **vars(found))


def _check(text: str, kind: str) -> None:
    if not text.strip():
        raise InputError(f"The {kind} is empty.")
    if len(text) > LONGEST_QUESTION:
        raise InputError(f"A {kind} may have {LONGEST_QUESTION:,} characters. Shorten it.")
