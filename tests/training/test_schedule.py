from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from medschool.stats.intervals import ratio_interval
from medschool.training.schedule import Schedule


@given(st.lists(st.floats(0.1, 40), min_size=1, max_size=6), st.integers(1, 40), st.integers(1, 9))
def test_even_a_short_run_has_the_mixture_and_repeats_nothing_early(weights, steps, size):
    shares = [weight / sum(weights) for weight in weights]
    pools = [[(number, n) for n in range(3 + 4 * number)] for number in range(len(weights))]
    batches = list(Schedule(pools, shares, steps, size, 1.0, 0).batches())
    assert [len(batch) for batch in batches] == [size] * steps
    seen = Counter(item for batch in batches for item in batch)
    for pool, share in zip(pools, shares, strict=True):
        counts = [seen[item] for item in pool]
        assert abs(sum(counts) - share * steps * size) < 2
        assert max(counts) - min(counts) <= 1


def test_the_rate_rises_to_its_peak_and_falls_to_a_tenth():
    rates = [Schedule([], [], 100, 1, 2.0, 0).rate(step) for step in range(100)]
    assert rates[:5] == pytest.approx([0.4, 0.8, 1.2, 1.6, 2.0])
    assert rates[4:] == sorted(rates[4:], reverse=True)
    assert rates[-1] == pytest.approx(0.2)


def test_the_interval_of_a_ratio_agrees_with_scipy():
    generator = np.random.default_rng(0)
    sizes = generator.integers(20, 300, 200)
    changes = sizes * generator.normal(-0.2, 0.1, 200)
    drawn = stats.bootstrap(
        (changes, sizes), lambda a, b: a.sum() / b.sum(), paired=True, random_state=generator
    )
    assert ratio_interval(changes, sizes) == pytest.approx(drawn.confidence_interval, abs=0.001)
    plain = stats.ttest_1samp(changes[:9], 0).confidence_interval()
    assert ratio_interval(changes[:9], np.ones(9)) == pytest.approx(plain)
    assert ratio_interval(changes, np.r_[1e6, sizes[1:]]) is None  # one unit is nearly all
    assert ratio_interval(changes[:3], sizes[:3]) is None
