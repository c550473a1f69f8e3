"""The criteria score by each tag's criteria alone."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from medschool.school.study.records import Contents
from medschool.school.study.tallies import Counts, Values, mean_worth, score_criteria

MAX_TAGS = 60


def tag_scores(contents: Contents, counts: Counts) -> Iterator[tuple[str, Values, float]]:
    """The commonest tags, each with its scores (cases, sources) and the least that one can be.

    `counts` are `Tallies.criteria_counts`. A person's rating has every criterion, so the mean of
    an item's scores is the score of its mean marks.
    """
    cases, sources = len(contents.cases), len(contents.design.slots)
    sizes = np.array([len(case.criteria) for case in contents.cases])
    criteria = [criterion for case in contents.cases for criterion in case.criteria]
    owners, points = np.arange(cases).repeat(sizes), np.array([c.points for c in criteria])
    first_rows = np.arange(len(criteria)) + (sizes.cumsum() - sizes)[owners] * (sources - 1)
    found = counts[first_rows + np.arange(sources)[:, None] * sizes[owners]]
    met = mean_worth(found, [1, 0])
    tagged = defaultdict(list)
    for number, criterion in enumerate(criteria):
        for tag in dict.fromkeys(criterion.tags):
            tagged[tag].append(number)
    for tag in sorted(sorted(tagged, key=lambda tag: -len(tagged[tag]))[:MAX_TAGS]):
        own = np.array(tagged[tag])
        worst, *scores = (
            score_criteria(owners[own], points[own], marks, cases)
            for marks in ((points[own] < 0).astype(float), *met[:, own])
        )
        if not np.isnan(scores).all():
            yield tag, np.column_stack(scores), float(np.nanmin(worst))
