"""`medschool ehr ask`."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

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
from medschool.cli.lines import stdin_lines
from medschool.cli.options import Device, Dtype, Json, MaxTokens, Seed, Thinking, Timeout
from medschool.cli.output import plain_console, print_json
from medschool.errors import InputError, MedschoolError

if TYPE_CHECKING:
    from medschool.clinic.ehr.asking.results import AskResult
    from medschool.clinic.ehr.asking.session import Session

_TO_START = """\
To start, do one of these:
  Give a question's query, and keep it:  --sql "SELECT …" --confirm
    Questions like it, with other patients, drugs or dates, are then answered.
  Give a folder of solved questions:     --memory FOLDER
  Let a model write the queries:         --model MODEL"""


def ask(
    context: Context,
    database: Db,
    question: Annotated[
        str | None,
        Argument(help="Without it, a question a line on stdin, or at a terminal a conversation."),
    ] = None,
    memory: MemoryFolder = None,
    model: Model = None,
    now: Now = None,
    sql: Annotated[
        str | None, Option("--sql", metavar="SQL", help="Answer with your own query.")
    ] = None,
    correct: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help='As "step 3 should be the last stay". It may be repeated.'),
    ] = None,
    confirm: Annotated[
        bool, Option("--confirm", help="This is right: answer questions like it from memory.")
    ] = False,
    unanswerable: Annotated[
        bool, Option("--unanswerable", help="Confirm that the record can't answer it.")
    ] = False,
    csv: Annotated[str | None, Option(metavar="FILE", help="Also write the rows here.")] = None,
    home: Home = None,
    confidence: Confidence = None,
    max_rows: MaxRows = 10_000,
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
    """Ask the record a question. The answer comes with its steps, or it abstains and says why.

    \b
    Examples:
      medschool ehr ask ward.duckdb
      medschool ehr ask ward.sqlite "How many stays did patient 7 have?" --memory solved/
      medschool ehr ask ward.duckdb "How many patients?" --sql "SELECT count(*) FROM p" --confirm
    """
    from medschool.clinic.ehr.asking.job import AskOptions, answer_one
    from medschool.clinic.ehr.asking.session import Session
    from medschool.runs.progress import Reporter

    options, status = AskOptions.checked(context.params), 0
    with Session(database, options, Reporter(True), fitted=question is None) as session:
        if question is not None:
            try:
                _print(answer_one(session, question, options), session, as_json)
            except MedschoolError as error:
                if error.result and not as_json:
                    _print(error.result, session, as_json)
                raise
        elif sys.stdin.isatty() and not as_json:
            return _converse(session)
        else:
            for line in stdin_lines():
                status = max(status, _answer_line(session, line, as_json))
        if session.desk.knows_nothing and not (sql or unanswerable):
            print(_TO_START, file=sys.stderr)
    raise Exit(status)


def _answer_line(session: "Session", line: str, as_json: bool) -> int:
    """Print one line's result, whatever it is, and return its exit status."""
    from medschool.clinic.ehr.asking.results import AskResult
    from medschool.clinic.ehr.asking.terminal import safe_lines
    from medschool.clinic.ehr.desk import LONGEST_QUESTION
    from medschool.clinic.ehr.home.storage import storable

    question = storable(line.strip()[:LONGEST_QUESTION])
    if question and not as_json:
        print(f"> {safe_lines(question)}\n")
    try:
        if "\r" in question:
            raise InputError("The lines end in a carriage return alone. Save them with LF or CRLF.")
        if question:
            _print(AskResult(**vars(session.ask(line.strip()))), session, as_json)
        elif as_json:
            print_json(AskResult("", True, "The question is empty.").to_dict())
    except BrokenPipeError:
        raise
    except Exception as cause:  # or one odd question would cost a script all those after it
        unexpected = MedschoolError(f"Unexpected {type(cause).__name__}: {cause}")
        error = cause if isinstance(cause, MedschoolError) else unexpected
        print(safe_lines(f"Error: {error}"), file=sys.stderr)
        if as_json:
            nothing = AskResult(question, True, str(error)).to_dict()
            print_json({"error": error.kind, "message": str(error), **nothing})
        return error.exit_code
    finally:
        print(end="" if as_json or not question else "\n", flush=True)
    return 0


def _print(result: "AskResult", session: "Session", as_json: bool) -> None:
    from medschool.clinic.ehr.asking.terminal import Display

    if as_json:
        if result.cut:
            print(f"Note: the result is cut at {len(result.rows):,} rows.", file=sys.stderr)
        return print_json(result.to_dict())
    display = Display(plain_console())
    display.answer(result, "--csv FILE")
    if result.confirmed is not None:
        display.say(f"It is now confirmed question {result.confirmed}.")
    elif result.abstained and not session.desk.knows_nothing:
        model = "" if session.desk.agent else " With --model, a model tries it."
        display.say(f"Reword it, or give its query as --sql and keep that with --confirm.{model}")
    if result.csv:
        display.say(f"Saved {result.csv}.")
    return None


def _converse(session: "Session") -> None:
    from medschool.clinic.ehr.asking.conversation import Conversation
    from medschool.clinic.ehr.asking.terminal import Display

    with suppress(ImportError):  # it gives `input` line editing, and stores no history
        import_module("readline")
    Conversation(session, Display(plain_console()), input).hold()
