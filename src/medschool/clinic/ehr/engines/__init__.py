"""SQLite, DuckDB and PostgreSQL databases, read in place and never written."""

from typing import TYPE_CHECKING

from medschool.runs.lazy import lazily

if TYPE_CHECKING:
    from medschool.clinic.ehr.engines.database import QueryRecord, open_database
    from medschool.clinic.ehr.engines.places import identity_of
    from medschool.clinic.ehr.engines.present import read_time

__all__ = ["QueryRecord", "identity_of", "open_database", "read_time"]

# A worker imports this package too, and has no use for the parser.
_HOMES = {
    "QueryRecord": "database",
    "open_database": "database",
    "identity_of": "places",
    "read_time": "present",
}
__getattr__, __dir__ = lazily(
    __name__, {name: f"{__name__}.{home}" for name, home in _HOMES.items()}
)
