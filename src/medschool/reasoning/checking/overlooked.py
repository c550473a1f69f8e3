"""Changes of a word or two that turn a claim's sense, and that entailment models let pass."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from medschool.reasoning.checking.document import Statement
from medschool.reasoning.checking.exact import Mismatch, absent
from medschool.reasoning.checking.stance import NEGATION
from medschool.reasoning.checking.words import content

_ITEM = r"[\w'-]+(?: [\w'-]+){0,2}"
_LIST = re.compile(rf"\w((?:, {_ITEM})+?,? (?:and|or|nor) (?:{_ITEM}(?=[.;,]|$))?)")
_BETWEEN_ITEMS = re.compile(r",? (?:and|or|nor) |, ")
_DENIED = re.compile(
    r"(?:^no|\bden(?:y|ie[sd])|\bnegative for|\b(?:has|had|have|reports?) no)(?: any)? "
    r"(?:(?:\w+ )?history of )?"
    rf"({_ITEM}(?:, {_ITEM})*(?:,? (?:and|or|nor) {_ITEM})?)(?=[.;]|$)",
    re.IGNORECASE,
)

# What a claim may judge, and the words by which a source has judged so.
_JUDGEMENTS = [
    (re.compile(rf"\b(?:{said})\b", re.I), re.compile(rf"\b(?:{said}|{also})", re.I))
    for said, also in (
        (
            r"mild(?:ly)?|slight(?:ly)?|a (?:little|bit)(?= (?:high|low|above|below))",
            r"a little|a bit|little bit|minor|minimal|trace|small|borderline|low.grade|early|sl\b"
            r"|not (?:too|that|very|really)",
        ),
        (r"severe(?:ly)?|dangerously|critically", r"marked|critical|very|really|bad|worst|serious"),
        (
            r"(?:is|are|was|were|looks?|back) normal|(?:with)?in (?:\w+ ){0,3}range",
            r"normal|unremarkable|fine|ok|good|great|clear|negative|no\b|nothing|intact|goal|target"
            r"|therapeutic|healthy|benign|reassuring",
        ),
        (
            r"(?:is|are|was|were)(?: \w+)? (?:high|elevated|raised)|above (?:\w+ ){0,3}range",
            r"high|elevated|raised|increas|above|up\b|hyper|supra|over",
        ),
        (
            r"(?:is|are|was|were)(?: \w+)? low|below (?:\w+ ){0,3}range",
            r"low|decreas|reduc|below|down|hypo|sub|deficien|under|drop",
        ),
    )
]

# Not a child, who is often the patient that a parent speaks of.
_RELATIVE = (
    r"(?:(?:grand)?(?:mother|father|parents?)|grand[mp]a|m[ou]m|dad|brothers?|sisters?|siblings?|aunt"
    r"|uncle|cousin|wife|husband|partner|family history|in (?:the|your|my) family)"
)
_OF_FAMILY = re.compile(rf"\b(?:{_RELATIVE}|famil\w+|relatives?|[mp]aternal)\b", re.I)
_THEIRS = re.compile(
    rf"(?<!\bper )(?<!\bwith )(?<!\bby )\b{_RELATIVE}\b(?:'s)?"
    r"(?:,? (?:\w+ )??(?:has|had|have|died|suffer\w*|(?:was|is) diagnosed|history)|:| with| of)"
    r"((?:(?!\b(?:i|you|patient|so|but)\b)[^.;?]){0,80})",
    re.IGNORECASE,
)
_YES = re.compile(r"\b(?:yes|yeah|yep|yup|both|all|too|also|as well)\b", re.IGNORECASE)
_ORGAN = re.compile(
    r"\b(?:kidneys?|liver|thyroid|pancreas|spleen|gallbladder|prostate|ovar(?:y|ies)|adrenal"
    r"|appendix|testicles?)\b",
    re.IGNORECASE,
)
_THEN = re.compile(r"\b(?:then|followed by)\b", re.IGNORECASE)
_OF_ANYONE = content(
    "history personal past medical problem condition disease age ago old year risk"
)
_NOT_THE_ILLNESS = re.compile(
    r"(\w+(?: \w+){0,2}) (antibod\w+|titers?|titres?|trait|carrier|exposure|prophylaxis|screen\w*)",
    re.IGNORECASE,
)
_HAS = re.compile(r"\b(?:you|he|she|patient) (?:have|has|are diagnosed with) ([^.;,]+)", re.I)
_OF_A_TEST = re.compile(r"test|antibod|tit[er]|trait|carr[iy]|expos|immun|protect|screen|\bha?d\b")


class Overlooked:
    def __init__(self, source: Sequence[Statement]) -> None:
        self._of_relatives: dict[str, Statement] = {}
        """Stems that the source has only where it speaks of a relative."""
        self._only_asked = _only_asked(source)
        own: set[str] = set()
        for statement in source:
            for theirs in _THEIRS.findall(statement.text):
                self._of_relatives |= dict.fromkeys(content(theirs), statement)
            own |= set() if statement.asks else content(_THEIRS.sub("", statement.text))
        for stem in own | _OF_ANYONE:
            self._of_relatives.pop(stem, None)

    def mismatch(
        self, claim: Statement, unknown: set[str], passage: Sequence[Statement]
    ) -> Mismatch | None:
        """`unknown` are the claim's stems that the source lacks, and `passage` what bears on it."""
        found = chain(
            _unheard(_DENIED.findall(claim.text), unknown),
            _judgements(claim, passage),
            self._of_a_relative(claim),
            self._only_a_question(claim),
            (absent(organ) for organ in _ORGAN.findall(claim.text) if content(organ) <= unknown),
            _out_of_order(claim, passage),
            _illness_for_its_test(claim, passage),
        )
        return next(found, None)

    def _of_a_relative(self, claim: Statement) -> Iterator[Mismatch]:
        if not _OF_FAMILY.search(claim.text):
            for stem in sorted(claim.stems & self._of_relatives.keys()):
                told = self._of_relatives[stem]
                yield Mismatch("unsupported", "The source says this of a relative.", told)

    def _only_a_question(self, claim: Statement) -> Iterator[Mismatch]:
        if (
            claim.stems
            and claim.stems <= self._only_asked.keys()
            and not NEGATION.search(claim.text)
        ):
            told = self._only_asked[min(claim.stems)]
            yield Mismatch("unsupported", "The source only asks about this.", told)


def _only_asked(source: Sequence[Statement]) -> dict[str, Statement]:
    """The stems that it has only in questions whose reply denies them, or picks out others."""
    asked, told = dict[str, Statement](), set[str]()
    reply: Statement | None = None
    for statement in reversed(source):
        if not (statement.speaker and statement.asks):
            told |= statement.known
            reply = statement
        elif (
            reply
            and not _YES.search(reply.text)
            and (NEGATION.search(reply.text) or reply.known & statement.known)
        ):
            asked |= dict.fromkeys(statement.known, statement)
        else:
            told |= statement.known
    return {stem: statement for stem, statement in asked.items() if stem not in told}


def new_item(claim: Statement, unknown: set[str]) -> str:
    """A doubt, and no proof, as it may be another word for one that the source has."""
    return next((one.reason for one in _unheard(_LIST.findall(claim.text), unknown)), "")


def _unheard(lists: Sequence[str], unknown: set[str]) -> Iterator[Mismatch]:
    """One false item hides among true ones, and any "no" seems to deny what nobody asked about."""
    for listed in lists:
        for item in _BETWEEN_ITEMS.split(listed):
            if set() < content(item) - _OF_ANYONE <= unknown:
                yield absent(item)


def _judgements(claim: Statement, passage: Sequence[Statement]) -> Iterator[Mismatch]:
    """ "Slightly high" or "normal", where the source gives only the figure."""
    told = " ".join(text for s in passage for text in (s.text, *(t.name for t in s.jargon)))
    for said, judged in _JUDGEMENTS:
        if (found := said.search(claim.text)) and not judged.search(told):
            yield absent(found[0])


def _out_of_order(claim: Statement, passage: Sequence[Statement]) -> Iterator[Mismatch]:
    """Each step of "A, then B" is placed by the words that only one of the source's steps has."""
    for told in passage:
        steps = list(map(content, _THEN.split(told.text)))
        own = [step.difference(*steps[:n], *steps[n + 1 :]) for n, step in enumerate(steps)]
        shared = ([len(content(said) & step) for step in own] for said in _THEN.split(claim.text))
        places = [counts.index(max(counts)) for counts in shared if any(counts)]
        if places != sorted(places):
            yield Mismatch("contradicted", "The source has these steps in another order.", told)


def _illness_for_its_test(claim: Statement, passage: Sequence[Statement]) -> Iterator[Mismatch]:
    """To have an antibody, a trait or an exposure is not to have the illness."""
    if not (has := _HAS.search(claim.text)) or _OF_A_TEST.search(claim.text):
        return
    illness = content(has[1])
    if illness & content(" ".join(_NOT_THE_ILLNESS.sub("", told.text) for told in passage)):
        return
    for told in passage:
        for found in _NOT_THE_ILLNESS.finditer(told.text):
            if illness & content(found[1]):
                yield Mismatch("unsupported", f"The source has only “{found[0]}”.", told)
