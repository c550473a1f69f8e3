"""The weights that training changes, with one float32 copy of them all."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from medschool.engine.memory import large_tensor


class Weights:
    """Mixed precision: the model computes in its own dtype, and updates add up in `master`.

    As one vector, they are stepped, clipped, summed across processes and saved in one call each.
    """

    def __init__(self, parameters: Sequence[nn.Parameter], dtypes: Sequence[torch.dtype]) -> None:
        self.parameters = list(parameters)
        self._sizes = [parameter.numel() for parameter in parameters]
        self.master = large_tensor((sum(self._sizes),), torch.float32, parameters[0].device)
        self._rounded: list[tuple[Tensor, Tensor]] = []
        for parameter, dtype, exact in zip(
            parameters, dtypes, self.parts(self.master), strict=True
        ):
            parameter.data = exact.copy_(parameter.data).to(dtype)
            if dtype != torch.float32:
                self._rounded.append((parameter.data, exact))

    def zeros(self) -> Tensor:
        """A vector like `master`."""
        return large_tensor(self.master.shape, self.master.dtype, self.master.device).zero_()

    def parts(self, vector: Tensor) -> list[Tensor]:
        """Views of a vector like `master`, one for each parameter."""
        pieces = zip(vector.split(self._sizes), self.parameters, strict=True)
        return [piece.view(parameter.shape) for piece, parameter in pieces]

    def publish(self) -> None:
        """Give the model what `master` now holds."""
        for rounded, exact in self._rounded:
            rounded.copy_(exact)

    def unround(self) -> None:
        """For saving in float32. The model can't run afterwards."""
        for parameter, exact in zip(self.parameters, self.parts(self.master), strict=True):
            parameter.data = exact
