"""Held-out figures before and after tuning, with their intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from medschool.school.tune.material import Item
from medschool.school.tune.results import HeldOut, Preferences, Share
from medschool.stats.intervals import effective_count, ratio_interval, wilson
from medschool.training.examples import Example
from medschool.training.objectives import Objective, Preference


@dataclass(frozen=True)
class Measured:
    """`before` and `after` have the log-probabilities of each held-out example's rows."""

    objective: Objective
    counts: Mapping[Example, float]
    before: Mapping[Example, Tensor]
    after: Mapping[Example, Tensor]

    def on(self, items: Sequence[Item]) -> HeldOut | None:
        if not items or not self.after:
            return None
        examples = [item.example for item in items]
        counts = np.array([self.counts[example] for example in examples])
        logprobs = [torch.cat([found[e] for e in examples]) for found in (self.before, self.after)]
        before, after = (counts * self.objective.losses(x, examples).numpy() for x in logprobs)
        sizes = counts * [self.objective.weight(example) for example in examples]
        # Answers to one question are alike, so questions are the units.
        _, groups = np.unique([item.group for item in items], return_inverse=True)
        units = effective_count(np.bincount(groups, counts))

        def share(margins: Tensor) -> Share:
            value = float(np.average((1 + margins.sign().numpy()) / 2, weights=counts))
            return Share(value=value, interval=wilson(value * units, units))

        preferences = None
        if isinstance(self.objective, Preference):
            lengths = torch.tensor([[len(row.targets) for row in e.rows] for e in examples])
            likelier = [share(-(x.view(-1, 2) / lengths).diff()[:, 0]) for x in logprobs]
            preferences = Preferences(
                accuracy=share(self.objective.margins(logprobs[1], examples)),
                likelier_before=likelier[0],
                likelier_after=likelier[1],
            )
        return HeldOut(
            examples=len(items),
            before=before.sum() / sizes.sum(),
            after=after.sum() / sizes.sum(),
            interval=ratio_interval(
                np.bincount(groups, after - before), np.bincount(groups, sizes)
            ),
            preferences=preferences,
        )
