import numpy as np
import pytest
from stats import simulated

from medschool.stats.powered import prediction_powered
from medschool.stats.resampling import mean_estimate


@pytest.fixture
def random():
    return np.random.default_rng(11)


def powered(human, judge, seed=0):
    return prediction_powered(human, judge, (0, 1), seed=seed)


@pytest.mark.parametrize("judge", ["good", "harsh", "lenient"])
def test_large_samples_match_the_formula(random, judge):
    human, model = simulated.judged(random, 2000, 10_000, 0.3, judge)
    people, beside, alone = human[:2000], model[:2000], model[2000:]
    weight = min(np.cov(people, beside)[0, 1] / ((1 + 2000 / 10_000) * beside.var()), 1)
    errors = people - weight * beside
    value = weight * alone.mean() + errors.mean()
    spread = 1.96 * np.sqrt(weight**2 * alone.var() / 10_000 + errors.var() / 2000)
    found = powered(human, model)
    assert found.weight == pytest.approx(weight, abs=0.02)
    assert found.estimate.interval == pytest.approx((value - spread, value + spread), abs=0.001)


@pytest.mark.parametrize(
    ("judge", "labelled", "rate", "widest"),
    [
        ("harsh", 15, 0.3, 1),
        ("lenient", 30, 0.05, 1),
        ("good", 100, 0.3, 0.7),
        ("useless", 20, 0.3, 1.02),
        ("unreadable", 60, 0.3, 0.9),
    ],
)
def test_intervals_cover_and_are_no_wider_than_the_peoples(random, judge, labelled, rate, widest):
    studies = [simulated.judged(random, labelled, 500, rate, judge) for _ in range(300)]
    both = [powered(*study, seed=n).estimate.interval for n, study in enumerate(studies)]
    people = [mean_estimate(human, (0, 1), seed=0).interval for human, _ in studies]
    assert simulated.covered(both, rate) >= 0.92
    assert np.diff(both).sum() < widest * np.diff(people).sum()


def test_a_judge_that_never_erred_may_yet_err():
    judge = np.arange(100_000) % 2.0
    found = powered(np.where(np.arange(100_000) < 20, judge, np.nan), judge)
    low, high = found.estimate.interval
    # One wrong in ten would pass 20 checks one time in eight.
    assert 0.3 < low < 0.4
    assert 0.6 < high < 0.7


def test_a_judge_that_tells_nothing_leaves_the_peoples_estimate(random):
    human, judge = simulated.judged(random, 30, 100, 0.4, "flawless")
    rated = ~np.isnan(human)
    for case in (
        (human[rated], judge[rated]),
        (human, np.ones(130)),
        (human, np.full(130, 1 / 3)),
        (human, 1 - judge),
        (human, np.full(130, np.nan)),
        (human, np.where(rated, judge, np.nan)),
        (human, np.where(rated, np.nan, judge)),
    ):
        found = powered(*case)
        assert found.weight == 0
        assert found.estimate == mean_estimate(human, (0, 1), seed=0)
    assert powered([np.nan], [1]) is None


def test_replies_missing_only_where_people_did_not_rate_add_no_certainty(random):
    intervals = []
    for seed in range(300):
        human, judge = simulated.judged(random, 100, 1000, 0.3, "good")
        judge[130:] = np.nan
        intervals.append(powered(human, judge, seed).estimate.interval)
    assert simulated.covered(intervals, 0.3) >= 0.92


def test_the_order_of_units_changes_nothing(random):
    human, judge = simulated.judged(random, 40, 200, 0.3, "unreadable")
    order = random.permutation(240)
    assert powered(human, judge / 3) == powered(human[order], judge[order] / 3)


def test_any_small_study_gives_a_sound_interval(random):
    for _ in range(300):
        count, steps, least = random.integers(2, 40), random.integers(1, 4), random.integers(-1, 1)
        human = random.integers(least * steps, steps + 1, count) / steps
        judge = (human * random.random() + random.choice([0, 0.5])).clip(least, 1)
        rated = random.integers(1, count)
        human[rated:], judge[rated:] = np.nan, random.choice([least, 1])
        judge[random.random(count) < 0.1] = np.nan
        found = prediction_powered(human, judge, (least, 1), seed=0)
        low, high = found.estimate.interval
        assert least <= low <= found.estimate.value <= high <= 1
        assert high - low > 0.01
        assert 0 <= found.weight <= 1
