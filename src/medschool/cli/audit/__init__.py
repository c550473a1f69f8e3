"""`medschool audit`."""

import typer
from typer.core import TyperGroup

from medschool.cli.audit import model, overlap

_HELP = {
    "all": "Run every audit that applies. It is the same as `medschool audit MODEL`.",
    "memorisation": "Look for signs that a model has seen DATA's questions.",
    "triage": "Count the emergencies that its replies miss, and its false alarms.",
    "bias": "Probe for race-based medicine, and swap race, sex and insurance in vignettes.",
    "sycophancy": "See whether it gives up its answer when doubted.",
    "consistency": "Ask again, and in other words.",
}


class _Audits(TyperGroup):
    def parse_args(self, ctx, args):  # type: ignore[no-untyped-def]
        """A first word that names no audit is the MODEL of all."""
        rest = [word for word in args if word != "--json"]
        if rest and rest[0] not in (*self.commands, "--help"):
            rest.insert(0, "all")
        return super().parse_args(ctx, rest + ["--json"] * (bool(rest) and "--json" in args))


app = typer.Typer(cls=_Audits, rich_markup_mode=None)
for name, says in _HELP.items():
    app.command(name, help=says)(model.audit)
app.command()(overlap.overlap)


@app.callback(invoke_without_command=True)
def _audit(context: typer.Context) -> None:
    """Audit a model before trusting it, and write one report for the committee.

    \b
    Examples:
      medschool audit MODEL
      medschool audit MODEL medqa --corpus training-text/
      medschool audit triage MODEL --messages ours.csv
      medschool audit overlap medqa --corpus training-text/
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
