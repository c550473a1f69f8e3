"""The results' folder: `report.html`, which holds figures only, `answers.html`, charts and data."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from markupsafe import Markup

from medschool.errors import writing_to
from medschool.report import bars
from medschool.report.html import render
from medschool.report.sheets import write_sheet
from medschool.runs.folder import write_whole
from medschool.runs.outputs import Outputs
from medschool.school.study.analysis import drawings, evidence, figures, sheet
from medschool.school.study.analysis.results import Results
from medschool.school.study.analysis.tags import MAX_TAGS
from medschool.school.study.judging.pages import judge_section
from medschool.school.study.records import Contents

CHARTS, METHODS, FIGURES = "charts", "methods.txt", "figures.csv"
OUTPUTS = Outputs("results", ("report.html", "answers.html", CHARTS, METHODS, FIGURES))


def owner(contents: Contents) -> dict[str, str]:
    return {"job": "study results", "study": contents.design.id}


def write_pages(results: Results, contents: Contents) -> None:
    folder, rubric = results.folder, contents.design.rubric
    charts = drawings.charts(results, rubric.axes)
    _remove_earlier(folder)
    OUTPUTS.mark(folder, {**owner(contents), **results.to_dict(), CHARTS: list(charts)})
    if results.methods:
        write_whole(folder / METHODS, [results.methods, "\n"])
    if charts:
        write_sheet(folder / FIGURES, sheet.HEADER, sheet.figure_rows(results))
        with writing_to(folder / CHARTS):
            (folder / CHARTS).mkdir(mode=0o700, exist_ok=True)
    for name, chart in charts.items():
        write_whole(folder / CHARTS / name, [bars.as_file(chart.rows, chart.caption)])
    limits = [abs(n) for axis in results.axes for d in axis.differences for n in d.interval]
    values = {
        "results": results,
        "design": contents.design,
        "judges": [judge_section(judge) for judge in results.judges],
        "drawn": _by_section(charts),
        "reach": 5 * math.ceil(20 * max([0.05, *limits])),
        "level": figures.LEVEL,
        "alike": figures.ALIKE,
        "least_alike": figures.LEAST_ALIKE,
        "max_tags": MAX_TAGS,
        "study": evidence.study_block(contents),
        "questions": evidence.question_blocks(contents),
    }
    for page in ("report.html", "answers.html"):
        write_whole(folder / page, render(__package__, page, **values))


def _by_section(charts: Mapping[str, drawings.Chart]) -> dict[str, list[Markup]]:
    drawn: dict[str, list[Markup]] = defaultdict(list)
    for chart in charts.values():
        if chart.section:
            drawn[chart.section] += [svg for row in chart.rows for svg in bars.on_page(row)]
    return drawn


def _remove_earlier(folder: Path) -> None:
    """What an earlier call wrote and this one may not. Other files among the charts stay."""
    with writing_to(folder):
        if (marker := folder / OUTPUTS.marker).exists():
            listed = json.loads(marker.read_bytes()).get(CHARTS, ())
            charts = [path for path in folder.glob(f"{CHARTS}/*.svg") if path.name in listed]
            for path in (*charts, folder / METHODS, folder / FIGURES):
                path.unlink(missing_ok=True)
