"""What is minimised, as a function of rows' summed log-probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import Tensor

from medschool.training.examples import Example


class Objective(Protocol):
    """A batch's loss is the sum of its examples' losses over the sum of their weights."""

    @property
    def reference(self) -> dict[Example, Tensor] | None:
        """If there is one, the loop fills it with the untrained model's log-probabilities."""
        ...

    def losses(self, logprobs: Tensor, examples: Sequence[Example]) -> Tensor:
        """`(examples,)`, from a log-probability for each of their rows."""
        ...

    def weight(self, example: Example) -> int: ...


class NextToken:
    """Cross-entropy, in which every target token of the batch counts the same."""

    reference = None

    def losses(self, logprobs: Tensor, examples: Sequence[Example]) -> Tensor:
        parts = logprobs.split([len(example.rows) for example in examples])
        return -torch.stack([part.sum() for part in parts])

    def weight(self, example: Example) -> int:
        return example.targets


@dataclass(frozen=True)
class Preference:
    """Direct preference optimisation (Rafailov et al. 2023). Rows are chosen, then rejected."""

    beta: float
    reference: dict[Example, Tensor] = field(default_factory=dict)

    def margins(self, logprobs: Tensor, examples: Sequence[Example]) -> Tensor:
        reference = torch.stack([self.reference[example] for example in examples])
        chosen, rejected = (logprobs.view(-1, 2) - reference.to(logprobs.device)).T
        margins: Tensor = self.beta * (chosen - rejected)
        return margins

    def losses(self, logprobs: Tensor, examples: Sequence[Example]) -> Tensor:
        return -torch.nn.functional.logsigmoid(self.margins(logprobs, examples))

    def weight(self, example: Example) -> int:
        return 1
