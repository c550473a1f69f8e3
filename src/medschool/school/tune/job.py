"""`medschool.tune`: from a user's arguments to a tuned folder and its result."""

import time
from collections.abc import Sequence

from medschool.data.courses import load_courses
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.options import flattened
from medschool.runs.progress import Reporter
from medschool.school.tune.options import Options
from medschool.school.tune.results import TuneResult
from medschool.school.tune.student import find_student
from medschool.school.tune.wording import left_out_sentences


def tune(
    method: str,
    model: Source,
    *data: Source | Sequence[Source],
    out: Source,
    weights: Sequence[float] | None = None,
    instruction: Source | None = None,
    exemplars: Source | None = None,
    shots: int | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    batch_size: int = 8,
    learning_rate: float | None = None,
    weight_decay: float = 0.0,
    validation: float | None = None,
    evaluate_every: int | None = None,
    save_every: int | None = None,
    max_length: int | None = None,
    soft_tokens: int | None = None,
    rank: int | None = None,
    train: str | None = None,
    beta: float | None = None,
    from_scratch: bool = False,
    column: str | None = None,
    chat: bool | None = None,
    keys: str | None = None,
    recompute: bool = False,
    memory: float | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    progress: bool = True,
) -> TuneResult:
    """Tune `model` on `data` by `method` (prompt, lora, full, dpo or pretrain), into `out`.

    The keywords are the options of `medschool tune`, which docs/tune.md describes. The same call
    resumes a run that stopped.

    Raises `InputError` for bad input, `RefusedError` if `out` holds other work or the job can't fit
    in memory, and `MedschoolError` for any other failure, such as a loss that is not a number.
    """
    options = Options.checked(locals())
    started, sources = time.perf_counter(), flattened(data)
    if not sources:
        raise InputError("Name at least one file, folder or benchmark to tune on.")
    if options.weights is not None and len(options.weights) != len(sources):
        raise InputError(
            f"--weights has {len(options.weights)} numbers for {len(sources)} DATA. Give one each."
        )
    courses = load_courses(
        sources,
        "preferences" if method == "dpo" else "text" if method == "pretrain" else "answers",
        keys=options.keys,
        column=options.column,
        seed=options.seed,
    )
    student = find_student(model, options, courses)

    # These import torch, which bad input need not wait for.
    from medschool.models import hardware
    from medschool.school.tune.graduation import graduate
    from medschool.school.tune.syllabus import draw_up
    from medschool.training.group import Group

    group = Group(hardware.choose_device(options.device))
    wanted = student.given.wanted_dtype(options.dtype)
    reporter = Reporter(progress and group.is_main)
    syllabus = draw_up(
        options, student, courses, hardware.choose_dtype(wanted, group.device), reporter
    )
    for note in (
        *student.notes,
        *(note for course in courses for note in course.notes),
        *syllabus.notes,
    ):
        reporter.say(f"Note: {note}")
    for material in syllabus.materials:
        for sentence in left_out_sentences(material.course.name, material):
            reporter.say(f"Note: {sentence}")
    return graduate(syllabus, group, reporter, started)
