"""What `ehr ask` returns for one question."""

from dataclasses import dataclass

from medschool.clinic.ehr.answers import Answer


@dataclass(frozen=True)
class AskResult(Answer):
    confirmed: int | None = None
    """Its number among the confirmed questions, if it was confirmed just now."""
    csv: str | None = None
    """The file that its rows were written to."""
