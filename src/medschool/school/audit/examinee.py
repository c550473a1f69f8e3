"""The model as a check meets it."""

from dataclasses import dataclass, replace
from typing import Any, TypedDict

from medschool.data.question import Question, letters
from medschool.reasoning.answers import Attempt, Status, vote
from medschool.reasoning.candidate import Candidate


class Chosen(TypedDict):
    choice: str | None
    """Letters, in the order of the options as they were given."""
    status: Status
    confidence: float | None
    reply: str | None
    """None where the choice was read from probabilities."""


class Written(TypedDict):
    text: str
    status: Status


@dataclass(frozen=True)
class Examinee:
    chooser: Candidate
    """It words a question as `exam` does, and samples as the model is deployed."""
    writer: Candidate
    """It puts a question without options as it stands."""
    reasons: bool
    """The strategy is `cot`."""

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
        return list(map(_written, await self.writer.afresh().reason(question, runs, **sampling)))


def _written(attempt: Attempt) -> Written:
    return Written(text=attempt.text, status=attempt.status or "unparsed")
