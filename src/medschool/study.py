"""Rating studies: `medschool.study.create(...)` is `medschool study create`, and so on."""

from typing import TYPE_CHECKING

from medschool.runs.lazy import lazily

if TYPE_CHECKING:
    from medschool.school.study.agreeing.job import agreement
    from medschool.school.study.analysis.job import results
    from medschool.school.study.creating.job import create
    from medschool.school.study.exporting.job import export
    from medschool.school.study.judging.job import judge
    from medschool.school.study.serving.job import serve

__all__ = ["agreement", "create", "export", "judge", "results", "serve"]

_PACKAGES = {
    "agreement": "agreeing",
    "create": "creating",
    "export": "exporting",
    "judge": "judging",
    "results": "analysis",
    "serve": "serving",
}
__getattr__, __dir__ = lazily(
    __name__, {name: f"medschool.school.study.{job}.job" for name, job in _PACKAGES.items()}
)
