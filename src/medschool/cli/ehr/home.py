"""`medschool ehr memory` and `medschool ehr log`."""

from datetime import datetime
from typing import Annotated

from typer import Option

from medschool.cli.ehr.options import Db, Home
from medschool.cli.options import Json
from medschool.cli.output import print_json
from medschool.report.numbers import counted
from medschool.report.text import printable


def memory(
    database: Db,
    forget: Annotated[
        list[str] | None, Option(metavar="N", help="Forget question N, or N-M. Repeatable.")
    ] = None,
    import_: Annotated[
        str | None,
        Option("--import", metavar="FOLDER", help="Add a folder's questions, in EHRSQL's layout."),
    ] = None,
    export: Annotated[
        str | None, Option(metavar="FOLDER", help="Write them all there, in EHRSQL's layout.")
    ] = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """List the questions that were confirmed for a database, or forget, import or export.

    \b
    Examples:
      medschool ehr memory ward.duckdb --forget 3
      medschool ehr memory ward.duckdb --export solved/
    """
    from medschool.clinic.ehr.home import job

    result = job.memory(database, forget=forget, import_=import_, export=export, home=home)
    if as_json:
        return print_json(result.to_dict())
    for case in result.forgotten:
        print(f"Forgot {case.id}: {_line(case.question)}")
    for case in [] if forget or import_ or export else result.cases:
        print(f"{case.id}. {_line(case.question)}")
        print(f"   {_line(case.sql or 'The record has no answer to it.')}")
        print(f"   Confirmed by {_line(case.who)}, {_local(case.at)}\n")
    if added := result.imported:
        print(f"Imported {len(added):,}. --forget {added[0].id}-{added[-1].id} undoes it.")
    print(_line(f"{counted(len(result.cases), 'confirmed question')} in {result.home}"))
    if result.exported:
        print(_line(f"Exported to {result.exported}"))
    return None


def log(
    database: Db,
    last: Annotated[int | None, Option(metavar="N", help="Only the last N entries.")] = None,
    queries: Annotated[
        bool, Option("--queries/--no-queries", help="Also each query, such as the steps' counts.")
    ] = True,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Print a database's audit log: who asked what and when, and every query that ran.

    \b
    Example:
      medschool ehr log ward.duckdb --no-queries --last 20
    """
    from medschool.clinic.ehr.home import job

    result = job.log(database, last=last, queries=queries, home=home)
    if as_json:
        return print_json(result.to_dict())
    for entry in result.entries:
        rows = "" if entry.rows is None else f", {counted(entry.rows, 'row')}"
        print(f"{_local(entry.at)}  {_line(entry.who)}  {entry.action}: {entry.outcome}{rows}")
        for label, text in (("Question", entry.question), ("SQL", entry.sql)):
            if text:
                print(f"   {label}: {_line(text)}")
    print(_line(f"{counted(len(result.entries), 'entry', 'entries')} from {result.home}"))
    return None


def _line(text: str) -> str:
    """So that no question can pass for an entry of its own."""
    return printable(" ".join(text.split()))


def _local(at: str) -> str:
    return f"{datetime.fromisoformat(at).astimezone():%Y-%m-%d %H:%M:%S %Z}"
