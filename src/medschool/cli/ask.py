"""`medschool ask`."""

import sys
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from medschool.cli.lines import stdin_lines
from medschool.cli.options import (
    Abbreviations,
    Chat,
    Concurrency,
    Device,
    Dtype,
    EntailmentModel,
    Json,
    MaxTokens,
    Memory,
    Model,
    Seed,
    System,
    Thinking,
    Timeout,
)
from medschool.cli.output import STOPPED, fail, leave_at_once, plain_console, print_json
from medschool.errors import Interrupted, MedschoolError

if TYPE_CHECKING:
    from medschool.clinic.ask.results import AskResult
    from medschool.clinic.ask.session import Session

_GREETING = (
    "Ask a question. /help lists the commands, /image FILE adds a picture, and Ctrl-D or /quit "
    "ends.\nThis is not a medical device, and its answers can be wrong."
)


def ask(
    context: Context,
    model: Model,
    question: Annotated[
        str | None, Argument(help="Without it, a conversation: a message a line on stdin.")
    ] = None,
    library: Annotated[
        str | None,
        Option(metavar="PATH", help="A folder or file to answer from, in place of the profile's."),
    ] = None,
    image: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A picture for the first question. It may be repeated."),
    ] = None,
    strategy: Annotated[
        str,
        Option(
            metavar="S", help="direct, ensemble-refinement, experts, retrieval or FILE.py:NAME."
        ),
    ] = "direct",
    samples: Annotated[
        int | None, Option(metavar="N", help="Drafts for ensemble-refinement. By default, 11.")
    ] = None,
    twice: Annotated[
        bool, Option("--twice", help="Ask again, and show where the answers disagree.")
    ] = False,
    audience: Annotated[str | None, Option(metavar="clinician|patient", help="Who reads.")] = None,
    length: Annotated[str | None, Option(metavar="brief|detailed", help="How much to say.")] = None,
    format: Annotated[
        str | None, Option(metavar="prose|bullets|steps", help="How to lay it out.")
    ] = None,
    tone: Annotated[str | None, Option(metavar="formal|warm", help="How to say it.")] = None,
    language: Annotated[
        str | None, Option(metavar="NAME", help="By default, that of the question.")
    ] = None,
    instruction: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="A standing instruction. It may be repeated."),
    ] = None,
    notes: Annotated[
        str | None,
        Option(metavar="FILE", help="Keep what it is asked to remember here, for later sessions."),
    ] = None,
    wording: Annotated[
        str | None, Option(metavar="FILE", help="Your own prompts, in TOML.")
    ] = None,
    entailment: EntailmentModel = None,
    abbreviations: Abbreviations = None,
    system: System = None,
    chat: Chat = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="The profile's, or else the strategy's.")
    ] = None,
    top_p: Annotated[float | None, Option(metavar="P", help="As in `exam`.")] = None,
    top_k: Annotated[int | None, Option(metavar="K", help="As in `exam`.")] = None,
    min_tokens: Annotated[int | None, Option(metavar="N", help="As in `exam`.")] = None,
    max_tokens: MaxTokens = None,
    thinking: Thinking = None,
    dtype: Dtype = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    memory: Memory = None,
    concurrency: Concurrency = 16,
    timeout: Timeout = 600,
    as_json: Json = False,
) -> None:
    """Answer a question, or hold a conversation. With a library, each claim is cited or marked.

    \b
    Examples:
      medschool ask MODEL "What is the first-line drug for gout?" --library guidelines/
      medschool ask MODEL "What does this show?" --image chest.png
      medschool ask profile.toml --audience patient --notes notes.json
    """
    from medschool.clinic.ask.job import checked_options
    from medschool.clinic.ask.session import Session
    from medschool.runs.progress import Reporter

    reporter = Reporter(True)
    with Session(model, checked_options(context.params, reporter), reporter) as session:
        try:
            if question is not None:
                status = _turn(session, question, as_json)
            elif sys.stdin.isatty() and not as_json:
                status = _converse(session)
            else:
                status = _answer_lines(session, as_json)
        except KeyboardInterrupt:  # a turn has printed its own line of JSON
            leave_at_once(fail(MedschoolError(STOPPED), as_json=False))
    raise Exit(status)


def _turn(session: "Session", message: str, as_json: bool) -> int:
    """Print one turn, also one that fails or is stopped, and return its exit status."""
    from medschool.clinic.ask.terminal import Display

    display = Display(plain_console(), as_json=as_json)

    def show(result: "AskResult") -> None:
        if as_json:
            print_json(result.to_dict())
        else:
            display.show(result)
        sys.stdout.flush()

    try:
        show(result := session.turn(message, display.hear))
    except Interrupted as stopped:
        show(replace(stopped.result, error=MedschoolError(STOPPED)))
        raise
    finally:
        display.stop()
    return fail(result.error, as_json=False) if result.error else 0


def _answer_lines(session: "Session", as_json: bool) -> int:
    statuses: list[int] = []
    for line in stdin_lines():
        if statuses and not as_json:
            print()
        statuses.append(_turn(session, line, as_json))
    if not statuses:
        session.open()  # or a wrong MODEL would pass
    return max(statuses, default=0)


def _converse(session: "Session") -> int:
    with suppress(ImportError):  # it gives `input` line editing, and stores no history
        import_module("readline")
    print(_GREETING, file=sys.stderr)
    while True:
        try:
            message = input("\n> ").strip()
        except (EOFError, KeyboardInterrupt):
            print()
            return 0
        command, _, argument = message.partition(" ")
        if message in ("/quit", "/exit", "quit", "exit"):
            return 0
        if command == "/image":
            session.images = [argument.strip().strip("'\"")] if argument else []
            print("It goes with your next question." if argument else "No picture is waiting.")
            continue
        try:
            status = _turn(session, message, as_json=False)
        except Interrupted:
            if not session.is_open:  # a model that is half loaded can't be used
                raise
            print(f"{STOPPED} That turn is forgotten.", file=sys.stderr)
            continue
        if session.failure:
            return status
        if status and session.images:
            session.images = []
            print("The picture was put aside.", file=sys.stderr)
