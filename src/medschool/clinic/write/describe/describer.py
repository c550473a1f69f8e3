"""Drafts for one row until one passes every check, or else its template sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from medschool.clinic.write.describe.facts import Facts, Record
from medschool.clinic.write.describe.figures import adds_unit, keeps_figures
from medschool.clinic.write.describe.templates import Sentence, Templates
from medschool.clinic.write.draft import Draft
from medschool.clinic.write.names import with_names
from medschool.clinic.write.replies import UnusableReplyError
from medschool.data.question import Message
from medschool.errors import TooLongError
from medschool.reasoning.checking.checker import LONGEST_TEXT, Checker
from medschool.reasoning.checking.results import Check, Claim, Span

KIND = "description"


class Author(Protocol):
    @property
    def name(self) -> str: ...

    def messages(self, source: str) -> tuple[Message, ...]: ...

    async def write(self, facts: Facts, source: str, attempt: int) -> str: ...

    async def objection(self, facts: Facts, text: str) -> str | None:
        """What its own reader finds wrong with a draft, if it has one."""
        ...


class _RejectedError(Exception):
    """Its message quotes nothing of the draft, so that a wrong number is never shown."""


@dataclass(frozen=True)
class Describer:
    author: Author
    checker: Checker
    templates: Templates
    drafts: int

    async def describe(self, record: Record) -> Draft:
        """Raises `ItemError` if the model could not be asked."""
        sentences = self.templates.sentences(record.facts)
        source = "\n".join(sentence.text for sentence in sentences)
        spans = list(_spans(sentences))
        as_given = tuple(Claim(s.text, s.start, s.end, "supported", (s,), "", 1.0) for s in spans)
        draft = Draft(KIND, source, source.replace("\n", " "), Check(as_given), id=record.id)
        rejected: list[str] = []
        passed = False
        for attempt in range(self.drafts):
            try:
                text = await self.author.write(record.facts, source, attempt)
                check = await self._checked(record.facts, sentences, source, text)
            except (_RejectedError, UnusableReplyError) as error:
                rejected.append(str(error))
            except TooLongError:
                rejected.append("The row is too long for the model.")
                break
            else:
                draft, passed = replace(draft, text=text, check=check), True
                break
        details = {
            "model": self.author.name,
            "fallback": not passed,
            "rejected": rejected,
            "facts": [list(fact) for fact in record.facts],
        }
        notes = () if passed else (_fallback_note(rejected),)
        return replace(draft, notes=notes, messages=self.author.messages(source), details=details)

    async def _checked(
        self, facts: Facts, sentences: Sequence[Sentence], source: str, text: str
    ) -> Check:
        """The facts must support the text, and the text the facts."""
        if len(text) > LONGEST_TEXT:
            raise _RejectedError("It was too long to check.")
        if objection := await self.author.objection(facts, text):
            raise _RejectedError(objection)
        check = with_names(source, text, await self.checker.acheck(source, text))
        if check.faults:
            raise _RejectedError("It said something that the facts don't.")
        if not check.faithful:
            raise _RejectedError("It could not be checked, as the checker reads only English.")
        if not check.claims:
            raise _RejectedError("It stated nothing.")
        if adds_unit(facts, source, text):
            raise _RejectedError("It had a unit that the row doesn't give.")
        claims = (await self.checker.acheck(text, source)).claims
        for sentence, span in zip(sentences, _spans(sentences), strict=True):
            verdicts = {c.verdict for c in claims if c.start < span.end and span.start < c.end}
            # The checker passes over what looks like a courtesy, and then the values must be there.
            stated = verdicts == {"supported"} if verdicts else _has_values(sentence.facts, text)
            if not (stated and keeps_figures(facts, sentence.text, text)):
                raise _RejectedError(f'It left out or changed "{sentence.text}"')
        # The forward check's omissions go by shared words, and the backward one has settled them.
        return Check(check.claims)


def _spans(sentences: Sequence[Sentence]) -> Iterator[Span]:
    start = 0
    for sentence in sentences:
        yield Span(sentence.text, start, start + len(sentence.text))
        start += len(sentence.text) + 1


def _has_values(facts: Facts, text: str) -> bool:
    return all(re.search(rf"(?i)(?<!\w){re.escape(fact.value)}(?!\w)", text) for fact in facts)


def _fallback_note(rejected: Sequence[str]) -> str:
    tried = "The draft did not pass its" if len(rejected) == 1 else "No draft passed its"
    first = "" if len(rejected) == 1 else f" The first of {len(rejected)}:"
    return f"{tried} checks, so these are the plain template sentences.{first} {rejected[0]}"
