import tracemalloc

import numpy as np
import pytest
from scipy import stats
from stats import definitions, simulated
from statsmodels.stats.inter_rater import fleiss_kappa

from medschool.stats.agreement import agreement, agreement_between, agreement_of_ratings


@pytest.fixture
def random():
    return np.random.default_rng(7)


def listed(counts):
    return [np.arange(len(row)).repeat(row).tolist() for row in counts]


def figures(found):
    parts = found.observed, found.kappa, found.alpha
    return [number for part in parts for number in (part.value, *part.interval)]


def test_kappa_matches_statsmodels_and_counts_unused_options(random):
    counts = simulated.votes(random, 40, 3, [0.6, 0.3, 0.1])
    for table in counts, np.pad(counts, [(0, 0), (1, 1)]):
        found = agreement(table, seed=0)
        assert found.kappa.value == pytest.approx(fleiss_kappa(table, "randolph"))
        assert found.alpha.value == pytest.approx(definitions.krippendorff(listed(counts)))


def test_gaps_match_the_definitions(random):
    for options in range(2, 8):
        counts = simulated.votes(random, 25, random.integers(0, 6, 25), [1 / options] * options)
        items = listed(counts)
        for ordinal in False, True:
            found = agreement(counts, np.arange(25) // 3, ordinal=ordinal, seed=0)
            assert found.items == sum(len(item) > 1 for item in items)
            assert found.kappa.value == pytest.approx(definitions.randolph(items, options))
            assert found.alpha.value == pytest.approx(definitions.krippendorff(items, ordinal))


@pytest.mark.parametrize("ordinal", [False, True])
def test_intervals_match_a_bootstrap_that_computes_alpha_afresh(random, ordinal):
    counts = simulated.votes(random, 400, 3, [0.5, 0.3, 0.2])
    # With three raters, an item's coincidences are its pairs over two.
    pairs = np.array([np.outer(row, row) - np.diag(row) for row in counts]) / 2

    def alpha(rows):
        seen = pairs[rows].sum(axis=0)
        totals = seen.sum(axis=0)
        ranks = totals.cumsum() - totals / 2
        distance = np.subtract.outer(ranks, ranks) ** 2 if ordinal else 1 - np.eye(3)
        return 1 - (totals.sum() - 1) * (seen * distance).sum() / (totals @ distance @ totals)

    expected = stats.bootstrap((np.arange(400),), alpha, method="percentile", rng=0)
    found = agreement(counts, ordinal=ordinal, seed=0).alpha
    assert found.interval == pytest.approx(expected.confidence_interval, abs=0.007)


def test_copies_of_an_item_within_a_question_add_no_certainty(random):
    counts = simulated.votes(random, 60, 3, [0.5, 0.5])
    copied = agreement(counts.repeat(4, axis=0), np.arange(60).repeat(4) * 7, seed=0)
    assert (copied.items, copied.kappa.units) == (240, 60)
    assert copied.kappa.interval == pytest.approx(agreement(counts, seed=0).kappa.interval)


def test_the_order_of_items_changes_nothing(random):
    counts = simulated.votes(random, 200, random.integers(1, 6, 200), [0.4, 0.3, 0.2, 0.1])
    units, order = np.arange(200) // 3, random.permutation(200)
    shuffled = agreement(counts[order], units[order], seed=0)
    assert figures(shuffled) == pytest.approx(figures(agreement(counts, units, seed=0)), abs=1e-9)


@pytest.mark.parametrize("ordinal", [False, True])
def test_perfect_agreement_on_few_items_is_uncertain(ordinal):
    found = agreement([[3, 0, 0]] * 4 + [[0, 3, 0]] * 2, ordinal=ordinal, seed=0)
    for part in found.kappa, found.alpha:
        assert part.value == part.interval[1] == 1
        assert -1 <= part.interval[0] < 0.6


def test_what_is_undefined():
    same = agreement([[3, 0]] * 5 + [[0, 1]], seed=0)
    assert (same.items, same.kappa.value, same.alpha) == (5, 1, None)
    assert agreement([[1, 0], [0, 1]], seed=0) is None
    assert agreement(np.zeros((0, 2)), seed=0) is None
    assert agreement_between([[1, 0], [0, 0]], [[0, 0], [0, 1]], seed=0) is None
    assert agreement_between([[2, 0]], [[1, 0]], seed=0).alpha is None


def test_any_small_table_gives_sound_intervals(random):
    for _ in range(150):
        counts = random.poisson(0.9, (random.integers(1, 5), random.integers(2, 5)))
        nominal, ordinal = (agreement(counts, ordinal=o, seed=0) for o in (False, True))
        for found in filter(
            None, [nominal, ordinal, agreement_between(counts, counts[::-1], seed=0)]
        ):
            for part in filter(None, [found.observed, found.kappa, found.alpha]):
                assert -1 <= part.interval[0] <= part.value <= part.interval[1] <= 1
                assert part.interval[0] < part.interval[1]


def test_one_rater_a_side_is_the_agreement_of_the_two(random):
    one, other = (simulated.votes(random, 50, 1, [0.6, 0.3, 0.1]) for _ in range(2))
    between = agreement_between(one, other, seed=0)
    assert figures(between) == pytest.approx(figures(agreement(one + other, seed=0)))


def test_only_pairs_across_the_sides_count():
    found = agreement_between([[2, 1], [0, 3], [1, 1]], [[1, 0], [1, 1], [0, 0]], seed=0)
    assert found.items == 2
    assert found.observed.value == pytest.approx((2 / 3 + 1 / 2) / 2)


def test_thousands_of_categories_take_little_memory(random):
    items = np.arange(30_000) // 3
    options = np.where(random.random(30_000) < 0.8, items, random.integers(0, 10_000, 30_000))
    tracemalloc.start()
    found = [agreement_of_ratings(items, options, 10_000, ordinal=o, seed=0) for o in (False, True)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20
    assert [f.alpha.value for f in found] == pytest.approx([0.8**2] * 2, abs=0.02)


@pytest.mark.parametrize(
    ("count", "shares", "alpha"), [(10, [0.5, 0.5], 0.9), (60, [0.6, 0.3, 0.1], 0.5)]
)
def test_intervals_cover(random, count, shares, alpha):
    found = [
        agreement(simulated.votes(random, count, 3, shares, alpha), seed=n) for n in range(300)
    ]
    kappa = simulated.kappa(shares, alpha)
    assert simulated.covered((f.kappa.interval for f in found), kappa) >= 0.92
    assert simulated.covered((f.alpha.interval for f in found if f.alpha), alpha) >= 0.92
