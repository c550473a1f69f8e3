"""The health record: `medschool.ehr.ask(...)` is `medschool ehr ask`, and so on."""

from typing import TYPE_CHECKING

from medschool.runs.lazy import lazily

if TYPE_CHECKING:
    from medschool.clinic.ehr.asking.job import ask
    from medschool.clinic.ehr.home.job import log, memory

__all__ = ["ask", "log", "memory"]

_HOMES: dict[str, str] = {
    "log": "home.job",
    "memory": "home.job",
    "ask": "asking.job",
}
__getattr__, __dir__ = lazily(
    __name__, {name: f"medschool.clinic.ehr.{home}" for name, home in _HOMES.items()}
)
