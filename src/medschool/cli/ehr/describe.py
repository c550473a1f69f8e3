"""`medschool ehr describe`."""

from typing import Annotated

from typer import Option

from medschool.cli.ehr.options import Db, Home, ModelMemory, Wording
from medschool.cli.options import Device, Dtype, Json, MaxTokens, Seed, Thinking, Timeout
from medschool.cli.output import print_json
from medschool.report.numbers import counted
from medschool.report.text import printable


def describe(
    database: Db,
    model: Annotated[
        str | None,
        Option("--model", metavar="MODEL", help="It fills in the descriptions that are empty."),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="A TOML file. By default, the one in the home.")
    ] = None,
    home: Home = None,
    wording: Wording = None,
    max_tokens: MaxTokens = None,
    thinking: Thinking = None,
    dtype: Dtype = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    model_memory: ModelMemory = None,
    timeout: Timeout = 600,
    as_json: Json = False,
) -> None:
    """Draft what a model is told of a database, as a file to edit. Your edits are kept.

    \b
    Examples:
      medschool ehr describe ward.duckdb
      medschool ehr describe ward.duckdb --model http://127.0.0.1:8000/v1 --out ward.toml
    """
    options = {name: value for name, value in locals().items() if name != "as_json"}
    options["memory"] = options.pop("model_memory")
    from medschool.clinic.ehr.knowledge import job

    result = job.describe(**options)
    if as_json:
        return print_json(result.to_dict())
    sizes = (result.tables, "table"), (result.columns, "column"), (result.joins, "join")
    lines = [f"{result.path} describes {', '.join(counted(*size) for size in sizes)}."]
    if not (result.added or result.described):
        lines.append("Nothing was added.")
    if result.described:
        lines.append(f"The model wrote {counted(result.described, 'description')}. Check them.")
    if result.vocabularies:
        lines.append(f"A model may be shown common values of {', '.join(result.vocabularies)}.")
    print("\n".join(map(printable, lines)))
    return None
