"""The command line: parse, call a job, print."""

import io
import os
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from medschool.cli import (
    ask,
    audit,
    check,
    compare,
    ehr,
    exam,
    inspect,
    search,
    serve,
    study,
    tune,
    write,
)
from medschool.cli.output import STOPPED, fail, leave_at_once
from medschool.errors import InputError, MedschoolError, OutOfMemoryError

_CTRL_C = 130  # what typer returns for a KeyboardInterrupt

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(exam.exam)
app.command()(compare.compare)
app.command()(tune.tune)
app.add_typer(study.app, name="study")
app.add_typer(audit.app, name="audit")
app.command()(inspect.inspect)
app.command()(check.check)
app.command()(search.search)
app.command()(ask.ask)
app.command()(serve.serve)
app.add_typer(write.app, name="write")
app.add_typer(ehr.app, name="ehr")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Send a language model to medical school, on your own hardware."""
    if context.invoked_subcommand is None:
        typer.echo(version("medschool") if show_version else context.get_help())


def main() -> NoReturn:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrow locale must not cost the result
        sys.stdout.reconfigure(errors="replace")
    # A usage error comes before the command has parsed --json.
    as_json = "--json" in sys.argv[1:]
    try:
        status = app(standalone_mode=False, prog_name="medschool")
    except MedschoolError as error:
        status = fail(error, as_json)
    except typer.TyperException as error:
        status = fail(InputError(f"{error.format_message().rstrip('.')}. See --help."), as_json)
    except MemoryError:
        status = fail(
            OutOfMemoryError("Memory ran out. Close other programs and try again."), as_json
        )
    except Exception as error:
        fail(MedschoolError(f"Unexpected {type(error).__name__}: {error}"), as_json)
        raise
    if status == _CTRL_C:
        leave_at_once(fail(MedschoolError(STOPPED), as_json))
    sys.exit(status)
