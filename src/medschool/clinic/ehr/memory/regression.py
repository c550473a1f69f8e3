"""From a question's features to those of its query, by kernel ridge regression.

It has a closed form, and so has what it would have said of any case or group of cases had they
been left out. That is what the confidence is calibrated on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from medschool.clinic.ehr.memory.features import Columns, Features

Floats = NDArray[np.float32]

_RIDGE = 0.05
# The few features that many questions have are quicker to multiply as a dense block.
_COMMON = 20


class Estimates(NamedTuple):
    """A row for each question."""

    features: Floats
    novelty: Floats
    """How little of the question the cases span."""
    likeness: Floats
    """Its cosine with each case."""


class Regression:
    def __init__(self, questions: Sequence[Features], targets: Floats) -> None:
        self._columns, self._targets = Columns(questions), targets
        rows = self._units(questions)
        self._by_feature = rows.T.tocsr()
        common = np.diff(self._by_feature.indptr) >= _COMMON
        dense, rare = rows[:, common].toarray(), rows[:, ~common]
        self._cosines: Floats = dense @ dense.T + (rare @ rare.T).toarray()
        gram = _kernel(self._cosines)
        gram[np.diag_indices_from(gram)] += _RIDGE
        self._inverse: Floats = linalg.inv(gram, overwrite_a=True, check_finite=False)
        self._weights = self._inverse @ targets

    def _units(self, questions: Sequence[Features]) -> sparse.csr_array:
        """New features count towards a question's length, so they make it less like any case."""
        lengths = np.array([np.linalg.norm(list(row.values())) for row in questions], np.float32)
        return sparse.diags_array(1 / lengths) @ self._columns.matrix(questions)

    def estimate(self, question: Features) -> Estimates:
        cosines = (self._units([question]) @ self._by_feature).toarray()
        kernel = _kernel(cosines)
        # In float32 the large terms of this difference would cancel to noise.
        spanned = (kernel @ self._inverse).astype(np.float64) @ kernel[0]
        novelty = _kernel(np.ones(1, np.float32)) + _RIDGE - spanned
        return Estimates(kernel @ self._weights, np.maximum(novelty, _RIDGE), cosines)

    def nearest(self, case: int, count: int) -> list[int]:
        cosines = self._cosines[case]
        others = np.argpartition(-cosines, min(count, len(cosines) - 1))[: count + 1].tolist()
        return [other for other in others if other != case][:count]

    def left_out(self, asked: Sequence[int], also: Sequence[int] = ()) -> Estimates:
        """For each of `asked`, from the cases that are neither these nor `also`."""
        group = [*asked, *also]
        spread = np.linalg.inv(self._inverse[np.ix_(group, group)])[: len(asked)]
        likeness = self._cosines[asked]
        likeness[:, group] = 0
        features = self._targets[asked] - spread @ self._weights[group]
        return Estimates(features, spread.diagonal(), likeness)


def _kernel(cosines: Floats) -> Floats:
    """Squared, so that a pair of words can mean more than its two words."""
    return np.square(cosines + 1)
