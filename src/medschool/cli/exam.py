"""`medschool exam`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

import medschool
from medschool.cli.options import (
    Abbreviations,
    Concurrency,
    Device,
    Dtype,
    EntailmentModel,
    Json,
    Keys,
    Limit,
    Memory,
    Model,
    RunOut,
    Seed,
    System,
    Thinking,
    Timeout,
)
from medschool.cli.output import plain_console, plain_table, run_job
from medschool.report.numbers import percent, span
from medschool.report.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

    from medschool.school.exam.measures import Figure
    from medschool.school.exam.results import ExamResult
    from medschool.school.exam.scores import Score


def exam(
    context: Context,
    model: Model,
    data: Annotated[
        list[str],
        Argument(
            help="Files, folders or names: medqa, medmcqa, pubmedqa, mmlu-medical, multimedqa, "
            "sample, adversarial."
        ),
    ],
    strategy: Annotated[
        str,
        Option(
            metavar="NAME",
            help="How the model answers: direct, cot, self-consistency, ensemble-refinement, "
            "medprompt, experts, team, retrieval, or your own as file.py:function.",
        ),
    ] = "direct",
    shots: Annotated[
        int | None,
        Option(metavar="N", help="Show N solved questions first. 0, or 5 for medprompt."),
    ] = None,
    exemplars: Annotated[
        str | None, Option(metavar="FILE", help="Take the shots from here.")
    ] = None,
    prompt: Annotated[
        str, Option(metavar="default|lm-eval", help="Whose wording of the questions to use.")
    ] = "default",
    template: Annotated[
        str | None, Option(metavar="FILE", help="Your own wording, with {question} and {options}.")
    ] = None,
    wording: Annotated[
        str | None, Option(metavar="FILE", help="Your own prompts for the strategies, in TOML.")
    ] = None,
    system: System = None,
    chat: Annotated[
        bool | None,
        Option(
            "--chat/--no-chat",
            help="Use the model's chat template. On if it has one, except with --prompt lm-eval.",
        ),
    ] = None,
    library: Annotated[
        str | None,
        Option(
            metavar="PATH", help="Show each question passages from here. By default the profile's."
        ),
    ] = None,
    pictures: Annotated[
        bool,
        Option("--pictures/--no-pictures", help="Show questions' pictures, if the model sees."),
    ] = True,
    samples: Annotated[
        int | None,
        Option(metavar="N", help="Replies to vote on or refine. 11, or 5 for medprompt and team."),
    ] = None,
    refinements: Annotated[
        int | None, Option(metavar="N", help="Refined replies to vote on. Three times --samples.")
    ] = None,
    early_stop: Annotated[
        bool, Option("--early-stop", help="End a vote once its winner can't change.")
    ] = False,
    members: Annotated[
        list[str] | None,
        Option("--member", metavar="MODEL", help="Another member of the team. Repeat it for more."),
    ] = None,
    select: Annotated[
        str | None,
        Option(metavar="confidence|topic", help="How a team picks the member to follow."),
    ] = None,
    routing: Annotated[
        str | None,
        Option(metavar="FILE", help="Solved questions to learn topics on, not the train split."),
    ] = None,
    embedder: Annotated[
        str | None,
        Option(metavar="MODEL", help="What finds similar questions for medprompt and topics."),
    ] = None,
    entailment: EntailmentModel = None,
    abbreviations: Abbreviations = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="By default the profile's, or the strategy's.")
    ] = None,
    top_p: Annotated[
        float | None, Option(metavar="P", help="Sample among the likeliest tokens that sum to P.")
    ] = None,
    top_k: Annotated[
        int | None, Option(metavar="K", help="Sample among the K likeliest tokens.")
    ] = None,
    min_tokens: Annotated[
        int | None, Option(metavar="N", help="A reply can't end before N tokens.")
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option(metavar="N", help="2,048 by default, and 16,384 more for a model that thinks."),
    ] = None,
    thinking: Thinking = None,
    shuffles: Annotated[
        int, Option(metavar="N", help="Ask again in N other option orders, to check position bias.")
    ] = 0,
    limit: Limit = None,
    sample: Annotated[int | None, Option(metavar="N", help="A random N of each dataset.")] = None,
    include_seen: Annotated[
        bool, Option("--include-seen", help="Also score questions that the model was tuned on.")
    ] = False,
    keys: Keys = None,
    out: RunOut = None,
    dtype: Dtype = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    memory: Memory = None,
    concurrency: Concurrency = 16,
    timeout: Timeout = 600,
    as_json: Json = False,
) -> None:
    """Examine a model on multiple-choice or open questions, or at finding errors.

    The same command resumes a run that stopped.

    \b
    Examples:
      medschool exam HuggingFaceTB/SmolLM2-135M-Instruct sample
      medschool exam ./my-model medqa our-bank.xlsx --out runs/baseline
      medschool exam http://127.0.0.1:8000/v1 medqa --strategy self-consistency --shots 5
    """
    options = {k: v for k, v in context.params.items() if k not in ("model", "data", "as_json")}
    options |= {"members": members or [], "abbreviations": abbreviations or []}
    run_job(lambda: medschool.exam(model, *data, **options), _print_result, as_json)


def _unanswered(statuses: dict[str, int]) -> str:
    kinds = {"unparsed": "unclear", "cut_off": "cut off", "refused": "refused"}
    return ", ".join(f"{statuses[kind]:,} {word}" for kind, word in kinds.items() if statuses[kind])


def _print_result(result: "ExamResult", has_report: bool) -> None:
    from rich import box
    from rich.table import Table

    from medschool.school.exam.pages import verdict_sentence

    console = plain_console()

    def print_scores(heading: str, scores: list[tuple[str, "Score"]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        table.add_column(heading, overflow="fold")
        for name in ("Correct", "Accuracy", "95% interval", "Chance"):
            table.add_column(name, justify="right", no_wrap=True)
        for name, score in scores:
            count = f"{score.correct:,}/{score.questions:,}"
            figures = percent(score.accuracy), span(score.interval), percent(score.chance)
            table.add_row(name, count, *figures)
        console.print(table)

    overall = result.overall
    if team := overall.team:
        members = [(n + " (best)" * (n == team.best_member), s) for n, s in team.members.items()]
        ways = [("vote", team.vote), ("selector", team.selector), ("any member", team.ceiling)]
        print_scores("Team", members + ways)
    if scores := [(score.dataset, score) for score in result.results]:
        print_scores("Dataset", [*scores, ("all", overall)] if len(scores) > 1 else [*scores])
        if result.complete:
            console.print(verdict_sentence(overall), soft_wrap=True)
        if unanswered := _unanswered(overall.statuses):
            console.print(f"Unanswered, and counted as wrong: {unanswered}.", soft_wrap=True)
    _print_error_detection(result, console)
    _print_short_answers(result, console)
    _print_long_answers(result, console)
    groups = [(name, *group) for name, found in result.pictures.items() for group in found.scored]
    if groups:
        print_scores("Pictures", [(f"{name}: {group}", score) for name, group, score in groups])
    if result.library:
        console.print(*result.library.sentences, soft_wrap=True)
    if has_report:
        console.print(f"Report: {result.report}", soft_wrap=True)


def _figure_table(
    dataset: str, scores: Mapping[str, "Figure | None"], baselines: Mapping[str, dict[str, float]]
) -> "Table":
    from medschool.school.exam.measures import MEASURES

    rows = (
        [
            measure.title,
            f"{figure.questions:,}",
            measure.shown(figure.value),
            measure.shown_span(figure.interval),
            *(measure.shown(own[name]) if name in own else "–" for own in baselines.values()),
        ]
        for name, measure in MEASURES.items()
        if (figure := scores.get(name))
    )
    always = (f'Always\n"{name.replace("_", " ")}"' for name in baselines)
    return plain_table([printable(dataset), "Of", "Score", "95% interval", *always], rows)


def _print_error_detection(result: "ExamResult", console: "Console") -> None:
    from medschool.school.exam.proofreading.scores import CORRECTION_CAUTION, flag_verdict

    for found in result.error_detection:
        console.print(_figure_table(found.dataset, found.scores, found.baselines))
        if result.complete:
            console.print(flag_verdict(found), soft_wrap=True)
        if unanswered := _unanswered(found.statuses):
            console.print(f"No clear verdict, and counted as wrong: {unanswered}.", soft_wrap=True)
    if result.error_detection:
        console.print(CORRECTION_CAUTION, soft_wrap=True)


def _print_short_answers(result: "ExamResult", console: "Console") -> None:
    from medschool.school.exam.short_answers import SHORT_ANSWER_CAUTION

    for found in result.short_answers:
        console.print(_figure_table(found.dataset, found.scores, {}))
    if result.short_answers:
        console.print(SHORT_ANSWER_CAUTION, soft_wrap=True)


def _print_long_answers(result: "ExamResult", console: "Console") -> None:
    from medschool.school.exam.statements.scores import JUDGE_CAUTION, remarks

    for written in result.long_answers:
        others, found = _unanswered(written.statuses), written.statements
        if found and any(found.scores.values()):
            console.print(_figure_table(written.dataset, found.scores, {}))
        console.print(
            f"{written.dataset}: {written.statuses['answered']:,} of {written.questions:,} long "
            f"answers are whole and stored for rating{f'; {others}' if others else ''}.",
            *(remarks(found) if found else ()),
            soft_wrap=True,
        )
    if result.judge:
        console.print(JUDGE_CAUTION, soft_wrap=True)
