"""`medschool exam`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

import medschool
from medschool.cli.output import fail, leave_at_once, print_json
from medschool.errors import Interrupted, MedschoolError
from medschool.report.numbers import percent, span

if TYPE_CHECKING:
    from medschool.school.exam.results import ExamResult
    from medschool.school.exam.scores import Score


def exam(
    context: Context,
    model: Annotated[str, Argument(help="A Hub id, a model or adapter folder, or a profile.")],
    data: Annotated[
        list[str],
        Argument(
            help="Files, folders or names: medqa, medmcqa, pubmedqa, mmlu-medical, multimedqa, "
            "sample."
        ),
    ],
    strategy: Annotated[str, Option(metavar="direct", help="How the model answers.")] = "direct",
    shots: Annotated[int, Option(metavar="N", help="Show N solved questions first.")] = 0,
    exemplars: Annotated[
        str | None, Option(metavar="FILE", help="Take the shots from here, not the train split.")
    ] = None,
    prompt: Annotated[
        str, Option(metavar="default|lm-eval", help="Whose wording of the questions to use.")
    ] = "default",
    template: Annotated[
        str | None, Option(metavar="FILE", help="Your own wording, with {question} and {options}.")
    ] = None,
    system: Annotated[str | None, Option(metavar="TEXT", help="A system prompt.")] = None,
    chat: Annotated[
        bool | None,
        Option(
            "--chat/--no-chat",
            help="Use the model's chat template. On if it has one, except with --prompt lm-eval.",
        ),
    ] = None,
    shuffles: Annotated[
        int, Option(metavar="N", help="Ask again in N other option orders, to check position bias.")
    ] = 0,
    limit: Annotated[
        int | None, Option(metavar="N", help="The first N rows of each dataset.")
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", help="A random N of each dataset.")] = None,
    keys: Annotated[
        str | None,
        Option(
            metavar="from-0|from-1|letter|text", help="How to read answer keys that are ambiguous."
        ),
    ] = None,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="The run folder. By default, one in medschool-runs/."),
    ] = None,
    dtype: Annotated[
        str, Option(metavar="auto|float32|bfloat16|float16", help="The model's number format.")
    ] = "auto",
    device: Annotated[str, Option(metavar="auto|cpu|cuda[:N]|mps", help="Where to run.")] = "auto",
    seed: Annotated[int, Option(metavar="N", help="For --sample and --shuffles.")] = 0,
    memory: Annotated[
        float | None,
        Option(metavar="GB", help="Memory beyond the weights. By default, half of what is free."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Examine a model on multiple-choice questions, and write a report.

    The same command resumes a run that stopped.

    \b
    Examples:
      medschool exam HuggingFaceTB/SmolLM2-135M-Instruct sample
      medschool exam ./my-model medqa our-bank.xlsx --out runs/baseline
    """
    options = {k: v for k, v in context.params.items() if k not in ("model", "data", "as_json")}
    failure, stopped = None, False
    try:
        result = medschool.exam(model, *data, **options)
    except Interrupted as interrupted:
        result, stopped = interrupted.result, True
    except MedschoolError as error:
        if error.result is None:
            raise
        result, failure = error.result, error
    if not as_json:
        _print_result(result, has_report=failure is None)
    if failure is None and result.incomplete:
        cause = "Stopped by Ctrl-C." if stopped else "The run is incomplete."
        failure = MedschoolError(f"{cause} {result.incomplete}")
        failure.result = result
    if failure and stopped:
        leave_at_once(fail(failure, as_json))
    if failure:
        raise failure
    if as_json:
        print_json(result.to_dict())


def _print_result(result: "ExamResult", *, has_report: bool) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from medschool.school.exam.pages import verdict_sentence

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Dataset", overflow="fold")
    for name in ("Correct", "Accuracy", "95% interval", "Chance"):
        table.add_column(name, justify="right", no_wrap=True)
    scores: list[tuple[str, Score]] = [(score.dataset, score) for score in result.results]
    for name, score in [*scores, ("all", result.overall)] if len(scores) > 1 else scores:
        count = f"{score.correct:,}/{score.questions:,}"
        table.add_row(
            name, count, percent(score.accuracy), span(score.interval), percent(score.chance)
        )

    console = Console(markup=False, highlight=False, emoji=False)
    if scores:
        console.print(table)
    if result.complete:
        console.print(verdict_sentence(result.overall), soft_wrap=True)
    if has_report:
        console.print(f"Report: {result.report}", soft_wrap=True)
