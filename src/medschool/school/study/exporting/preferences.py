"""People's ratings as pairs of a preferred answer and another, for `tune dpo`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import isnan
from statistics import fmean
from typing import Any, NamedTuple

from medschool.errors import InputError
from medschool.school.study.measures import CRITERIA
from medschool.school.study.records import Case, Contents, Design
from medschool.school.study.tallies import Tallies

_LEVEL = 1e-9
# By axis. A merit is from 0 to 1, and a lead is one answer's merit less another's.
_Scores = Mapping[str, float]


class Preference(NamedTuple):
    case: Case
    chosen: int
    rejected: int
    """Both are numbers of sources."""
    margin: float
    raters: int


@dataclass
class Preferences:
    pairs: list[Preference] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """By the reason, worded to follow a count."""


def deciding_axes(contents: Contents, named: Sequence[str]) -> list[str]:
    known = [
        axis.id
        for axis in contents.design.rubric.axes
        if any(option.merit is not None for option in axis.options)
    ]
    known += [CRITERIA] * any(case.criteria for case in contents.cases)
    if unknown := [name for name in named if name not in known]:
        raise InputError(
            f"--axis: {unknown[0]!r} is not an axis with a better and a worse end. "
            f"This study has {', '.join(known) or 'none'}."
        )
    return list(dict.fromkeys(named)) or known


def preferences(contents: Contents, deciding: Sequence[str]) -> Preferences:
    safety = [axis.id for axis in contents.design.rubric.axes if axis.safety]
    found = Preferences()
    for (number, first, second), leads in _leads(contents).items():
        by_axis = {
            axis: fmean(given)
            for axis in (*deciding, *safety)
            if (given := [lead[axis] for lead in leads if axis in lead])
        }
        margin = fmean([by_axis[axis] for axis in deciding if axis in by_axis] or [0])
        sources = (first, second) if margin > 0 else (second, first)
        pair = Preference(contents.cases[number], *sources, abs(margin), len(leads))
        less_safe = any(by_axis.get(axis, 0) * margin < -_LEVEL for axis in safety)
        if fault := _fault(pair, less_safe):
            found.left_out[fault] += 1
        else:
            found.pairs.append(pair)
    return found


def pair_rows(design: Design, pairs: Sequence[Preference]) -> Iterator[dict[str, Any]]:
    """All rows hold text or all hold messages, as readers of columns want one type."""
    as_messages = any(len(pair.case.turns) > 1 for pair in pairs)
    with_context = any(pair.case.context for pair in pairs)
    for case, chosen, rejected, margin, raters in pairs:
        texts = {
            "prompt": case.turns,
            "chosen": case.answers[chosen].turns,
            "rejected": case.answers[rejected].turns,
        }
        yield {
            **{
                name: [turn._asdict() for turn in turns] if as_messages else turns[0].content
                for name, turns in texts.items()
            },
            **({"context": case.context} if with_context else {}),
            "chosen_source": design.sources[chosen].name,
            "rejected_source": design.sources[rejected].name,
            "margin": round(margin, 4),
            "raters": raters,
        }


def _fault(pair: Preference, less_safe: bool) -> str | None:
    chosen, rejected = (pair.case.answers[source] for source in (pair.chosen, pair.rejected))
    if len(chosen.turns) > 1 or len(rejected.turns) > 1 or not pair.case.turns:
        return "whole conversations"
    if not chosen.text.strip() or not rejected.text.strip():
        return "with an empty answer"
    if chosen.text.split() == rejected.text.split():
        return "with the same answer twice"
    if not pair.raters:
        return "of which no one rater rated both answers"
    if pair.margin < _LEVEL:
        return "tied"
    return "whose preferred answer was rated less safe" if less_safe else None


def _leads(contents: Contents) -> dict[tuple[int, int, int], list[_Scores]]:
    """For a case and two sources, the first one's lead with each rater who rated both.

    Comparing one rater's rating with another's would prefer the answer that met the kinder rater.
    """
    design = contents.design
    merits = {(a.id, o.id): o.merit for a in design.rubric.axes for o in a.options}
    leads: dict[tuple[int, int, int], list[_Scores]] = defaultdict(list)
    alone: dict[tuple[int, int], dict[int, _Scores]] = defaultdict(dict)
    by_criteria = Tallies.of_people(contents).rating_scores.tolist()
    for rating, score in zip(contents.ratings, by_criteria, strict=True):
        case, sources = rating.item.case, design.slots[rating.item.slot]
        choices = rating.response.choices
        scores = {c[0]: merit for c in choices.items() if (merit := merits.get(c)) is not None}
        if len(sources) == 2:
            leads[case, *sources].append({axis: 2 * merit - 1 for axis, merit in scores.items()})
        elif sources:
            if not isnan(score):
                scores[CRITERIA] = score
            alone[case, rating.rater][sources[0]] = scores
    for (case, _), rated in alone.items():
        for first, second in combinations(sorted(rated), 2):
            one, other = rated[first], rated[second]
            leads[case, first, second].append({a: one[a] - other[a] for a in one if a in other})
    rated_sources: dict[int, set[int]] = defaultdict(set)
    for (case, _), rated in alone.items():
        rated_sources[case].update(rated)
    for case, sources_rated in rated_sources.items():
        for first, second in combinations(sorted(sources_rated), 2):
            leads.setdefault((case, first, second), [])
    return leads
