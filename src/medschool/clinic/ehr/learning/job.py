"""`medschool.ehr.learn`: from a database's confirmed questions to a folder for `--model`."""

import shutil

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.audited import usable_cases
from medschool.clinic.ehr.ehrsql import read_folder
from medschool.clinic.ehr.home.opening import open_logged
from medschool.clinic.ehr.learning.lessons import Syllabus, draw_up
from medschool.clinic.ehr.learning.options import EPOCHS, LAYERS, Options
from medschool.clinic.ehr.learning.phrasebook import NO_QUERY
from medschool.clinic.ehr.learning.results import (
    CASES,
    JOB,
    LESSONS,
    MODEL,
    PHRASEBOOK,
    STAGES,
    Learned,
    find_learned,
)
from medschool.clinic.ehr.memory.recall import MOST_CASES
from medschool.clinic.ehr.opening import suited
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.values import Values
from medschool.data.sources import Source
from medschool.errors import InputError, Interrupted, MedschoolError
from medschool.models.locate import ModelSpec, locate
from medschool.runs.folder import RunFolder, hashed, refuse_a_file
from medschool.runs.options import folder_path, validated
from medschool.runs.progress import Reporter

_PRODUCTS = (STAGES, MODEL, CASES, LESSONS, PHRASEBOOK)


def learn(
    database: Source,
    model: Source,
    *,
    out: Source,
    memory: Source | None = None,
    home: Source | None = None,
    layers: int = LAYERS,
    epochs: float = EPOCHS,
    learning_rate: float | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    progress: bool = True,
) -> Learned:
    """Tune a small model, cut from `model`, on the questions of `memory` and of the home.

    The keywords are the options of `medschool ehr learn`, which docs/ehr-learn.md describes. The
    same call resumes a run that stopped.

    Raises `InputError` for bad input, and `RefusedError` if `out` holds other work.
    """
    options, reporter = validated(Options, locals()), Reporter(progress)
    refuse_a_file(folder_path(out))
    given = None if memory is None else read_folder(memory)
    with open_logged(database, options.home, given.now if given else None) as (record, kept):
        cases = [
            *(suited(given, record, reporter) if given else ()),
            *usable_cases(kept, record, reporter),
        ]
        cases = _distinct(cases)
        base = _base(model)
        with kept.log.about("learn"):
            return _learn(options, base, cases, record, reporter)


def _distinct(cases: list[Case]) -> list[Case]:
    """Of two cases with one question, the later counts."""
    distinct = list({case.question: case for case in cases}.values())
    if not any(case.sql for case in distinct):
        raise InputError(
            "There is no confirmed query to learn from. Name a --memory FOLDER, or confirm "
            "answers with `medschool ehr ask`."
        )
    if len(distinct) > MOST_CASES:
        raise InputError(f"A memory holds at most {MOST_CASES:,} questions. Use fewer.")
    return distinct


def _base(model: Source) -> ModelSpec:
    if find_learned(model):
        raise InputError(f"{model} is tuned already. Start from its base model, in a new --out.")
    if not isinstance(spec := locate(model).spec, ModelSpec):
        raise InputError("A server's model can't be tuned from here. Give its folder or Hub id.")
    return spec


def _learn(
    options: Options, base: ModelSpec, cases: list[Case], database: Database, reporter: Reporter
) -> Learned:
    reporter.say(f"Reading {len(cases):,} confirmed questions")
    values, path = Values(database), folder_path(options.out)
    syllabus = draw_up(cases, database, values, options.seed)
    if all(lesson.completion == NO_QUERY for lesson in syllabus.lessons):
        raise InputError(
            "None of the confirmed questions can be made a lesson. Confirm some whose query takes "
            "its values from the question."
        )
    settings = {
        "model": base.identity,
        "dialect": database.dialect,
        "confirmed questions": hashed([(case.question, case.sql) for case in cases]),
        "lessons": _hashed(syllabus),
        **options.model_dump(include={"layers", "epochs", "learning_rate", "dtype", "seed"}),
    }
    with RunFolder(path, JOB, settings, _PRODUCTS) as folder:
        if "result" in folder.record:
            reporter.say(f"The tuned model is already in {path}.")
        else:
            from medschool.clinic.ehr.learning.course import Course  # imports torch

            try:
                learned = Course(options, syllabus, database, values, folder, reporter).run(base)
            # Both would carry one stage's results as if they were this job's.
            except Interrupted:
                raise Interrupted(None) from None
            except MedschoolError as error:
                error.result = None
                raise
            folder.record["result"] = learned.model_dump(
                mode="json", exclude={"folder", "identity"}
            )
            folder.save_record()
        shutil.rmtree(path / STAGES, ignore_errors=True)
    found = find_learned(path)
    assert found
    return found


def _hashed(syllabus: Syllabus) -> str:
    """Another release, or other stored values, may read the same questions otherwise."""
    return hashed([syllabus.lessons, syllabus.later_lessons, syllabus.phrasebook.model_dump()])
