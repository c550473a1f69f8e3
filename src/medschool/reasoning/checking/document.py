"""A source or a text, read once: its sentences spelled out, with their words and facts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from medschool.reasoning.checking.facts import Fact, facts_in
from medschool.reasoning.checking.outline import Sentence, outline
from medschool.reasoning.checking.results import Span
from medschool.reasoning.checking.vocabulary import Named, Vocabulary, definitions
from medschool.reasoning.checking.words import content
from medschool.reasoning.language import is_foreign

_OPENS_CLAUSE = (
    r"(?:you|we|i|it|there|he|she|they|please|do not|don't|take|use|stop|start|keep|continue|avoid"
    r"|apply|call|come|return|see)\b"
    r"|(?:your|the|his|her) (?:\w+ ){1,3}(?:is|are|was|were|has|will)\b"
)
_NEXT_CLAUSE = re.compile(
    rf"(?<=\w\w|\w\W|\W\w)(?:; |,? (?:and|but) |, so )(?=(?:{_OPENS_CLAUSE}))"
)
_GOVERNS = re.compile(r"\b(?:if|unless|when|until|that)\b|:|^(?:do not|don't|never)\b", re.I)
"""These reach into the clauses that follow."""
_YES_OR_NO = re.compile(
    r"(?:u[hm]+\W+)?(?:(?P<no>no|nope|never|none)|(?P<yes>yes|yeah|yep))\b"
    r"(?:\W|no|not|none|nothing|like|of|that|those|really|at all|doctor|i|do|have){0,16}"
    r"(?(no)(?:(?<=nothing)(?: \w+){1,3}\W*)?)",
    re.IGNORECASE,
)
_UNIT_WORDS = re.compile(r"\b(?:every|day|daily|once)\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Statement:
    place: int
    span: Span
    written: str
    """As `Sentence.text`."""
    text: str
    """Spelled out."""
    speaker: str
    leads_in: bool
    facts: list[Fact]
    jargon: list[Named]
    stems: set[str]
    """Its content words, without amounts and with drugs by their generic names."""
    lay_stems: set[str]
    """Those of the everyday words for its jargon."""
    answer: str = ""
    """Of a question, "yes" or "no" if that is all that the reply says."""

    @property
    def asks(self) -> bool:
        return self.text.endswith("?")

    @property
    def known(self) -> set[str]:
        return self.stems | self.lay_stems


class Document:
    """Only its abbreviations depend on what it is set against, so the rest is read once."""

    def __init__(self, whole: str, vocabulary: Vocabulary) -> None:
        self.stems, self.defined = content(whole), definitions(whole)
        self.is_foreign = is_foreign(whole)
        self._sentences, self._vocabulary = outline(whole), vocabulary
        self._readings: dict[tuple[str, ...], list[Statement]] = {}

    def read(self, hints: set[str], defined: Mapping[str, str]) -> list[Statement]:
        """The other text's stems, `hints`, settle an abbreviation that neither has `defined`."""
        meanings = {**defined, **self.defined}
        spelled = tuple(self._vocabulary.spelled(s.text, hints, meanings) for s in self._sentences)
        if spelled not in self._readings:
            self._readings[spelled] = self._statements(spelled)
        return self._readings[spelled]

    def _statements(self, spelled: Sequence[str]) -> list[Statement]:
        statements: list[Statement] = []
        for place, (sentence, text) in enumerate(zip(self._sentences, spelled, strict=True)):
            before = statements[-1:]
            statements.append(_statement(place, sentence, text, self._vocabulary, before))
            if before and before[0].asks and (said := _YES_OR_NO.fullmatch(text)):
                statements[-2] = replace(before[0], answer=str(said.lastgroup))
        return statements


def clauses(whole: Statement, vocabulary: Vocabulary) -> list[Statement]:
    """Its parts that can stand alone. Entailment models miss one false part among true ones."""
    texts = _NEXT_CLAUSE.split(whole.text)
    if len(texts) < 2 or _GOVERNS.search(whole.text, 0, len(whole.text) - len(texts[-1])):
        return [whole]
    sentence, parts = Sentence(whole.span, whole.written, whole.speaker), list[Statement]()
    for text in texts:
        text = f"{text[0].upper()}{text[1:].rstrip('.')}."
        parts.append(_statement(whole.place, sentence, text, vocabulary, parts[-1:]))
    return parts


def _statement(
    place: int, sentence: Sentence, text: str, vocabulary: Vocabulary, before: Sequence[Statement]
) -> Statement:
    named = [str(fact.value) for one in before for fact in one.facts if fact.kind == "drug"]
    facts = facts_in(text, vocabulary.drugs(text), named[-1] if named else "")
    worded, jargon = text, vocabulary.lay_terms(text)
    for fact in facts:
        if fact.kind == "drug" or not isinstance(fact.value, str):
            worded = worded[: fact.start] + " " * len(fact.text) + worded[fact.end :]
    worded += " ".join(["", *(str(fact.value) for fact in facts if fact.kind == "drug")])
    return Statement(
        place,
        sentence.span,
        sentence.text,
        text,
        sentence.speaker,
        sentence.leads_in,
        facts,
        jargon,
        content(_UNIT_WORDS.sub("", worded)),
        content(" ".join(term.name for term in jargon)),
    )
