import tracemalloc
from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats
from stats import simulated

from medschool.stats.power import detectable_preference, detectable_shares
from medschool.stats.resampling import DRAWS, mean_estimate, sign_flip_p


@pytest.fixture
def random():
    return np.random.default_rng(5)


def scipy_p(differences, resamples=np.inf):
    return stats.permutation_test(
        (differences, np.zeros(len(differences))),
        lambda a, b, axis: (a - b).mean(axis),
        permutation_type="samples",
        n_resamples=resamples,
        rng=0,
    ).pvalue


@pytest.mark.parametrize(("hits", "count"), [(0, 40), (1, 10), (3, 200), (12, 30), (10, 10)])
def test_yes_or_no_gives_the_mid_p_binomial_interval(hits, count):
    def limit(tail):
        def excess(p):
            return stats.binom.cdf(hits, count, p) - stats.binom.pmf(hits, count, p) / 2 - tail

        return optimize.brentq(excess, 0, 1)

    expected = limit(0.975) if hits else 0, limit(0.025) if hits < count else 1
    found = mean_estimate(np.arange(count) < hits, (0, 1), seed=0)
    assert (found.value, found.units) == (hits / count, count)
    assert found.interval == pytest.approx(expected, abs=0.04 * (expected[1] - expected[0]))


@pytest.mark.parametrize(("count", "slack"), [(300, 0.07), (1000, 0.04)])
@pytest.mark.parametrize("kind", ["shares", "differences", "skewed", "narrow"])
def test_ordinary_data_agrees_with_scipy(random, kind, count, slack):
    values = {
        "shares": simulated.shares(random, count, 3, 0.3),
        "differences": simulated.differences(random, count, 3, 0.6, 0.3),
        "skewed": random.beta(1, 4, count),
        "narrow": random.normal(0.3, 0.03, count),
    }[kind]
    low, high = stats.bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    found = mean_estimate(values, (-1 if kind == "differences" else 0, 1), seed=0)
    # The made-up unit at a bound may move a limit by about its weight.
    assert found.interval == pytest.approx((low, high), abs=slack * (high - low) + 1.5 / count)


def test_any_interval_has_width_holds_its_value_and_keeps_to_the_bounds(random):
    for count, steps, least in product([1, 2, 7, 500], [0, 1, 3, 1000], [0, -1]):
        for start in least, 0.5, 1:
            values = (start - random.integers(0, steps + 1, count) / max(steps, 1)).clip(least, 1)
            found = mean_estimate(values, (least, 1), seed=-3)
            low, high = found.interval
            assert least <= low <= found.value <= high <= 1
            assert low < high


def test_only_the_seed_and_the_values_decide(random):
    for values in random.uniform(-1, 1, 200), simulated.differences(random, 200, 7, 0.5, 0.4):
        shuffled = random.permutation(np.append(values, np.nan))
        assert mean_estimate(values, (-1, 1), seed=1) == mean_estimate(shuffled, (-1, 1), seed=1)
        assert mean_estimate(values, (-1, 1), seed=1) != mean_estimate(values, (-1, 1), seed=2)
        assert sign_flip_p(values, seed=1) == sign_flip_p(shuffled, seed=1)


def test_no_units_give_no_figure():
    assert mean_estimate([], (0, 1), seed=0) is None
    assert mean_estimate([np.nan], (0, 1), seed=0) is None
    assert sign_flip_p([np.nan], seed=0) is None


def test_many_distinct_values_take_little_memory(random):
    values = random.uniform(-1, 1, 50_000)
    tracemalloc.start()
    found, p = mean_estimate(values, (-1, 1), seed=0), sign_flip_p(values, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20
    test = stats.ttest_1samp(values, 0)
    assert found.interval == pytest.approx(test.confidence_interval(), abs=3e-4)
    assert p == pytest.approx(test.pvalue, abs=0.02)


def test_small_tests_are_exact(random):
    for count in range(2, 13):
        # SciPy is given whole numbers, whose ties are safe from rounding.
        thirds = random.integers(-2, 4, count)
        assert sign_flip_p(thirds / 3, seed=0) == pytest.approx(scipy_p(thirds))
        scores = random.normal(0.3, 1, count)
        assert sign_flip_p(scores, seed=0) == pytest.approx(scipy_p(scores))


@pytest.mark.parametrize(("won", "lost"), [(6, 0), (60, 40), (2600, 2400), (300, 10)])
def test_wins_and_losses_give_the_sign_test(won, lost):
    p = sign_flip_p([1] * won + [-1] * lost + [0] * 50, seed=0)
    assert p == pytest.approx(stats.binomtest(won, won + lost).pvalue, rel=1e-6, abs=0)


def test_rounding_breaks_no_tie():
    assert sign_flip_p([0.1 + 0.2 - 0.3] * 20, seed=0) == 1
    assert sign_flip_p([0.1, 0.2, -0.3, 0.4], seed=0) == scipy_p(np.array([1, 2, -3, 4]))
    assert sign_flip_p([1 - 2 / 3, -1 / 3, 1 / 3], seed=0) == 1


def test_large_tests_are_drawn_and_never_reach_zero(random):
    for values in random.normal(0.2, 1, 60), random.standard_t(2, 80) + 0.3:
        assert sign_flip_p(values, seed=0) == pytest.approx(scipy_p(values, 20_000), abs=0.02)
    assert sign_flip_p(random.random(200), seed=0) == 1 / (DRAWS + 1)


@pytest.mark.parametrize(("count", "rate"), [(10, 0.5), (10, 0.05), (40, 0.01), (100, 0.2)])
def test_intervals_cover_with_correlated_raters(random, count, rate):
    studies = (simulated.shares(random, count, 3, rate) for _ in range(400))
    intervals = (mean_estimate(s, (0, 1), seed=n).interval for n, s in enumerate(studies))
    assert 0.92 <= simulated.covered(intervals, rate) <= (0.98 if rate > 0.1 else 1)


def test_intervals_cover_where_a_few_answers_fail_badly(random):
    studies = [simulated.scores(random, 50, 0.03, -0.4) for _ in range(400)]
    intervals = (mean_estimate(values, (-0.5, 1), seed=0).interval for values in studies)
    assert simulated.covered(intervals, 0.97 * 0.85 - 0.03 * 0.4) > 0.93


def test_differences_cover_and_seldom_contradict_the_test(random):
    studies = [simulated.differences(random, 20, 3, 0.3, 0.1) for _ in range(400)]
    intervals = np.array([mean_estimate(s, (-1, 1), seed=0).interval for s in studies])
    significant = np.array([sign_flip_p(s, seed=0) < 0.05 for s in studies])
    clear_of_zero = intervals.prod(axis=1) > 0
    assert 0.92 <= simulated.covered(intervals, 0.2) <= 0.985
    assert not (clear_of_zero & ~significant).any()
    assert (significant & ~clear_of_zero).mean() < 0.06 < significant.mean()


@pytest.mark.parametrize("count", [12, 100])
def test_the_test_holds_its_size(random, count):
    ps = [
        sign_flip_p(simulated.differences(random, count, 3, 0.3, 0.3), seed=0) for _ in range(1500)
    ]
    assert 0.01 < np.mean(np.array(ps) < 0.05) < 0.06


@pytest.mark.parametrize(("count", "raters"), [(15, 3), (50, 1), (200, 2)])
def test_the_detectable_difference_is_found_four_times_in_five(random, count, raters):
    gap = detectable_shares(count, raters).difference
    lead = detectable_preference(count, raters).difference
    for draw in (
        lambda: simulated.differences(random, count, raters, 0.5 + gap / 2, 0.5 - gap / 2),
        lambda: simulated.preferences(random, count, raters, lead),
    ):
        assert 0.76 < np.mean([sign_flip_p(draw(), seed=0) < 0.05 for _ in range(800)]) < 0.89


def test_five_questions_detect_nothing_and_more_detect_more():
    assert sign_flip_p([1] * 5, seed=0) > 0.05
    for plan in detectable_shares, detectable_preference:
        assert plan(5, 100).difference is plan(0, 3).difference is None
        sizes = [(10, 1), (10, 3), (100, 1), (100, 3), (100_000, 3)]
        gaps = [plan(*size).difference for size in sizes]
        assert gaps == sorted(gaps, reverse=True)
        assert "correlation" in plan(10, 3).assumptions
        assert "correlation" not in plan(10, 1).assumptions
