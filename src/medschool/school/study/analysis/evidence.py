"""The data of `answers.html`. The page draws only what is on screen, so any study stays quick."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any

from markupsafe import Markup

from medschool.school.study.analysis.drawings import tone
from medschool.school.study.analysis.facts import is_fast
from medschool.school.study.records import Case, Contents, Design, Rating
from medschool.school.study.rubric import MET, Axis, criterion_id

# A browser's strings have a limit, which a large study's text could pass as one.
_QUESTIONS_A_BLOCK = 500


def study_block(contents: Contents) -> Markup:
    design = contents.design
    axes = [
        {
            "title": axis.title,
            "safety": axis.safety,
            "options": [[o.label, o.merit, tone(axis, o) == "poor"] for o in axis.options],
        }
        for axis in design.rubric.axes
    ]
    sources = [source.name for source in design.sources]
    return _block(
        {"axes": axes, "sources": sources, "slots": design.slots, "raters": dict(contents.raters)}
    )


def question_blocks(contents: Contents) -> Iterator[Markup]:
    """The questions that anyone rated or skipped."""
    codes = _Codes(contents.design.rubric.axes)
    ordered = sorted(contents.responses, key=lambda rating: rating.item.case)
    questions = (
        _question(contents.design, contents.cases[number], list(ratings), codes)
        for number, ratings in groupby(ordered, lambda rating: rating.item.case)
    )
    while block := list(islice(questions, _QUESTIONS_A_BLOCK)):
        yield _block(block)


class _Codes:
    """A rating's choices as a digit for each axis, and then for each criterion (0 if met)."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self._digits = [(a.id, {o.id: str(n) for n, o in enumerate(a.options)}) for a in axes]

    def of(self, rating: Rating, criteria: int) -> str:
        if not (choices := rating.response.choices):
            return ""
        digits = [digit[choices[id]] for id, digit in self._digits]
        digits += ["01"[choices[criterion_id(n)] != MET] for n in range(criteria)]
        return "".join(digits)


def _question(design: Design, case: Case, ratings: list[Rating], codes: _Codes) -> dict[str, Any]:
    criteria = case.criteria if design.rubric.kind == "single" else ()
    return {
        "name": f"{case.dataset} · {case.label}",
        "turns": case.turns,
        "context": case.context,
        "criteria": [(criterion.text, criterion.points) for criterion in criteria],
        "answers": [(answer.shown, answer.cut_off) for answer in case.answers],
        "ratings": [
            (
                r.item.slot,
                r.rater,
                codes.of(r, len(criteria)),
                r.response.comment,
                r.response.skipped,
                r.response.written,
                int(is_fast(r) and not r.response.skipped),
            )
            for r in ratings
        ],
    }


def _block(value: object) -> Markup:
    """Without a "<", nothing inside can end its script element."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), check_circular=False)
    return Markup(text.replace("<", "\\u003c"))
