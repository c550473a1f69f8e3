"""The health record: `medschool.ehr.ask(...)` is `medschool ehr ask`, and so on."""

from typing import TYPE_CHECKING

from medschool.runs.lazy import lazily

if TYPE_CHECKING:
    from medschool.clinic.ehr.asking.job import ask
    from medschool.clinic.ehr.home.job import log, memory
    from medschool.clinic.ehr.knowledge.job import describe
    from medschool.clinic.ehr.learning.job import learn
    from medschool.clinic.ehr.loading.job import load
    from medschool.clinic.ehr.querying import sql
    from medschool.clinic.ehr.scoring.job import evaluate
    from medschool.clinic.ehr.serving.job import serve

__all__ = ["ask", "describe", "evaluate", "learn", "load", "log", "memory", "serve", "sql"]

_HOMES: dict[str, str] = {
    "load": "loading.job",
    "sql": "querying",
    "describe": "knowledge.job",
    "ask": "asking.job",
    "serve": "serving.job",
    "memory": "home.job",
    "log": "home.job",
    "learn": "learning.job",
    "evaluate": "scoring.job",
}
__getattr__, __dir__ = lazily(
    __name__, {name: f"medschool.clinic.ehr.{home}" for name, home in _HOMES.items()}
)
