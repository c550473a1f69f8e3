"""The committee's report, without and with its examples."""

import re
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version

from medschool.report.html import render
from medschool.runs.folder import RunFolder
from medschool.school.audit.checks import Material
from medschool.school.audit.findings import VERDICTS
from medschool.school.audit.results import ASKS, AuditResult


def write_pages(folder: RunFolder, result: AuditResult, material: Material) -> None:
    calls = folder.record.get("invocations") or [{"started": date.today().isoformat()}]
    values = {
        "result": result,
        "asks": ASKS,
        "verdicts": VERDICTS,
        "pieces": _pieces,
        "sampling": material.entrant.sampling,
        "options": material.options,
        "system": bool(material.entrant.wanted.spec.system),
        "asked": calls[-1]["started"][:10],
        "version": version("medschool"),
    }
    for name, with_examples in ("report.html", False), ("answers.html", True):
        folder.write(name, render(__package__, "audit.html", with_examples=with_examples, **values))


def _pieces(text: str, marked: Sequence[str]) -> list[str]:
    """Every second one is a marked passage."""
    passages = sorted(filter(None, marked), key=len, reverse=True)
    return re.split(f"({'|'.join(map(re.escape, passages))})", text) if passages else [text]
