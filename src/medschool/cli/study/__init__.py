"""`medschool study`."""

import typer

from medschool.cli.study import agreement, create, export, judge, results, serve

app = typer.Typer(rich_markup_mode=None)
app.command()(create.create)
app.command()(serve.serve)
app.command()(results.results)
app.command()(export.export)
app.command()(judge.judge)
app.command()(agreement.agreement)


@app.callback(invoke_without_command=True)
def _study(context: typer.Context) -> None:
    """Have clinicians rate answers, blinded, in the browser.

    \b
    Example:
      medschool study create runs/ours clinicians.csv --raters raters.txt --out study
      medschool study serve study
      medschool study results study
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
