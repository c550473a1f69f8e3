"""`medschool ehr`."""

import typer

from medschool.cli.ehr import ask, describe, evaluate, home, learn, load, serve, sql

app = typer.Typer(
    help="Ask a health record, and read and correct the steps of each answer.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.command()(load.load)
app.command(context_settings=sql.SETTINGS)(sql.sql)
app.command()(describe.describe)
app.command()(ask.ask)
app.command()(serve.serve)
app.command()(home.memory)
app.command()(home.log)
app.command()(learn.learn)
app.command("eval")(evaluate.evaluate)
