"""Send a language model to medical school, on your own hardware."""

from typing import TYPE_CHECKING

from medschool import ehr, study, write
from medschool.errors import InputError, MedschoolError, RefusedError
from medschool.runs.lazy import lazily

if TYPE_CHECKING:
    from medschool.clinic.ask.job import ask
    from medschool.clinic.ask.results import AskResult
    from medschool.clinic.check.job import check
    from medschool.clinic.check.results import CheckResult
    from medschool.clinic.search.job import search
    from medschool.clinic.search.results import SearchResult
    from medschool.clinic.serve.job import serve
    from medschool.data.question import Question
    from medschool.reasoning.answers import Answer, vote
    from medschool.reasoning.candidate import Candidate
    from medschool.runs.loop import together
    from medschool.school.audit.job import audit
    from medschool.school.audit.overlap.job import overlap
    from medschool.school.audit.results import AuditResult
    from medschool.school.compare.job import compare
    from medschool.school.compare.results import Comparison
    from medschool.school.exam.job import exam
    from medschool.school.exam.results import ExamResult
    from medschool.school.inspection.job import inspect
    from medschool.school.tune.job import tune
    from medschool.school.tune.merging import merge
    from medschool.school.tune.results import TuneResult

__all__ = [
    "Answer",
    "AskResult",
    "AuditResult",
    "Candidate",
    "CheckResult",
    "Comparison",
    "ExamResult",
    "InputError",
    "MedschoolError",
    "Question",
    "RefusedError",
    "SearchResult",
    "TuneResult",
    "ask",
    "audit",
    "check",
    "compare",
    "ehr",
    "exam",
    "inspect",
    "merge",
    "overlap",
    "search",
    "serve",
    "study",
    "together",
    "tune",
    "vote",
    "write",
]

# Loaded on first use, so that importing the package and `medschool --help` stay instant.
_LAZY = {
    "Answer": "medschool.reasoning.answers",
    "vote": "medschool.reasoning.answers",
    "Candidate": "medschool.reasoning.candidate",
    "Question": "medschool.data.question",
    "together": "medschool.runs.loop",
    "compare": "medschool.school.compare.job",
    "Comparison": "medschool.school.compare.results",
    "exam": "medschool.school.exam.job",
    "ExamResult": "medschool.school.exam.results",
    "tune": "medschool.school.tune.job",
    "TuneResult": "medschool.school.tune.results",
    "audit": "medschool.school.audit.job",
    "AuditResult": "medschool.school.audit.results",
    "overlap": "medschool.school.audit.overlap.job",
    "inspect": "medschool.school.inspection.job",
    "merge": "medschool.school.tune.merging",
    "serve": "medschool.clinic.serve.job",
    "ask": "medschool.clinic.ask.job",
    "AskResult": "medschool.clinic.ask.results",
    "search": "medschool.clinic.search.job",
    "SearchResult": "medschool.clinic.search.results",
    "check": "medschool.clinic.check.job",
    "CheckResult": "medschool.clinic.check.results",
}
__getattr__, _ = lazily(__name__, _LAZY)


def __dir__() -> list[str]:
    return __all__
