"""`medschool ehr learn`."""

import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from medschool.cli.ehr.options import Db, Home, MemoryFolder
from medschool.cli.options import Device, Dtype, Json, Seed
from medschool.cli.output import plain_console, print_json
from medschool.report.text import printable

if TYPE_CHECKING:
    from medschool.clinic.ehr.learning.results import Learned


def learn(
    context: Context,
    database: Db,
    model: Annotated[
        str, Argument(metavar="MODEL", help="The small model to start from: a Hub id or a folder.")
    ],
    *,
    out: Annotated[str, Option(metavar="DIR", help="The folder for the tuned model.")],
    memory: MemoryFolder = None,
    home: Home = None,
    layers: Annotated[int, Option(metavar="N", help="Keep MODEL's first N layers.")] = 4,
    epochs: Annotated[float, Option(metavar="N", help="Passes over the questions.")] = 8,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="By default, one that suits MODEL's weights.")
    ] = None,
    dtype: Dtype = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Tune a small model on the confirmed questions, to answer those that memory is unsure of.

    It learns from --memory and from the questions confirmed for DB. The same command resumes a run
    that stopped.

    \b
    Example:
      medschool ehr learn ward.sqlite ./my-model --memory solved/ --out tuned
      medschool ehr ask ward.sqlite --memory solved/ --model tuned
    """
    from medschool.clinic.ehr.learning.job import learn as job

    learned = job(**{name: value for name, value in context.params.items() if name != "as_json"})
    if as_json:
        return print_json(learned.to_dict())
    for line in _lines(learned):
        plain_console().print(printable(line), soft_wrap=True)
    return None


def _lines(learned: "Learned") -> list[str]:
    lines = [
        f"Tuned on {learned.cases - learned.unfit:,} of {learned.cases:,} confirmed questions."
    ]
    if learned.calibrated:
        for kind, tally in (("known", learned.known_kinds), ("new", learned.new_kinds)):
            lines.append(
                f"Of {tally.questions:,} held-out questions of {kind} kinds that memory left, it "
                f"answered {tally.answered:,}, {tally.wrong:,} of them wrongly."
            )
    else:
        lines.append(
            f"The {learned.held_out:,} held-out questions were too few to tell when it is right, "
            "so it will abstain. Confirm more questions, and learn again."
        )
    folder = shlex.quote(str(learned.folder))
    return [*lines, f"To use it, add --model {folder} to `medschool ehr ask`."]
