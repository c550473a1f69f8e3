"""`medschool ehr load`."""

import signal
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from medschool.cli.options import Json
from medschool.cli.output import plain_console, plain_table, run_job

if TYPE_CHECKING:
    from medschool.clinic.ehr.loading.results import Loaded


def load(
    context: Context,
    source: Annotated[str, Argument(help="A folder or file: CSV, TSV, Parquet or FHIR R4.")],
    out: Annotated[
        str, Option(metavar="DB", help="The database to make: DuckDB, or SQLite if named .sqlite.")
    ],
    schema: Annotated[
        str | None, Option(metavar="FILE", help="SQL that creates the tables, with their types.")
    ] = None,
    dates: Annotated[
        str | None, Option(metavar="ORDER", help="day-first or month-first, for 01/02/2024.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="point or comma, for 1.234 and 1,234.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Convert times with a zone to this one, not UTC.")
    ] = None,
    last_year: Annotated[
        int | None, Option(metavar="YEAR", help="The latest year that 1/31/24 may stand for.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Replace DB if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Make a database from exported tables or FHIR resources.

    \b
    Example:
      medschool ehr load mimic-iv/ --out mimic.duckdb
    """
    from medschool.clinic.ehr.loading import job

    options = {name: value for name, value in context.params.items() if name != "as_json"}
    # A scheduler's stop, like Ctrl-C, must not leave half a copy of the record on the disk.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run_job(lambda: job.load(**options), _show, as_json)
    finally:
        signal.signal(signal.SIGTERM, before)


def _show(loaded: "Loaded", _: bool) -> None:
    console = plain_console()
    rows = ([table.name, f"{table.rows:,}", str(len(table.columns))] for table in loaded.tables)
    console.print(plain_table(["Table", "Rows", "Columns"], rows))
    columns = defaultdict(list)
    for table in loaded.tables:
        for column, decision in table.decisions.items():
            columns[decision].append(f"{table.name}.{column}")
    console.print()
    for decision, names in columns.items():
        console.print(f"{decision[0].upper()}{decision[1:]} ({', '.join(names)}).", soft_wrap=True)
    engine = "SQLite" if loaded.engine == "sqlite" else "DuckDB"
    for line in [*loaded.notes, f"Made {loaded.path}, a {engine} database."]:
        console.print(line, soft_wrap=True)
