"""`medschool search`."""

import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from medschool.cli.options import Device, Json
from medschool.cli.output import fail, plain_console, print_json
from medschool.errors import InputError

if TYPE_CHECKING:
    from medschool.clinic.search.results import SearchResult

_WIDEST = 100


def search(
    context: Context,
    path: Annotated[str, Argument(help="A folder of documents, or one file.")],
    query: Annotated[str | None, Argument(help="Without it, a query a line on stdin.")] = None,
    top: Annotated[int, Option(metavar="N", help="The most hits for a query.")] = 5,
    passages: Annotated[
        bool, Option("--passages", help="The best passages, even if several are from one file.")
    ] = False,
    multilingual: Annotated[
        bool, Option("--multilingual", help="Slower helper models that match across languages.")
    ] = False,
    embedder: Annotated[
        str | None, Option(metavar="MODEL", help="A sentence-transformers Hub id or folder.")
    ] = None,
    reranker: Annotated[
        str | None, Option(metavar="MODEL", help="A cross-encoder's Hub id or folder.")
    ] = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Find the files that answer a question, with the best passage of each.

    The first search indexes the library, and later ones only what has changed.

    \b
    Examples:
      medschool search guidelines "How long after a stroke can alteplase be given?"
      medschool search chart.json --passages "blood pressure"
      medschool search guidelines --json < queries.txt
    """
    from medschool.clinic.search.job import Options, query_lines, search_each
    from medschool.runs.options import validated
    from medschool.runs.progress import Reporter

    options, reporter = validated(Options, context.params), Reporter(True)

    def queries() -> Iterator[str | InputError]:
        if sys.stdin.isatty():
            reporter.say("Type a query a line. Ctrl-D ends.")
        yield from query_lines(sys.stdin.buffer)

    bad = 0
    for result in search_each(path, queries() if query is None else [query], options, reporter):
        if as_json:
            print_json(result.to_dict())
        else:
            _show(result, numbered=query is None)
        sys.stdout.flush()
        bad += result.error is not None
    if bad:
        # Not as JSON, which would be one line more than there are queries.
        raise Exit(fail(InputError(f"Queries not searched: {bad:,}. Each says why."), False))


def _show(result: "SearchResult", *, numbered: bool) -> None:
    from medschool.report.text import printable

    console = plain_console()

    def say(lines: Iterable[str], style: str | None = None, indent: str = "") -> None:
        for line in lines:
            text = printable(" ".join(line.split()))
            wrapped = textwrap.fill(text, min(console.width, _WIDEST) - len(indent))
            console.print(textwrap.indent(wrapped, indent), style=style, soft_wrap=True)

    if numbered:
        say([f"Line {result.index + 1}"], "bold underline")
    if result.error or result.note:
        say([str(result.error or result.note), ""])
    elif not any(hit.relevant for hit in result.hits):
        say(["Nothing seems relevant." + " The nearest:" * bool(result.hits), ""])
    for rank, hit in enumerate(result.hits, 1):
        where = ", ".join(filter(None, (hit.file, hit.place)))
        weak = "" if hit.relevant else ", weak"
        say([f"{rank}. {where} ({hit.score:.2f}{weak})"], "bold")
        say([" > ".join(filter(None, (hit.title, hit.heading)))], "italic", "   ")
        say([*hit.text.splitlines(), ""], indent="   ")
