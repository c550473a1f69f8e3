"""A judge's two pages: its figures, which are safe to send, and the replies behind them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from medschool.report.html import render
from medschool.runs.folder import RunFolder, StoredRun
from medschool.school.study.judging.figures import JudgeFigures
from medschool.school.study.judging.stored import JOB
from medschool.school.study.notes import recorded_limits
from medschool.school.study.records import Contents, Item, Judge
from medschool.school.study.rubric import FIRST, SECOND, Axis

REPLIES = "replies.jsonl"
MOST_SHOWN = 200


def judge_section(figures: JudgeFigures) -> Markup:
    """Its headings are of level 3, so it goes under one of level 2."""
    return Markup("".join(render(__package__, "figures.html", figures=figures)))


def write_pages(folder: RunFolder, figures: JudgeFigures, contents: Contents, judge: Judge) -> None:
    values = {"title": contents.design.title, "figures": figures}
    folder.write(
        "report.html",
        render(__package__, "report.html", limits=recorded_limits(contents), **values),
    )
    items = list(_items(folder, contents, judge))
    folder.write("answers.html", render(__package__, "answers.html", items=items, **values))


def _items(folder: RunFolder, contents: Contents, judge: Judge) -> Iterator[dict[str, Any]]:
    """Some with unreadable replies, and then the first that it rated."""
    design = contents.design
    failed = list(dict.fromkeys(j.item for j in judge.judgements if j.failures))[: MOST_SHOWN // 2]
    first = (j.item for j in judge.judgements)
    shown: dict[Item, Any] = dict.fromkeys(list(dict.fromkeys([*failed, *first]))[:MOST_SHOWN], ())
    for _, row in StoredRun(folder.path, JOB).rows(REPLIES):
        if (item := Item(row.get("question", -1), row.get("slot", -1))) in shown:
            shown[item] = row.get("replies", ())
    people = defaultdict(list)
    for rating in contents.ratings:
        people[rating.item].append(rating.response.choices)
    for item, replies in shown.items():
        case, sources = contents.cases[item.case], design.slots[item.slot]
        names = [design.sources[source].name for source in sources]
        axes = []
        for axis in design.axes(case):
            labels = _labels(axis, names)
            said = [reply for reply in replies if reply["axis"] == axis.id]
            for reply in said:
                turned = design.turned({axis.id: reply.get("option", "")}, reply["swapped"])
                reply["label"] = labels.get(turned[axis.id])
            chosen = Counter(labels[choices[axis.id]] for choices in people[item])
            axes.append((axis, said, chosen))
        answers = zip(names, design.shown(case, item.slot, False), strict=True)
        yield {"number": item.case, "case": case, "answers": list(answers), "axes": axes}


def _labels(axis: Axis, sources: list[str]) -> dict[str, str]:
    sides = dict(zip((FIRST, SECOND), sources, strict=True)) if len(sources) == 2 else {}
    return {option.id: option.label for option in axis.options} | sides
