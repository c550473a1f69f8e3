"""The paired statistics, against statsmodels, SciPy and their own definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import xlogy
from scipy.stats import norm
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.multitest import multipletests

from medschool.report.numbers import p_value
from medschool.stats.paired import holm, mcnemar, tango


def test_mcnemar_matches_statsmodels():
    small = [(gained, lost) for gained in range(13) for lost in range(13)]
    for gained, lost in [*small, (3000, 2850), (900, 10), (6000, 0)]:
        expected = their_mcnemar([[0, lost], [gained, 0]], exact=True).pvalue
        assert mcnemar(gained, lost) == pytest.approx(expected, rel=1e-9, abs=1e-300)


@pytest.mark.parametrize("seed", range(4))
def test_holm_matches_statsmodels(seed):
    p_values = [
        *np.random.default_rng(seed).choice([1e-4, 0.002, 0.01, 0.04, 0.3, 1], 1 + 6 * seed)
    ]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(
    "table", [(1, 7, 21), (6, 16, 161), (0, 0, 50), (5, 0, 30), (0, 1, 8), (900, 700, 12000)]
)
def test_tango_limits_are_where_the_score_test_rejects(table):
    """The oracle maximises the likelihood numerically, where the code has a closed form."""
    gained, lost, items = table

    def score(difference):
        def misfit(losing):
            shares = [losing + difference, losing, 1 - 2 * losing - difference]
            return -xlogy([gained, lost, items - gained - lost], shares).sum()

        bounds = (max(0, -difference), (1 - difference) / 2)
        losing = minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-12}).x
        variance = 2 * losing + difference - difference**2
        return ((gained - lost) / items - difference) / np.sqrt(variance / items)

    assert [*map(score, tango(*table))] == pytest.approx(norm.ppf([0.975, 0.025]), abs=1e-4)


@given(st.integers(0, 300), st.integers(0, 300), st.integers(0, 300))
def test_tango_is_never_degenerate(gained, lost, same):
    items = gained + lost + same or 1
    low, high = tango(gained, lost, items)
    assert -1 <= low <= (gained - lost) / items <= high <= 1
    assert high - low > 1 / items
    assert tango(lost, gained, items) == pytest.approx((-high, -low), abs=1e-9)


@pytest.mark.parametrize(
    ("items", "gaining", "losing"),
    [(20, 0.2, 0.1), (50, 0.02, 0), (50, 0.15, 0.15), (500, 0.1, 0.05)],
)
def test_tango_covers_the_true_difference(items, gaining, losing):
    draws = np.random.default_rng(0).multinomial(items, [gaining, losing, 0], 20_000)
    tables, counts = np.unique(draws[:, :2], axis=0, return_counts=True)
    low, high = np.array([tango(*table, items) for table in tables.tolist()]).T
    coverage = counts[(low <= gaining - losing) & (gaining - losing <= high)].sum() / 20_000
    assert 0.94 <= coverage <= (0.97 if losing else 1)


def test_a_printed_p_stays_on_its_side_of_the_level():
    assert [*map(p_value, (0.0499, 0.05, 0.0004))] == ["0.049", "0.050", "<0.001"]
