import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

from medschool.stats.confidence import calibration, deferral
from medschool.stats.intervals import wilson


@given(st.integers(0, 5000), st.integers(0, 5000))
def test_wilson_matches_statsmodels(right, wrong):
    expected = (
        proportion_confint(right, right + wrong, method="wilson") if right + wrong else (0, 1)
    )
    assert wilson(right, right + wrong) == pytest.approx(expected, abs=1e-12)


def test_calibration_bins_match_scikit_learn():
    generator = np.random.default_rng(0)
    confidence = np.append(generator.uniform(0.25, 1, 500), [1.0, 0.4])
    correct = generator.random(502) < confidence**2
    accuracy, mean = calibration_curve(correct, confidence, n_bins=15)
    bins = calibration(list(confidence), list(correct)).bins
    assert [b.accuracy for b in bins] == pytest.approx(accuracy)
    assert [b.confidence for b in bins] == pytest.approx(mean)


def test_calibration_error_by_hand():
    # Three answers at 0.9 with two right, and one at 0.3 that is wrong.
    result = calibration([0.9, 0.9, 0.9, 0.3], [True, True, False, False])
    assert result.ece == pytest.approx(0.75 * (0.9 - 2 / 3) + 0.25 * 0.3)


def test_deferral_by_hand_with_ties_kept_together():
    points = deferral([0.9, 0.3, 0.5, 0.5], [True, False, True, False])
    assert [(p.deferred, p.kept, p.accuracy) for p in points] == [
        (0, 4, 0.5),
        (0.25, 3, 2 / 3),
        (0.75, 1, 1),
    ]
