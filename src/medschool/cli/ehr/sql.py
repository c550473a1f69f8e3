"""`medschool ehr sql`."""

import sys
from typing import Annotated

from typer import Argument

from medschool.cli.ehr.options import Db, Home, MaxRows, MaxSeconds, Now
from medschool.cli.options import Json
from medschool.cli.output import plain_console, print_json

# A query may begin with "-- a comment".
SETTINGS = {"ignore_unknown_options": True}


def sql(
    database: Db,
    query: Annotated[str, Argument(metavar="SQL", help="One read, in the database's dialect.")],
    now: Now = None,
    home: Home = None,
    max_rows: MaxRows = 10_000,
    max_seconds: MaxSeconds = 30,
    as_json: Json = False,
) -> None:
    """Run your own query. Anything but one read of the database's own tables is refused.

    \b
    Examples:
      medschool ehr sql ward.duckdb "SELECT gender, count(*) FROM patients GROUP BY 1"
      medschool ehr sql postgresql://reader@localhost/ward "$(cat query.sql)" --json
    """
    from medschool.clinic.ehr import querying

    result = querying.sql(
        database, query, now=now, home=home, max_rows=max_rows, max_seconds=max_seconds
    )
    if as_json:
        if result.cut:
            print(f"Note: the result is cut at {len(result.rows):,} rows.", file=sys.stderr)
        return print_json(result.to_dict())

    from medschool.clinic.ehr.answers import Answer
    from medschool.clinic.ehr.asking.terminal import Display

    return Display(plain_console()).rows(Answer("", **vars(result)), "--json > FILE")
