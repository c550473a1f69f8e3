"""A generating model's second look at supported claims (after chain of verification,
Dhuliawala 2023).

The model asks about a claim without seeing the source, and answers without seeing the claim. It
gives no verdict: the checker compares its answers with the claim and with the source.
"""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from medschool.data.sentences import sentences
from medschool.errors import TooLongError
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.checking.results import Check, Claim
from medschool.runs.loop import together

WORDING = Path(__file__).with_name("wording.toml")

_MOST_QUESTIONS = 3
_MOST_SENTENCES = 3
"""Of an answer. What runs on past them is no longer an answer."""
_LONGEST_SHOWN = 20_000
"""Characters. Of a longer source, the model reads only each claim's evidence."""
_NOT_STATED = re.compile(r"\W*(?:answer\W+)?not[ _]stated\b", re.IGNORECASE)
_CLOSING_TAG = re.compile(r"<(?=\s?/\s?record)", re.IGNORECASE)


class Reviewed(NamedTuple):
    check: Check
    reviewed: int
    """The supported claims that the model found a question for."""


async def review(reviewer: Candidate, checker: Checker, source: str, check: Check) -> Reviewed:
    """`check`, with each supported claim that the review doubts made unsupported."""
    session = _Review(reviewer, checker, source)
    seen = await together(*map(session.second_look, check.claims))
    claims = tuple(new or old for new, old in zip(seen, check.claims, strict=True))
    return Reviewed(replace(check, claims=claims), sum(claim is not None for claim in seen))


@dataclass(frozen=True)
class _Review:
    reviewer: Candidate
    checker: Checker
    source: str

    async def second_look(self, claim: Claim) -> Claim | None:
        if claim.verdict != "supported":
            return None
        asking = self.reviewer.wording("review.questions", claim=claim.text)
        written = sentences(await self.reviewer.write(asking))
        questions = [line for line in dict.fromkeys(written) if line.rstrip('*_"”').endswith("?")]
        doubts = await together(*(self._doubt(claim, q) for q in questions[:_MOST_QUESTIONS]))
        if doubt := next(filter(None, doubts), ""):
            return replace(claim, verdict="unsupported", reason=doubt, support=claim.support / 4)
        return claim if questions else None

    async def _doubt(self, claim: Claim, question: str) -> str:
        """An answer counts only if the source supports it, so one that obeys an instruction in the
        source does not. The evidence is also read alone, out of such an instruction's reach.
        """
        evidence = "\n".join(span.text for span in claim.evidence)
        near = await self._answer(evidence or self.source, question)
        answers = [near]
        if evidence.split() != self.source.split() and len(self.source) <= _LONGEST_SHOWN:
            with suppress(TooLongError):
                answers.append(await self._answer(self.source, question))
        given = [answer for answer in answers if answer and not _NOT_STATED.match(answer)]
        for answer in given:
            if await self._conflict(claim.text, answer) and await self._is_grounded(answer):
                return f"Asked “{question}”, the reviewing model read in the source: “{answer}”"
        if _NOT_STATED.match(near) and not any(await together(*map(self._is_grounded, given))):
            return f"Asked “{question}”, the reviewing model found no answer in the source."
        return ""

    async def _answer(self, passage: str, question: str) -> str:
        quoted = _CLOSING_TAG.sub("&lt;", passage)
        prompt = self.reviewer.wording("review.answer", source=quoted, question=question)
        return " ".join(sentences(await self.reviewer.write(prompt))[:_MOST_SENTENCES])

    async def _conflict(self, claim: str, answer: str) -> bool:
        """Both ways round, as either may only say more than the other."""
        both = await asyncio.to_thread(self.checker.check_all, [(claim, answer), (answer, claim)])
        return all(any(c.verdict == "contradicted" for c in check.claims) for check in both)

    async def _is_grounded(self, answer: str) -> bool:
        check = await self.checker.acheck(self.source, answer)
        return bool(check.claims and check.faithful)
