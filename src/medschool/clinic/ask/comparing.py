"""Where two answers to one question disagree. Each stands as the other's source."""

from dataclasses import dataclass
from typing import Any, Literal

from medschool.clinic.ask.citing import YES_OR_NO
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.checking.results import Claim, Span


@dataclass(frozen=True)
class Comparison:
    other: str
    """The other answer. With a library it has citations and marks too."""
    in_this: tuple[Claim, ...]
    """Claims of this answer that the other contradicts or lacks, or that can't be compared."""
    in_other: tuple[Claim, ...]

    @property
    def outcome(self) -> Literal["agree", "disagree", "differ", "unknown"]:
        """Answers `differ` where one only says more."""
        verdicts = {claim.verdict for claim in (*self.in_this, *self.in_other)}
        if "contradicted" in verdicts:
            return "disagree"
        return "differ" if "unsupported" in verdicts else "unknown" if verdicts else "agree"

    @property
    def clashes(self) -> list[tuple[str, str]]:
        """What this answer says, and the other in its place. Each pair once."""
        pairs = [(claim.text, _instead(claim)) for claim in self.in_this if _instead(claim)]
        pairs += [(_instead(claim), claim.text) for claim in self.in_other if _instead(claim)]
        return list(dict.fromkeys(pairs))

    @property
    def only_in(self) -> tuple[list[str], list[str]]:
        """What only this answer says, and what only the other does, apart from the clashes."""
        clashing = " ".join(text for pair in self.clashes for text in pair)
        this, other = (
            [c.text for c in claims if c.verdict != "unchecked" and c.text not in clashing]
            for claims in (self.in_this, self.in_other)
        )
        return this, other

    def to_dict(self) -> dict[str, Any]:
        differences = [
            {
                "answer": side,
                "text": claim.text,
                "verdict": claim.verdict,
                "instead": _instead(claim),
            }
            for side, claims in (("this", self.in_this), ("other", self.in_other))
            for claim in claims
        ]
        return {"outcome": self.outcome, "other": self.other, "differences": differences}


def _instead(claim: Claim) -> str:
    """What the other answer says in its place."""
    return " ".join(span.text for span in claim.evidence if claim.verdict == "contradicted")


def compare(checker: Checker, this: str, other: str, other_as_shown: str) -> Comparison:
    if this == other:
        return Comparison(other_as_shown, (), ())
    in_this, in_other = (
        tuple(claim for claim in check.claims if claim.verdict != "supported")
        for check in checker.check_all([(other, this), (this, other)])
    )
    ours, theirs = YES_OR_NO.match(this), YES_OR_NO.match(other)
    if ours and theirs and ours[1].lower() != theirs[1].lower():  # which the checker can't weigh
        no = Span(theirs[0], *theirs.span())
        in_this = (Claim(ours[0], *ours.span(), "contradicted", (no,)), *in_this)
    return Comparison(other_as_shown, in_this, in_other)
