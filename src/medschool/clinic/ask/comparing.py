"""Where two answers to one question disagree. Each stands as the other's source."""

from dataclasses import dataclass
from typing import Any, Literal

from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.checking.results import Claim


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

    def to_dict(self) -> dict[str, Any]:
        differences = [
            {
                "answer": side,
                "text": claim.text,
                "verdict": claim.verdict,
                "instead": instead(claim),
            }
            for side, claims in (("this", self.in_this), ("other", self.in_other))
            for claim in claims
        ]
        return {"outcome": self.outcome, "other": self.other, "differences": differences}


def instead(claim: Claim) -> str:
    """What the other answer says in its place."""
    return " ".join(span.text for span in claim.evidence if claim.verdict == "contradicted")


def compare(checker: Checker, this: str, other: str, other_as_shown: str) -> Comparison:
    if this == other:
        return Comparison(other_as_shown, (), ())
    in_this, in_other = (
        tuple(claim for claim in check.claims if claim.verdict != "supported")
        for check in checker.check_all([(other, this), (this, other)])
    )
    return Comparison(other_as_shown, in_this, in_other)
