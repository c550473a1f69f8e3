"""Studies whose true figures are known, for the tests and for `benchmarks/coverage.py`."""

import numpy as np


def votes(random, items, raters, shares, correlation=0.5):
    """Counts of each option by item. Items differ, so that two raters of one correlate.

    That correlation is also the true nominal and ordinal alpha.
    """
    chances = random.dirichlet(np.array(shares) * (1 / correlation - 1), items)
    return random.multinomial(raters, chances)


def shares(random, questions, raters, rate, correlation=0.5):
    return votes(random, questions, raters, [rate, 1 - rate], correlation)[:, 0] / raters


def differences(random, questions, raters, rate, other_rate):
    return shares(random, questions, raters, rate) - shares(random, questions, raters, other_rate)


def preferences(random, questions, raters, difference, ties=0.2):
    chances = [(1 - ties + difference) / 2, ties, max((1 - ties - difference) / 2, 1e-9)]
    return votes(random, questions, raters, chances) @ [1, 0, -1] / raters


def scores(random, questions, failing, worst):
    """About 85%, but for the share of answers that fail badly."""
    return np.where(random.random(questions) < failing, worst, random.beta(17, 3, questions))


def kappa(shares, correlation):
    observed = correlation + (1 - correlation) * np.square(shares).sum()
    return (observed * len(shares) - 1) / (len(shares) - 1)


# The chance that a judge says yes when the truth is yes and when it is no, and that its reply is
# unreadable when the truth is yes.
JUDGES = {
    "good": (0.95, 0.03, 0),
    "harsh": (0.95, 0.3, 0),
    "lenient": (0.6, 0, 0),
    "useless": (0.5, 0.5, 0),
    "flawless": (1, 0, 0),
    "unreadable": (0.95, 0.03, 0.5),
}


def judged(random, labelled, unlabelled, rate, judge):
    """One person's rating of the first units, and a judge's of all."""
    sensitivity, false_alarms, unreadable = JUDGES[judge]
    count = labelled + unlabelled
    truth = random.random(count) < rate
    said = random.random(count) < np.where(truth, sensitivity, false_alarms)
    failed = truth & (random.random(count) < unreadable)
    return np.where(np.arange(count) < labelled, truth, np.nan), np.where(failed, np.nan, said)


def covered(intervals, truth):
    low, high = np.array(list(intervals)).T
    return np.mean((low <= truth + 1e-9) & (truth - 1e-9 <= high))
