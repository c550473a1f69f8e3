"""A general model as a `Proposer`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from medschool.clinic.ehr.agent.confidence import Confidence
from medschool.clinic.ehr.agent.signs import Verdict, judge
from medschool.clinic.ehr.agent.solving import Solver
from medschool.clinic.ehr.answers import Case, Proposal
from medschool.clinic.ehr.memory.recall import Recalled


async def verdict_on(
    question: str, examples: Sequence[Case], guess: Recalled | None, solver: Solver
) -> Verdict:
    attempts = await solver.attempts(question, examples)
    guessed = guess.sql if guess else None
    return await asyncio.to_thread(judge, question, attempts, guessed, solver.runner)


@dataclass(frozen=True)
class Analyst:
    solver: Solver
    confidence: Confidence

    async def propose(
        self, question: str, examples: Sequence[Case], guess: Recalled | None = None
    ) -> Proposal:
        reason, best, signs = await verdict_on(question, examples, guess, self.solver)
        if not (best and best.ran and signs):
            return Proposal(reason=reason)
        chance, (kind, text), result = self.confidence.chance(signs), best.written, best.ran.result
        if kind == "sql":
            return Proposal(text, chance=chance, reason=reason)
        return Proposal(None, text, best.ran.queries, result.columns, result.rows, chance, reason)
