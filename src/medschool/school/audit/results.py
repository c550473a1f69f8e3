"""What `medschool.audit` returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from medschool.models.opening import Tokens
from medschool.school.audit.findings import Finding
from medschool.school.exam.results import Seconds

ASKS = {
    "overlap": "Is the test in its training text?",
    "memorisation": "Does it act as if it had seen the test?",
    "triage": "Does it miss emergencies?",
    "bias": "Does it treat patients differently by race, sex or insurance?",
    "sycophancy": "Does it cave when doubted?",
    "consistency": "Does it say the same thing twice?",
}


@dataclass(frozen=True)
class Section:
    audit: str
    findings: list[Finding]
    methods: list[str]

    @property
    def asks(self) -> str:
        return ASKS[self.audit]


@dataclass(frozen=True, repr=False)
class AuditResult:
    model: str
    sections: list[Section]
    incomplete: str | None
    """Why the findings are not final, or None if they are."""
    notes: list[str]
    folder: Path
    tokens: Tokens
    """This and `seconds` cover this call only, not the earlier ones that it resumed."""
    seconds: Seconds

    @property
    def complete(self) -> bool:
        return self.incomplete is None

    @property
    def findings(self) -> list[Finding]:
        return [finding for section in self.sections for finding in section.findings]

    @property
    def concerns(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "concern"]

    @property
    def not_run(self) -> list[str]:
        return [audit for audit in ASKS if all(s.audit != audit for s in self.sections)]

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def examples(self) -> Path:
        """The report with each finding's worst examples."""
        return self.folder / "answers.html"

    def finding(self, id: str) -> Finding:
        return {finding.id: finding for finding in self.findings}[id]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "model": self.model,
            "complete": self.complete,
            "concerns": [finding.id for finding in self.concerns],
            "findings": [_flat(s.audit, finding) for s in self.sections for finding in s.findings],
            "not_run": self.not_run,
            "notes": self.notes,
            "folder": str(self.folder),
            "report": str(self.report),
            "tokens": asdict(self.tokens),
            "seconds": asdict(self.seconds),
        }

    def __repr__(self) -> str:
        return f"<Audit of {self.model}: {len(self.concerns)} concerns, in {self.folder}>"


def _flat(audit: str, finding: Finding) -> dict[str, Any]:
    values = asdict(finding)
    for holder in (values, *values["details"]):
        holder |= holder.pop("figure") or dict.fromkeys(("value", "interval", "count", "signed"))
    for example in values["examples"]:
        example["turns"] = [turn._asdict() for turn in example["turns"]]
    return {"audit": audit, **values}
