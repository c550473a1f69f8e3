"""`medschool.exam`: from a user's arguments to a run folder and its result."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.folder import RunFolder
from medschool.runs.options import flattened
from medschool.runs.progress import Reporter
from medschool.runs.sitting import see_through
from medschool.school.exam.entrants import find_entrant
from medschool.school.exam.libraries import find_library
from medschool.school.exam.method import choose_method
from medschool.school.exam.options import Options
from medschool.school.exam.paper import Paper
from medschool.school.exam.plan import plan_exam
from medschool.school.exam.results import ExamResult
from medschool.school.exam.seen import set_aside
from medschool.school.exam.sitting import Sitting
from medschool.school.exam.statements.judgements import has_statements


def exam(
    model: Source,
    *data: Source | Sequence[Source],
    strategy: str | Callable[..., Any] = "direct",
    shots: int | None = None,
    exemplars: Source | None = None,
    prompt: str = "default",
    template: Source | None = None,
    wording: Source | None = None,
    system: str | None = None,
    chat: bool | None = None,
    library: Source | None = None,
    pictures: bool = True,
    samples: int | None = None,
    refinements: int | None = None,
    early_stop: bool = False,
    members: Sequence[Source] = (),
    select: str | None = None,
    routing: Source | None = None,
    embedder: Source | None = None,
    entailment: Source | None = None,
    abbreviations: Source | Sequence[Source] | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    top_k: int | None = None,
    min_tokens: int | None = None,
    max_tokens: int | None = None,
    thinking: str | int | None = None,
    shuffles: int = 0,
    limit: int | None = None,
    sample: int | None = None,
    include_seen: bool = False,
    keys: str | None = None,
    out: Source | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    memory: float | None = None,
    concurrency: int = 16,
    timeout: float = 600,
    progress: bool = True,
) -> ExamResult:
    """Examine `model` (a Hub id, folder, profile or URL) on `data` (names, files or folders).

    The keywords are the options of `medschool exam`, which docs/exam.md describes. The same call
    resumes a run that stopped. Check the result's `complete`: it is false if any question was too
    long or failed.

    Raises `InputError` for bad input, `RefusedError` if `out` holds another run or is in use or
    the model was tuned on every question, and `MedschoolError` for any other failure.
    """
    abbreviations = flattened([abbreviations or ()])
    if library == "":  # or it would be the current folder
        raise InputError("--library is empty. Name a folder or a file.")
    options = Options.checked(locals())
    started = time.perf_counter()
    reporter = Reporter(progress)
    method = choose_method(options)
    parts = plan_exam(flattened(data), options, method)
    templated = options.prompt != "lm-eval"
    entrants = [
        find_entrant(name, options, options.out, temperature=method.temperature, chat=templated)
        for name in (model, *options.members)
    ]
    parts, seen = set_aside(parts, entrants, include=options.include_seen)
    opened = find_library(entrants, options.library, options.device, reporter)
    if opened is None and method.name == "retrieval":
        raise InputError("retrieval searches a library. Add --library PATH, or one to the profile.")
    paper = Paper(options, method, parts, entrants, seen, opened)
    for note in paper.notes:
        reporter.say(f"Note: {note}")
    judging = None
    if any(has_statements(question) for part in parts for question in part.questions):
        from medschool.school.exam.statements.judging import Judging  # slow to import

        judging = Judging(options, reporter)
    with RunFolder(paper.folder, "exam", paper.settings) as folder:
        return see_through(Sitting(paper, folder, reporter, judging), started)
