"""The longer of two answers against the shorter, in the same way for people and for a judge."""

import numpy as np

from medschool.school.study.measures import source_pairs
from medschool.school.study.records import Contents
from medschool.school.study.tallies import Values


class Lengths:
    def __init__(self, contents: Contents) -> None:
        answers = (answer.shown for case in contents.cases for answer in case.answers)
        sizes = [sum([len(t.content) for t in turns if t.role == "assistant"]) for turns in answers]
        shape = len(contents.cases), len(contents.design.sources)
        self.characters = np.array(sizes, dtype=np.int64).reshape(shape)
        """Those that raters saw of each answer: (cases, sources)."""
        places = np.array(source_pairs(contents.design), dtype=np.int64).reshape(-1, 2).T
        earlier, later = (self.characters[:, sources].clip(1) for sources in places)
        self._later_is_longer = later > earlier
        self.ratios = np.maximum(earlier, later) / np.minimum(earlier, later)
        """(cases, pairs): how many times the shorter the longer is."""

    def for_the_longer(self, outcomes: Values) -> Values:
        """`measures.outcomes` as the longer answer had them. NaN where lengths are equal."""
        turned = np.where(self._later_is_longer[..., None], outcomes, outcomes[..., ::-1])
        turned[self.ratios == 1] = np.nan
        return turned


def by_question(outcomes: Values) -> Values:
    """From (cases, pairs, 3) to each question's three shares, or NaN where it has none."""
    summed = np.nansum(outcomes, axis=1)
    with np.errstate(invalid="ignore"):
        shares: Values = (summed / summed.sum(axis=1, keepdims=True)).round(12)
    return shares


def net(shares: Values) -> Values:
    """Each question's share of wins less its share of losses."""
    leads: Values = shares[:, 0] - shares[:, 2]
    return leads.round(12)
