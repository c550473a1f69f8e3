"""`medschool ehr eval`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from medschool.cli.ehr.options import (
    Candidates,
    Confidence,
    Db,
    Home,
    Knowledge,
    MaxRows,
    MaxSeconds,
    MemoryFolder,
    Model,
    ModelMemory,
    Now,
    Retries,
    ShowRows,
    Trials,
    Wording,
)
from medschool.cli.options import Device, Dtype, Json, MaxTokens, RunOut, Seed, Thinking, Timeout
from medschool.cli.output import plain_console, plain_table, run_job

if TYPE_CHECKING:
    from medschool.clinic.ehr.scoring.results import EvalResult


def evaluate(
    context: Context,
    database: Db,
    folder: Annotated[
        str, Argument(metavar="FOLDER", help="Questions and gold queries, in EHRSQL's layout.")
    ],
    predictions: Annotated[
        str | None, Option(metavar="FILE", help="Score these queries, shaped like label.json.")
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help="The first N questions.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="A seeded random N questions.")] = None,
    without: Annotated[
        list[str] | None,
        Option(
            metavar="PART",
            help="Switch off memory, values, abstention, examples, knowledge, debugging, retries "
            "or python. It may be repeated.",
        ),
    ] = None,
    out: RunOut = None,
    memory: MemoryFolder = None,
    model: Model = None,
    now: Now = None,
    home: Home = None,
    confidence: Confidence = None,
    max_rows: MaxRows = 1_000_000,
    max_seconds: MaxSeconds = 30,
    knowledge: Knowledge = None,
    show_rows: ShowRows = False,
    candidates: Candidates = 5,
    retries: Retries = 10,
    trials: Trials = 120,
    wording: Wording = None,
    max_tokens: MaxTokens = None,
    thinking: Thinking = None,
    dtype: Dtype = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    model_memory: ModelMemory = None,
    timeout: Timeout = 600,
    as_json: Json = False,
) -> None:
    """Score answers against gold queries, as the EHRSQL task does. The memory stays frozen.

    \b
    Examples:
      medschool ehr eval mimic.sqlite ehrsql/valid --memory ehrsql/train
      medschool ehr eval mimic.sqlite ehrsql/valid --predictions mine.json
    """
    from medschool.clinic.ehr.scoring import job

    options = {name: value for name, value in context.params.items() if name != "as_json"}
    run_job(lambda: job.evaluate(**options), _show, as_json)


def _show(result: "EvalResult", has_report: bool) -> None:
    from medschool.clinic.ehr.scoring.results import score

    console = plain_console()
    tallies = {"Answerable": result.answerable, "Unanswerable": result.unanswerable}
    if len(result.sources) > 1:
        tallies |= {f"Answered by the {name}": tally for name, tally in result.sources.items()}
    rows = (
        [name, *(f"{n:,}" for n in (tally.total, tally.right, tally.wrong, tally.abstained))]
        for name, tally in tallies.items()
    )
    console.print(plain_table(["Questions", "All", "Right", "Wrong", "Abstained"], rows))
    if result.interval and result.always_abstaining is not None:
        low, high = map(score, result.interval)
        console.print(
            f"\nRS(10) is {score(result.rs['10'])} (95% interval {low} to {high}), and RS(0) "
            f"{score(result.rs['0'])}. Always abstaining scores {score(result.always_abstaining)}."
        )
    for note in result.notes:
        console.print(f"Note: {note}")
    if has_report:
        console.print(f"Report: {result.folder / 'report.html'}", soft_wrap=True)
