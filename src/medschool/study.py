"""Rating studies: `medschool.study.create(...)` is `medschool study create`, and so on."""

from importlib import import_module
from typing import TYPE_CHECKING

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


def __getattr__(name: str) -> object:
    if name not in _PACKAGES:
        raise AttributeError(f"module 'medschool.study' has no attribute {name!r}")
    return getattr(import_module(f"medschool.school.study.{_PACKAGES[name]}.job"), name)


def __dir__() -> list[str]:
    return __all__
