"""The one checker: exact comparison first, and then an entailment model."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Protocol

from medschool.errors import InputError
from medschool.models.entailment import Relation
from medschool.reasoning.checking.document import Document, Statement, clauses
from medschool.reasoning.checking.omissions import omitted
from medschool.reasoning.checking.orders import orders_among, without_support_from
from medschool.reasoning.checking.outline import SIGNATURE, claims_nothing
from medschool.reasoning.checking.results import Check, Claim, worst_of
from medschool.reasoning.checking.trial import Source, Trial
from medschool.reasoning.checking.vocabulary import Abbreviation, Vocabulary
from medschool.reasoning.checking.words import POLITE_STEMS
from medschool.reasoning.language import is_foreign

LONGEST_SOURCE = 1_000_000
LONGEST_TEXT = 100_000
"""In characters."""


class Relating(Protocol):
    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[Relation]: ...


@dataclass
class _Case:
    source: list[Statement]
    text: list[Statement]
    trials: list[list[Trial]] = field(default_factory=list)
    """For each claim, one a clause."""

    def result(self) -> Check:
        orders = set(orders_among(statement.span for statement in self.source))
        claims = tuple(
            _as_one([without_support_from(orders, trial.result()) for trial in some])
            for some in self.trials
        )
        if any(claim.verdict == "unchecked" for claim in claims):
            return Check(claims)
        cited = {span for c in claims if c.verdict == "supported" for span in c.evidence}
        told = [statement for statement in self.source if statement.span not in orders]
        return Check(claims, tuple(omitted(told, self.text, cited)))


def _as_one(parts: Sequence[Claim]) -> Claim:
    worst = worst_of(parts)
    evidence = sorted({span for one in worst for span in one.evidence}, key=lambda span: span.start)
    return replace(min(worst, key=lambda one: one.support), evidence=tuple(evidence))


class Checker:
    def __init__(self, model: Relating, abbreviations: Iterable[Abbreviation] = ()) -> None:
        self.model, self.vocabulary = model, Vocabulary(abbreviations)

    async def acheck(self, source: str, text: str) -> Check:
        """`check`, off the event loop."""
        return await asyncio.to_thread(self.check, source, text)

    def check(self, source: str, text: str) -> Check:
        return self.check_all([(source, text)])[0]

    def check_all(self, pairs: Sequence[tuple[str, str]], *, to_cite: bool = False) -> list[Check]:
        """One for each source and text. Several at once fill the model's batches.

        A letter may explain its source, but `to_cite` one, the source itself must say the claim.
        Raises `InputError` as `refuse_unfit` does.
        """
        for source, text in pairs:
            refuse_unfit(source, text)
        document = cache(partial(Document, vocabulary=self.vocabulary))
        cases = [self._case(document(source), document(text), to_cite) for source, text in pairs]
        trials = [trial for case in cases for some in case.trials for trial in some]
        # A trial that a short passage doesn't settle asks again with a longer one.
        while asking := [(trial, pair) for trial in trials if (pair := trial.question())]:
            answers = self.model.relations([pair for _, pair in asking])
            for (trial, _), answer in zip(asking, answers, strict=True):
                trial.hear(answer)
        return [case.result() for case in cases]

    def _case(self, source: Document, text: Document, to_cite: bool) -> _Case:
        told = source.read(text.stems, {})
        known = set[str]().union(*(statement.known for statement in told))
        case = _Case(told, text.read(known, source.defined))
        arranged = Source(told)
        foreign = source.is_foreign or text.is_foreign
        for claim in _unsigned(case.text):
            # A lead-in is read with its items, and also alone where it has words of its own.
            only_leads_in = claim.leads_in and arranged.index.new_words(claim) <= POLITE_STEMS
            if not (only_leads_in or claims_nothing(claim.written)):
                unread = foreign or is_foreign(claim.written)
                parts = [claim] if unread else clauses(claim, self.vocabulary)
                parts = [part for part in parts if not claims_nothing(part.text)] or parts
                case.trials.append([Trial(part, arranged, unread, to_cite) for part in parts])
        return case


def _unsigned(text: list[Statement]) -> list[Statement]:
    """Without the line that follows "Kind regards,"."""
    if len(text) < 3 or not (text[-2].written.endswith(",") and claims_nothing(text[-2].written)):
        return text
    return text[:-1] if SIGNATURE.fullmatch(text[-1].written) and not text[-1].facts else text


def refuse_unfit(source: str, text: str) -> None:
    for name, written, longest in (
        ("source", source, LONGEST_SOURCE),
        ("text", text, LONGEST_TEXT),
    ):
        if len(written) > longest:
            raise InputError(
                f"The {name} has {len(written):,} characters, over the limit of {longest:,}. "
                "Split it."
            )
        if not any(map(str.isalnum, written)):
            raise InputError(f"The {name} is empty, so there is nothing to check.")
