"""`medschool.study.results`: from a study's ratings to its figures and pages."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pydantic import BaseModel

from medschool.errors import InputError, MedschoolError
from medschool.report.numbers import listed
from medschool.report.text import printable
from medschool.runs.options import folder_path, validated
from medschool.school.study import desk
from medschool.school.study.analysis import facts
from medschool.school.study.analysis.cautions import cautions, why_incomplete
from medschool.school.study.analysis.figures import Analysis
from medschool.school.study.analysis.methods import methods
from medschool.school.study.analysis.pages import OUTPUTS, owner, write_pages
from medschool.school.study.analysis.results import Results
from medschool.school.study.judging.assessing import judge_figures
from medschool.school.study.judging.stored import read_judges
from medschool.school.study.lengths import Lengths
from medschool.school.study.notes import notes_scope
from medschool.school.study.records import RATER
from medschool.school.study.storage import Folder, Study
from medschool.store.people import name_key, people

_NAMES_LISTED = 20


class _Options(BaseModel):
    without: list[str]
    seed: int


@contextmanager
def _without_collection() -> Iterator[None]:
    """A study's million records have no cycles, and looking for some takes a sixth of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collection()
def results(
    study: Folder, *, without: str | Sequence[str] = (), seed: int = 0, out: Folder | None = None
) -> Results:
    """Analyse a study as it stands, also while it is served, and write its pages and charts.

    They go to `out`, by default the study's folder `results`. `without` names raters to leave out,
    for a sensitivity analysis, which gets a folder of its own. Check the result's `complete`: it is
    false while raters have work in hand.

    Raises `InputError` for bad input, `RefusedError` if `out` holds something else, and
    `MedschoolError` if the pages can't be written.
    """
    named = [without] if isinstance(without, str) else without
    options = validated(_Options, {"without": named, "seed": seed})
    with Study(study) as opened:
        # Read first, so that a "finished" study can't lack a rating that was saved meanwhile.
        with opened.database.reading() as connection:
            in_hand = {
                r.id: desk.progress(connection, r.id).open for r in people(connection, RATER)
            }
        contents = opened.contents()
        judges = read_judges(opened)
    raters = facts.rater_facts(contents, in_hand)
    dropped = _raters_named(options.without, contents.raters)
    left_out = [raters.pop(id) for id in dropped]
    if dropped:
        kept = tuple(response for response in contents.responses if response.rater in raters)
        contents = replace(
            contents, raters={id: r.name for id, r in raters.items()}, responses=kept
        )
    numbers = "".join(f"-{rater.number}" for rater in left_out)
    name = f"results-without{numbers}" if left_out else "results"
    folder = opened.folder / name if out is None else folder_path(out)
    OUTPUTS.check_free(folder, owner(contents))

    kind, lengths = contents.design.rubric.kind, Lengths(contents)
    done = facts.completeness(contents, list(raters.values()))
    rated = done.ratings and kind != "write"
    axes, tags, by_length = (
        Analysis(contents, lengths, options.seed).figures() if rated else ([], {}, [])
    )
    notes = contents.design.notes
    found = Results(
        title=contents.design.title,
        kind=kind,
        axes=axes,
        tags=tags,
        by_length=by_length,
        sources=facts.source_facts(contents, lengths.characters),
        raters=list(raters.values()),
        without=left_out,
        completeness=done,
        judges=[judge_figures(contents, judge, seed=options.seed) for judge in judges],
        seed=options.seed,
        folder=folder,
        incomplete=why_incomplete(done, kind, bool(judges)),
        notes=tuple(filter(None, [*notes, notes_scope(contents)])) if notes else (),
    )
    found = replace(found, cautions=tuple(cautions(found)), methods=methods(found, contents))
    try:
        write_pages(found, contents)
    except MedschoolError as error:
        error.result = found
        raise
    return found


def _raters_named(names: Sequence[str], raters: Mapping[int, str]) -> list[int]:
    ids = {name_key(name): id for id, name in raters.items()}
    if unknown := [name for name in names if name_key(name) not in ids]:
        some = list(raters.values())[:_NAMES_LISTED]
        more = [f"{len(raters) - len(some):,} more"] if len(some) < len(raters) else []
        raise InputError(
            f'--without: no rater is named "{printable(unknown[0])}". Give the option once for '
            f"each, from {listed(some + more)}."
        )
    chosen = {ids[name_key(name)] for name in names}
    if chosen and len(chosen) == len(raters):
        raise InputError("--without names every rater. Keep at least one.")
    return sorted(chosen)
