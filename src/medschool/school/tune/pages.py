"""`report.html`, which holds figures only, and `answers.html`, which holds held-out questions."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from medschool.report import charts
from medschool.report.html import render
from medschool.runs.folder import RunFolder
from medschool.school.tune import wording
from medschool.school.tune.results import Point, TuneResult

# Other places name a file, a sheet or a record, and so may name a patient.
_NUMBERED_PLACE = re.compile(r"(line|row|item) \d+(, item \d+)?")
# More would make the page too slow to open.
PLACES_LISTED = 1000


def write_pages(folder: RunFolder, result: TuneResult) -> None:
    shared = {"result": result, "wording": wording}
    report = render(
        __package__,
        "report.html",
        **shared,
        verdict=wording.verdict(result),
        training_chart=result.training_curve
        and charts.training_chart(_pairs(result.training_curve)),
        held_out_chart=result.held_out_curve and _held_out_chart(result),
        safe_places=_safe_places,
    )
    folder.write("report.html", report)
    answers = render(__package__, "answers.html", **shared, places_listed=PLACES_LISTED)
    folder.write("answers.html", answers)


def _pairs(curve: Sequence[Point]) -> charts.Curve:
    return [(point.step, point.loss) for point in curve]


def _held_out_chart(result: TuneResult) -> Markup:
    before = result.held_out.before if result.held_out else None
    return charts.held_out_chart(_pairs(result.held_out_curve), before, result.kept_step)


def _safe_places(places: Sequence[str]) -> str:
    return wording.first(places) if all(map(_NUMBERED_PLACE.fullmatch, places)) else ""
