"""Citing an answer by the checker's evidence. What a model cites of its own accord is removed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from medschool.clinic.ask.misfits import unless_misfit
from medschool.data.sentences import placed_sentences, whole_part
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.checking.exact import absent
from medschool.reasoning.checking.marks import mark, pieces, visible
from medschool.reasoning.checking.results import Check, Claim, Verdict
from medschool.reasoning.checking.vocabulary import Vocabulary
from medschool.reasoning.checking.words import content

if TYPE_CHECKING:
    from medschool.reasoning.library import Hit

TORN = "The reply was cut off here, perhaps within a number."
BARE = "This means nothing without the question, which the checker does not read."
YES_OR_NO = re.compile(r"[*_]{0,2}(yes|no)[*_]{0,2}(?:[,.!:;]|(?= ?[–—]| -)|$)[*_]{0,2}", re.I)

_NAMED = r"(?:passage|source|doc(?:ument)?)s?:? ?"
_NUMBERS = rf"\d{{1,2}}(?: ?(?:[,;&–-]|and) ?(?:{_NAMED})?\d{{1,2}}){{0,9}}"
_ONE = (
    rf"[\[［【]{{1,2}}\^?(?:{_NAMED}|ref\w{{0,7}}\.? )?{_NUMBERS}[\]］】]{{1,2}}"
    rf"|\((?:see )?{_NAMED}\[?{_NUMBERS}\]?\)"
)
_CITATIONS = rf"(?:{_ONE})(?:(?:,? ?| and )(?:{_ONE})){{0,9}}"
_THE_LIBRARY = (
    rf"(?:(?:{_NAMED})?{_CITATIONS}|{_NAMED}{_NUMBERS}"
    r"|(?:the|these) (?:(?:provided|given) )?(?:passages?|sources?|library)(?: provided)?)"
)
_OPENING = r"(?:^|(?<=[.!?:*•-] ))"
_OWN_CITATIONS = re.compile(
    # A list of them, with nothing else on its line.
    rf"^[ *_]{{0,4}}(?:{_NAMED}|references?:)[ *_]{{0,4}}{_CITATIONS}\.?$"
    # "According to [2], ": the checker would look for these words in the source.
    rf"|{_OPENING}(?:(?:according to|based on|as stated in|per) {_THE_LIBRARY}[,:]"
    rf"|{_THE_LIBRARY} (?:says?|states?|notes?|mentions?) that) (?P<next>\w\w?)"
    rf"|^{_CITATIONS}:? "
    # Elsewhere, as in "take [2] tablets", a number may be meant, so it stays and is checked.
    rf"|(?<=[.,;!?。]) ?{_CITATIONS}(?:\.$)?"
    rf"| ?{_CITATIONS}(?= ?(?:[.,;:!?。，]|$)| (?:and|but|or|while)\b)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class CitedClaim(Claim):
    """Each of `evidence` is placed within its own passage."""

    sources: tuple[int, ...] = ()
    """Indexes of the passages that support it."""
    against: tuple[int, ...] = ()
    """And of those that say otherwise."""

    def to_dict(self) -> dict[str, Any]:
        names = ("text", "verdict", "reason", "sources", "against")
        evidence = [span.text for span in self.evidence]
        return {name: getattr(self, name) for name in names} | {"evidence": evidence}


@dataclass(frozen=True)
class Cited:
    text: str
    """The reply without its own citations. The claims are spans of this."""
    claims: tuple[CitedClaim, ...]

    @classmethod
    def all_as(cls, reply: str, verdict: Verdict, reason: str) -> Self:
        text = uncited(reply)
        placed = placed_sentences(text)
        claims = (CitedClaim(s, at, at + len(s), verdict, reason=reason) for at, s in placed)
        return cls(text, tuple(claims))

    @property
    def check(self) -> Check:
        return Check(self.claims)

    @property
    def marked(self) -> str:
        """Only citations and marks have square brackets, so a model can't write either."""
        return "".join(
            mark(piece.label, piece.text)
            + (citation(piece.claim.sources) if isinstance(piece.claim, CitedClaim) else "")
            for piece in pieces(self.text, self.check)
        )


def citation(sources: Sequence[int]) -> str:
    return " " + "".join(f"[{index + 1}]" for index in sources) if sources else ""


def uncited(reply: str) -> str:
    def what_stays(found: re.Match[str]) -> str:
        word = found["next"] or ""
        return word.capitalize() if word.islower() else word  # but "eGFR"

    return _OWN_CITATIONS.sub(what_stays, visible(reply)).strip()


def cite(
    checker: Checker, reply: str, hits: "Sequence[Hit]", *, asked: str = "", cut_off: bool = False
) -> Cited:
    """Each passage is tried alone, or a drug in one and a dose in another would pass as a pair."""
    if not hits:
        return Cited.all_as(reply, "unsupported", "The library has nothing relevant.")
    text = uncited(reply)
    whole, claims = whole_part(text, cut_off=cut_off), []
    if any(map(str.isalnum, whole)):
        checks = _by_passage(checker, whole, hits)
        by_start = [
            {
                claim.start: unless_misfit(
                    _on_its_subject(claim, hit, checker.vocabulary), whole, asked, hit, hits
                )
                for claim in check
            }
            for hit, check in zip(hits, checks, strict=True)
        ]
        # A list's lead-in is no claim where some passage has its words.
        starts = set(by_start[0]).intersection(*by_start)
        claims = [_as_one([heard[start] for heard in by_start], hits) for start in sorted(starts)]
        claims = [part for claim in claims for part in _what_can_be_cited(claim)]
    if whole != text:
        claims.append(CitedClaim(text[len(whole) :], len(whole), len(text), "unchecked", (), TORN))
    return Cited(text, tuple(claims))


def _by_passage(checker: Checker, text: str, hits: "Sequence[Hit]") -> list[Sequence[Claim]]:
    """A claim must also pass as it stands: the word that citing hides may be "Left" or "Before"."""
    pairs = [(_caption(hit) + hit.text, text) for hit in hits]
    found: list[Sequence[Claim]] = [one.claims for one in checker.check_all(pairs, to_cite=True)]
    citing = [n for n, some in enumerate(found) if any(c.verdict == "supported" for c in some)]
    for n, check in zip(citing, checker.check_all([pairs[n] for n in citing]), strict=True):
        found[n] = [
            plain if strict.verdict == "supported" != plain.verdict else strict
            for strict, plain in zip(found[n], check.claims, strict=True)
        ]
    return found


def _on_its_subject(claim: Claim, hit: "Hit", vocabulary: Vocabulary) -> Claim:
    """Another drug in a letter's source is an error. In a library it is another subject."""
    if claim.verdict == "contradicted":
        named = {drug.name for drug in vocabulary.drugs(_caption(hit) + hit.text)}
        if lacking := [drug for drug in vocabulary.drugs(claim.text) if drug.name not in named]:
            reason = absent(claim.text[lacking[0].start : lacking[0].end]).reason
            return replace(claim, verdict="unsupported", reason=reason)
    return claim


def _what_can_be_cited(claim: CitedClaim) -> Iterator[CitedClaim]:
    """Any passage seems to support "Yes, you can", whatever was asked."""
    text, start = claim.text, claim.start
    opening = YES_OR_NO.match(text)
    rest = text[opening.end() :].lstrip() if opening else text
    if not (content(rest) or any(map(str.isdigit, rest)) or text.endswith(":")):
        yield CitedClaim(text, start, claim.end, "unchecked", (), BARE)
    elif claim.verdict != "supported":
        yield claim
    else:
        if opening:
            yield CitedClaim(opening[0], start, start + opening.end(), "unchecked", (), BARE)
        if not text.rstrip("*_").endswith(":"):  # a list's items have the citations
            yield replace(claim, text=rest, start=claim.end - len(rest))


def _caption(hit: "Hit") -> str:
    """It may alone name the drug, or a chart entry's date. A page's number is no fact."""
    place = "" if hit.place.startswith("page") else hit.place
    return "".join(f"{line}\n\n" for line in dict.fromkeys((hit.title, place, hit.heading)) if line)


def _terms(text: str) -> set[str]:
    return content(text) | set(re.findall(r"\d+(?:\.\d+)?", text))


def _as_one(heard: Sequence[Claim], hits: "Sequence[Hit]") -> CitedClaim:
    """One claim, as it was checked against each passage."""

    def having(verdict: Verdict) -> tuple[int, ...]:
        return tuple(index for index, claim in enumerate(heard) if claim.verdict == verdict)

    def shared_words(index: int) -> int:
        return len(_terms(heard[index].text) & _terms(_caption(hits[index]) + hits[index].text))

    sources, against = having("supported"), having("contradicted")
    if not sources:  # a passage on another subject can't refute what one on its own leaves open
        most = max(map(shared_words, range(len(heard))))
        against = against if any(shared_words(index) == most for index in against) else ()
    nearest = max(against or having("unchecked") or range(len(heard)), key=shared_words)
    deciding = sources or (nearest,)
    evidence = tuple(
        replace(span, start=span.start - offset, end=span.end - offset)
        for index in deciding
        for span in heard[index].evidence
        if span.start >= (offset := len(_caption(hits[index])))
    )
    fields: dict[str, Any] = vars(heard[deciding[0]]) | {"evidence": evidence}
    return CitedClaim(**fields, sources=sources, against=against)
