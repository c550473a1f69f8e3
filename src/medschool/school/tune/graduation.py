"""From a syllabus to a finished folder: train unless that is done, then the card and the pages."""

import gc
from contextlib import nullcontext

from medschool.errors import Interrupted, MedschoolError
from medschool.runs.folder import RunFolder
from medschool.runs.progress import Reporter
from medschool.school.tune.card import write_card
from medschool.school.tune.pages import write_pages
from medschool.school.tune.results import TuneResult
from medschool.school.tune.samples import before_and_after
from medschool.school.tune.summary import store, stored, summarise
from medschool.school.tune.syllabus import Syllabus
from medschool.school.tune.term import CHECKPOINTS, Term
from medschool.training.checkpoints import Checkpoints
from medschool.training.group import Group

# A folder that has any of these holds somebody's work, with or without a run.json.
_PRODUCTS = ("*.safetensors", "*.bin", "*config.json", "README.md", "token*", CHECKPOINTS + "/*")


def graduate(syllabus: Syllabus, group: Group, reporter: Reporter, started: float) -> TuneResult:
    path = syllabus.options.out.expanduser()
    opened = (
        RunFolder(path, "tune", syllabus.settings, _PRODUCTS) if group.is_main else nullcontext()
    )
    with opened as folder:
        result = stored(folder) if folder else None
        term = Term(syllabus, group, folder, reporter)
        if group.from_main(result is not None):
            reporter.say(f"The tuned model is already in {path}.")
        else:
            result = _train(term, started)
        if folder and result:
            _finish(term, folder, result)
    # The others wait here, as the launcher ends all processes once one of them fails.
    result = group.from_main(result)
    assert result is not None
    if term.outcome.failure:
        failure = MedschoolError(result.incomplete)
        failure.result = result
        raise failure
    return result


def _train(term: Term, started: float) -> TuneResult | None:
    folder, outcome = term.folder, term.outcome
    try:
        term.run(started)
    except KeyboardInterrupt:
        result = None
        if folder and outcome.steps:
            result = summarise(term, folder, "The same command continues it.")
            write_pages(folder, result)
        raise Interrupted(result) from None
    if folder is None:
        return None
    incomplete = None
    if outcome.failure:
        left = "No weights were worth keeping."
        if outcome.kept_step:
            left = f"The folder has the weights of step {outcome.kept_step:,}."
        incomplete = f"{outcome.failure} {left} Other settings need another --out."
    result = summarise(term, folder, incomplete)
    if result.kept_step:
        write_card(folder, result)
    if result.complete:
        store(result, folder)
    return result


def _finish(term: Term, folder: RunFolder, result: TuneResult) -> None:
    if result.complete:
        Checkpoints(folder.path / CHECKPOINTS).remove()
    try:
        if result.complete and result.held_out and not result.answers:
            term.reporter.say("Answering some held-out questions, before and after")
            gc.collect()  # the trained model is in cycles of references
            result.answers = before_and_after(term.syllabus, folder.path, term.group.device)
            for answer in result.answers:
                folder.append(answer.model_dump())
    except MedschoolError as error:  # the model is safe, and only an illustration is missing
        term.reporter.say(f"Note: there are no before and after answers. {error}")
    except KeyboardInterrupt:
        raise Interrupted(result) from None
    finally:
        write_pages(folder, result)
