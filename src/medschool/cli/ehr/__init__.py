"""`medschool ehr`."""

import typer

from medschool.cli.ehr import ask, home

app = typer.Typer(
    help="Ask a health record, and read and correct the steps of each answer.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.command()(ask.ask)
app.command()(home.memory)
app.command()(home.log)
