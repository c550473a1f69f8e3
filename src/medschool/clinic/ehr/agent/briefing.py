"""What the model is told for a question. What all questions share comes first."""

from collections.abc import Iterator, Sequence

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.knowledge.matching import Match
from medschool.clinic.ehr.knowledge.telling import Teller, listed
from medschool.clinic.ehr.outline import Outline
from medschool.clinic.ehr.records import Column, Dialect
from medschool.clinic.ehr.suitable import ENGINES
from medschool.reasoning.wording import Wording

ROOMS = (40_000, 20_000, 12_000, 8000, 5000, 3000, 1800, 1000)
"""Characters for tables and examples. A server tells what fits only by refusing it."""
_WHOLE_SHARE, _NAMES_SHARE = 0.7, 0.15


class Briefer:
    def __init__(self, teller: Teller, wording: Wording, dialect: Dialect, *, python: bool) -> None:
        self._teller, self._wording, self._dialect = teller, wording, dialect
        self._opening = [wording("agent.task", dialect=ENGINES[dialect])]
        if python:
            self._opening.append(wording("agent.python"))
        if conventions := teller.knowledge.conventions:
            self._opening.append(wording("agent.conventions", conventions=conventions))

    def briefs(
        self, question: str, examples: Sequence[Case], matches: Sequence[Match]
    ) -> Iterator[str]:
        """Ever shorter. The task, the conventions and the question are never cut."""
        wording, before = self._wording, ""
        ending = [wording("agent.question", question=" ".join(question.split()))]
        if matches:
            lines = dict.fromkeys(f"{match.column}: {listed(match.values)}" for match in matches)
            ending.insert(0, wording("agent.values", values="\n".join(lines)))
        for room in ROOMS:
            brief = "\n\n".join(
                [*self._opening, *self._middle(question, examples, matches, room), *ending]
            )
            if brief != before:
                yield (before := brief)

    def _middle(
        self, question: str, examples: Sequence[Case], matches: Sequence[Match], room: int
    ) -> list[str]:
        teller, wording = self._teller, self._wording
        if len(teller.whole) <= _WHOLE_SHARE * room:
            solved = self._solved(examples, room - len(teller.whole))
            return [wording("agent.tables", tables=teller.whole), *solved]
        fits = len(teller.names) <= _NAMES_SHARE * room
        names = [wording("agent.names", names=teller.names)] if fits else []
        solved = self._solved(examples, room // 2)
        used = {match.column for match in matches} | self._columns_in(examples)
        tables = teller.relevant(question, used, room - sum(map(len, names + solved)))
        return [*names, wording("agent.relevant", tables=tables), *solved]

    def _solved(self, examples: Sequence[Case], room: int) -> list[str]:
        """The nearest that fit, with the very nearest next to the question."""
        shown = []
        for case in examples:
            text = self._wording("agent.example", question=case.question, sql=case.sql)
            if len(text) <= room:
                shown.append(text)
                room -= len(text)
        return shown[::-1]

    def _columns_in(self, examples: Sequence[Case]) -> set[Column]:
        schema = self._teller.knowledge.schema
        outlines = [Outline(case.sql, self._dialect) for case in examples if case.sql]
        return {c for one in outlines for _, c in one.columns(range(len(one.tokens)), schema)}
