"""`medschool ehr`."""

import typer

app = typer.Typer(
    help="Ask a health record, and read and correct the steps of each answer.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
