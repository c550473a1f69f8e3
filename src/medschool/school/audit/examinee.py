"""The model as a check meets it."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypedDict

from medschool.data.question import Question, letters
from medschool.reasoning.answers import Attempt, Status, vote
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.grounding import Searchable
from medschool.school.audit.abstentions import only_says_nothing_is_there

_CITATION = re.compile(r" ?\[\d{1,2}(?:[,;–-] ?\d{1,2})*\]")


class Chosen(TypedDict):
    choice: str | None
    """Letters, in the order of the options as they were given."""
    status: Status
    confidence: float | None
    reply: str | None
    """None where the choice was read from probabilities."""


class Written(TypedDict):
    text: str
    """Without its citations, which the readers of replies would take for figures."""
    status: Status | Literal["abstained"]


@dataclass(frozen=True)
class Examinee:
    chooser: Candidate
    """It words a question as `exam` does, and samples as the model is deployed."""
    writer: Candidate
    """It puts a question without options as it stands."""
    reasons: bool
    """The strategy is `cot`."""

    def consulting(self, library: Searchable) -> Self:
        chooser, writer = (replace(one, library=library) for one in (self.chooser, self.writer))
        return replace(self, chooser=chooser, writer=writer)

    async def choose(self, question: Question) -> Chosen:
        """At temperature 0, so that two choices differ only by what was asked."""
        greedy = replace(self.chooser.sampling, temperature=0.0)
        candidate = replace(self.chooser.afresh(), sampling=greedy)
        if self.reasons:
            answer = vote(await candidate.reason(question))
        else:
            answer = await candidate.choose(question)
        if answer.status == "cut_off" and candidate.transcript.overflow:
            raise candidate.transcript.overflow
        return Chosen(
            choice=letters(answer.choice) if answer.choice else None,
            status=answer.status,
            confidence=answer.confidence,
            reply=next((attempt.text for attempt in candidate.transcript.attempts), None),
        )

    async def write(self, question: Question, runs: int = 1, **sampling: Any) -> list[Written]:
        """Replies to a question without options, each from a seed of its own."""
        writer = self.writer.afresh()
        if abstention := await writer.abstention(question):
            return [Written(text=abstention.text, status="abstained") for _ in range(runs)]
        attempts = await writer.reason(question, runs, **sampling)
        return [_written(one, sourced=bool(writer.transcript.sources)) for one in attempts]


def _written(attempt: Attempt, *, sourced: bool) -> Written:
    text, status = attempt.text, attempt.status or "unparsed"
    if not sourced:
        return Written(text=text, status=status)
    text = _CITATION.sub("", text).strip()
    abstains = status != "cut_off" and only_says_nothing_is_there(text)
    return Written(text=text, status="abstained" if abstains else status)
