"""`medschool.study.judge`: from a user's arguments to a judge's folder and its figures."""

import os
import time

from medschool.data.sources import Source
from medschool.errors import InputError, writing_to
from medschool.reasoning.wording import read_wording
from medschool.runs.folder import RunFolder
from medschool.runs.options import validated
from medschool.runs.progress import Reporter
from medschool.runs.sitting import see_through
from medschool.school.exam.entrants import find_entrant
from medschool.school.study.judging.plan import Options, Plan, checked_name
from medschool.school.study.judging.prompts import WORDING, Prompts
from medschool.school.study.judging.results import JudgeResult
from medschool.school.study.judging.sitting import Sitting
from medschool.school.study.judging.stored import JOB
from medschool.school.study.storage import JUDGES, Folder, Study


def judge(
    study: Folder,
    model: Source,
    *,
    name: str | None = None,
    strategy: str = "direct",
    wording: Source | None = None,
    system: str | None = None,
    chat: bool | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    thinking: str | int | None = None,
    limit: int | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    memory: float | None = None,
    concurrency: int = 16,
    timeout: float = 600,
    progress: bool = True,
) -> JudgeResult:
    """Have `model` (a Hub id, folder, profile or URL) rate a study's items, in both orders.

    The keywords are the options of `medschool study judge`, which docs/study-judge.md describes.
    The same call resumes a run that stopped. Check the result's `complete`: it is false if any
    prompt was too long or any call failed.

    Raises `InputError` for bad input, `RefusedError` if the judge of that name has other settings
    or is running, and `MedschoolError` for any other failure.
    """
    options = validated(Options, locals())
    started = time.perf_counter()
    with Study(study) as opened:
        plan, judges = _plan(opened, model, options), opened.folder / JUDGES
        with writing_to(judges):
            judges.mkdir(mode=0o700, exist_ok=True)
        with RunFolder(judges / plan.name, JOB, plan.settings, option="--name") as folder:
            return see_through(Sitting(opened, plan, folder, Reporter(progress)), started)


def _plan(study: Study, model: Source, options: Options) -> Plan:
    if study.design.rubric.kind == "write":
        raise InputError(f"In {study.folder} people write answers, so there is nothing to judge.")
    if not isinstance(model, str | os.PathLike):
        raise InputError("Give the judge by its Hub id, folder, profile or URL.")
    named = None if options.name is None else study.folder / JUDGES / checked_name(options.name)
    wording = read_wording(options.wording and options.wording.expanduser(), WORDING)
    entrant = find_entrant(model, options, named, job=JOB)
    return Plan(options, study.contents(), entrant, Prompts(study.design, wording))
