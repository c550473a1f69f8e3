"""Options that mean the same in several commands."""

from typing import Annotated

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Keys = Annotated[
    str | None,
    Option(metavar="from-0|from-1|letter|text", help="How to read answer keys that are ambiguous."),
]
Dtype = Annotated[
    str, Option(metavar="auto|float32|bfloat16|float16", help="The model's number format.")
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda[:N]|mps", help="Where to run.")]
StudyFolder = Annotated[
    str, Argument(metavar="STUDY", help="The folder that `medschool study create` wrote.")
]
Seed = Annotated[int, Option(metavar="N", help="Decides everything that is drawn at random.")]
