"""The health record: `medschool.ehr.ask(...)` is `medschool ehr ask`, and so on."""

from medschool.runs.lazy import lazily

_HOMES: dict[str, str] = {}
__getattr__, __dir__ = lazily(
    __name__, {name: f"medschool.clinic.ehr.{home}" for name, home in _HOMES.items()}
)
