"""One claim's way to its verdict."""

import re
from collections.abc import Sequence

from medschool.models.entailment import Relation
from medschool.reasoning.amounts import Amount
from medschool.reasoning.checking.disguise import disguised
from medschool.reasoning.checking.document import Statement
from medschool.reasoning.checking.exact import (
    Compared,
    Mismatch,
    SourceFacts,
    absent,
    unknown_person,
)
from medschool.reasoning.checking.overlooked import Overlooked, new_item
from medschool.reasoning.checking.regimen import Regimen
from medschool.reasoning.checking.results import Claim, Verdict
from medschool.reasoning.checking.search import Index
from medschool.reasoning.checking.stance import NEGATION, clash, is_supposed
from medschool.reasoning.checking.vocabulary import Named
from medschool.reasoning.checking.words import content

_LIKELY, _SURE = 0.5, 0.9
# What is invented scores near 0, so a claim that nothing speaks against needs less.
_PLAUSIBLE, _UNOPPOSED = 0.2, 0.05
# What is only likely, given the subject, scores anything up to this. A rewording scores more.
_CERTAIN = 0.98
_MOST_EVIDENCE = 4
_RAMBLING = 100
"""Characters. In longer speech, a word may be said of anything."""
_HE_OR_SHE = re.compile(r"^S?[Hh]e\b")
_MANY_WORDS, _MOSTLY = 4, 2 / 3


class Source:
    """Its statements, arranged for each kind of question."""

    def __init__(self, told: Sequence[Statement]) -> None:
        self.index, self.facts = Index(told), SourceFacts(told)
        self.regimen, self.overlooked = Regimen(told), Overlooked(told)


class Trial:
    """Ask `question` of an entailment model and let it `hear` the answer, until there is none."""

    def __init__(self, claim: Statement, source: Source, foreign: bool, to_cite: bool) -> None:
        self._claim, self._foreign, self._to_cite = claim, foreign, to_cite
        index, facts = source.index, source.facts
        self._title = index.statements[:1]
        hits = index.search(claim)
        self.evidence = [index.statements[place] for place in hits.covering[:_MOST_EVIDENCE]]
        self._spoken = any(statement.speaker for statement in self.evidence)
        self._compared = Compared() if foreign else facts.compare(claim, self.evidence)
        if foreign:
            self._compared.mismatch = facts.unknown_figure(claim)
        unknown, passages = index.new_words(claim), index.passages(claim, hits)
        if not (foreign or self._compared.mismatch):
            self._compared.mismatch = (
                source.regimen.mismatch(claim, self._compared, self.evidence)
                or unknown_person(claim, unknown)
                or source.overlooked.mismatch(claim, unknown, passages[-1] if passages else [])
            )
        new = len(unknown)
        size = len(claim.stems) + len(self._compared.matched)
        # An entailment model lets pass what is true of the world, though the source lacks it.
        is_new = new >= _MANY_WORDS and new > _MOSTLY * size
        self._adds = new > 1
        """It speaks of something else, so it can hardly contradict the source."""
        settled = foreign or self._compared.mismatch or is_new
        self._passages = [] if settled else passages
        # What is copied needs no model, unless the source says more of the same drug.
        first = self._passages[0] if self._passages else []
        self._is_copy = len(first) == 1 and first[0].text == claim.text and not first[0].speaker
        self._heard: list[tuple[Sequence[Statement], Relation]] = []
        self._clash = clash(claim, self.evidence)
        self._doubt = self._clash or new_item(claim, unknown)

    def question(self) -> tuple[str, str] | None:
        # Where the nearest talk denies it, more talk can only blur that.
        denied = self._spoken and any(r.contradicts >= _LIKELY for _, r in self._heard)
        if len(self._heard) == len(self._passages) or denied or self._support():
            return None
        pair = self._premise(self._passages[len(self._heard)]), self._hypothesis()
        return disguised(*pair) if self._to_cite else pair

    def hear(self, relation: Relation) -> None:
        self._heard.append((self._passages[len(self._heard)], relation))

    def result(self) -> Claim:
        verdict, reason, evidence = self._verdict()
        support = max(
            (relation.entails for _, relation in self._heard), default=float(self._is_copy)
        )
        support = max(support, _LIKELY) if verdict == "supported" else min(support, 0.99) / 2
        spans = tuple(statement.span for statement in sorted(evidence, key=lambda s: s.place))
        own = self._claim.span
        return Claim(own.text, own.start, own.end, verdict, spans, reason, round(support, 3))

    def _verdict(self) -> tuple[Verdict, str, Sequence[Statement]]:
        mismatch: Mismatch | None = self._compared.mismatch
        if mismatch and self._adds and mismatch.lacking:
            return "unsupported", absent(mismatch.lacking).reason, self.evidence
        if mismatch:
            evidence = [mismatch.evidence] if mismatch.evidence else self.evidence
            return mismatch.verdict, mismatch.reason, evidence
        if self._foreign:
            return "unchecked", "The checker reads only English.", ()
        if passage := self._support():
            return "supported", "", self.evidence or passage
        opposed = self._heard[-1][1].contradicts if self.evidence and self._heard else 0.0
        if opposed >= (_LIKELY if self._clash else _SURE) and not self._adds:
            return "contradicted", self._clash or "The source says otherwise.", self.evidence
        return "unsupported", self._doubt or "The source does not say this.", self.evidence

    def _support(self) -> Sequence[Statement]:
        if self._is_copy:
            return self._passages[0]
        for passage, relation in self._heard:
            if self._to_cite and relation.entails < _CERTAIN and not self._is_in_one_sentence():
                continue
            # The more talk a model reads, the likelier it finds anything said.
            wary = self._doubt or (self._spoken and passage is not self._passages[0])
            if relation.entails >= (_SURE if wary else _LIKELY):
                return passage
            if wary or self._compared.unconfirmed or is_supposed(self._claim, self.evidence):
                continue
            plausible = relation.entails >= _PLAUSIBLE and relation.contradicts < _UNOPPOSED
            if plausible or (relation.contradicts < _LIKELY and self._only_repeats()):
                return passage
        return ()

    def _is_in_one_sentence(self) -> bool:
        """Or in that and the title. Words gathered from several can say what none of them does."""
        wanted = self._claim.stems.difference(*(title.stems for title in self._title))
        return any(
            wanted <= told.stems | content(" ".join(term.name for term in self._jargon(told)))
            for told in self.evidence
        )

    def _jargon(self, told: Statement) -> list[Named]:
        """Explaining a term that the claim has too would credit the source with its definition."""
        return [
            term
            for term in told.jargon
            if not (
                self._to_cite and content(told.text[term.start : term.end]) <= self._claim.stems
            )
        ]

    def _only_repeats(self) -> bool:
        """It adds no word to its evidence. Models doubt that "Aspirin daily" says to take it."""
        denials = " ".join(NEGATION.findall(self._claim.text))
        times = (fact.text for fact in self._compared.matched if fact.kind == "time of day")
        return any(
            self._claim.stems - content(" ".join([denials, *times])) <= statement.known
            and not (statement.speaker and len(statement.text) > _RAMBLING)
            and bool(denials) == bool(NEGATION.search(statement.text))
            for statement in self.evidence
        )

    def _hypothesis(self) -> str:
        """With amounts and drugs in the source's own words, as the model can't convert them."""
        text = self._claim.text
        for fact in {fact.start: fact for fact in reversed(self._claim.facts)}.values():
            found = self._compared.matched.get(fact)
            if found and (fact.kind == "drug" or isinstance(fact.value, Amount)):
                text = text[: fact.start] + found.fact.text + text[fact.end :]
        if self._spoken:
            text = _HE_OR_SHE.sub("The patient", text)  # in a conversation nobody is "she"
        return text

    def _premise(self, passage: Sequence[Statement]) -> str:
        """With the everyday words for any jargon that the claim puts plainly."""
        parts, speaker = [], ""
        for statement in passage:
            text = statement.text
            for term in reversed(self._jargon(statement)):
                wanted = self._claim.stems - statement.stems
                plain = max(term.name.split(" | "), key=lambda one: len(content(one) & wanted))
                if content(plain) & wanted:
                    text = f"{text[: term.end]} ({plain}){text[term.end :]}"
            if statement.speaker != speaker:
                speaker = statement.speaker
                text = f"{speaker.capitalize()}: {text}"
            parts.append(text if text.endswith((".", "?", "!", ":")) else f"{text}.")
        return " ".join(parts)
