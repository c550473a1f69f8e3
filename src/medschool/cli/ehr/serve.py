"""`medschool ehr serve`."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from medschool.cli.ehr.options import (
    Candidates,
    Confidence,
    Db,
    Home,
    Knowledge,
    MaxRows,
    MaxSeconds,
    MemoryFolder,
    Model,
    ModelMemory,
    Now,
    Retries,
    ShowRows,
    Trials,
    Wording,
)
from medschool.cli.options import Device, Dtype, Json, MaxTokens, Seed, Thinking, Timeout
from medschool.cli.serving import Host, Port, Url, serve_until_stopped
from medschool.report.text import printable

if TYPE_CHECKING:
    from medschool.clinic.ehr.serving.job import Serving


def serve(
    context: Context,
    database: Db,
    memory: MemoryFolder = None,
    model: Model = None,
    now: Now = None,
    user: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Give a person a link, and a name in the log. Repeatable."),
    ] = None,
    new_link: Annotated[
        list[str] | None, Option(metavar="NAME", help="Replace a person's link. Repeatable.")
    ] = None,
    port: Port = 8400,
    host: Host = "127.0.0.1",
    url: Url = None,
    home: Home = None,
    confidence: Confidence = None,
    max_rows: MaxRows = 10_000,
    max_seconds: MaxSeconds = 30,
    knowledge: Knowledge = None,
    show_rows: ShowRows = False,
    candidates: Candidates = 5,
    retries: Retries = 10,
    trials: Trials = 120,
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
    """Ask the record in the browser: read the steps, correct one, confirm and export.

    \b
    Examples:
      medschool ehr serve ward.duckdb
      medschool ehr serve ward.sqlite --memory solved/ --user "Ward 4" --user Pharmacy
    """
    from medschool.clinic.ehr.serving import job

    options = {name: value for name, value in context.params.items() if name != "as_json"}
    options |= {"user": user or (), "new_link": new_link or ()}
    serve_until_stopped(partial(job.serve, **options), _print_links, as_json)
    print("Stopped. The confirmed questions and the log are saved.", file=sys.stderr)


def _print_links(serving: "Serving") -> None:
    print(f"Serving on port {serving.port}. Ctrl-C stops it.")
    print(f"Confirmed questions and the audit log are in {printable(str(serving.home))}.\n")
    for name, link in serving.links.items():
        print(f"{printable(name)}: {link}")
    print("\nWhoever has a link can read the whole database, in its owner's name.")
