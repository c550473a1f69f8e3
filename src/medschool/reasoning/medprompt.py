"""Medprompt (Nori 2023): the nearest solved questions with the model's own reasoning, shuffled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from medschool.data.question import Question
from medschool.errors import TooLongError
from medschool.reasoning.answers import Answer, Attempt, poll
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.neighbours import Neighbours
from medschool.runs.loop import together
from medschool.runs.memo import Memo

# A model that guesses finds its exemplars well within this many neighbours for each.
TRIES_A_SHOT = 10


@dataclass(frozen=True)
class Chains:
    """Reasoning for training questions, written only when one is first wanted.

    That picks the same exemplars as writing all beforehand, at a fraction of the cost.
    """

    neighbours: Neighbours
    memo: Memo

    async def nearest(self, candidate: Candidate, question: Question, shots: int) -> list[Question]:
        untried: Iterator[Question] = islice(self.neighbours.of(question), TRIES_A_SHOT * shots)
        kept: list[Question] = []
        while wave := list(islice(untried, shots - len(kept))):
            chains = await together(*(self._chain(candidate, solved) for solved in wave))
            kept += (replace(q, explanation=c) for q, c in zip(wave, chains, strict=True) if c)
        return kept

    async def _chain(self, candidate: Candidate, solved: Question) -> str | None:
        """None unless it comes to the right answer by itself."""

        async def write() -> str | None:
            # Its chain would cite passages that the question it is shown to does not have.
            writer = replace(candidate.afresh(candidate.transcript.cost), library=None)
            try:
                (attempt,) = await writer.reason(solved, exemplars=(), temperature=0.0)
            except TooLongError:
                return None
            whole = attempt.reply.finish == "stop"
            return attempt.text if whole and attempt.choice == solved.answer else None

        return await self.memo.get("chain", solved, write)


async def medprompt(
    candidate: Candidate,
    question: Question,
    *,
    chains: Chains | None,
    shots: int = 5,
    samples: int = 5,
    early_stop: bool = False,
) -> Answer:
    exemplars = await chains.nearest(candidate, question, shots) if chains else []
    exemplars.reverse()  # the nearest comes last

    async def ask(numbers: range) -> Sequence[Attempt]:
        calls = (candidate.reason(question, exemplars=exemplars, shuffle=n) for n in numbers)
        return [attempt for (attempt,) in await together(*calls)]

    answer = await poll(ask, samples, early_stop=early_stop)
    return replace(answer, trace={"exemplars": [exemplar.place for exemplar in exemplars]})
