"""A problem's operator for torch. The work is done in NumPy, and tensors come back on their own device."""

from collections.abc import Callable
from typing import Any, Protocol, cast

import torch
from torch import Tensor, nn

from ...core import FloatArray
from ...core.solvers import Operator


class Linear(Protocol):
    """What is needed of a `Problem`."""

    readings: FloatArray
    weights: FloatArray

    def forward(self, values: FloatArray, /) -> FloatArray: ...

    def adjoint(self, values: FloatArray, /) -> FloatArray: ...

    def nearest(self, guess: FloatArray, spread: float, readings: FloatArray | None, /) -> FloatArray: ...


class TorchOperator(nn.Module):
    """Calling it gives A x. Any axes before a `Problem`'s own are a batch. Gradients of every order pass through."""

    readings: Tensor
    weights: Tensor

    def __init__(self, problem: Linear) -> None:
        super().__init__()
        self.problem = problem
        self.register_buffer("readings", torch.tensor(problem.readings))
        self.register_buffer("weights", torch.tensor(problem.weights))

    def forward(self, x: Tensor) -> Tensor:
        """(..., height, width) to (..., channels, exposures)."""
        return _linear(x, self.problem.forward, self.problem.adjoint)

    def adjoint(self, y: Tensor) -> Tensor:
        """(..., channels, exposures) to (..., height, width)."""
        return _linear(y, self.problem.adjoint, self.problem.forward)

    def misfit(self, x: Tensor) -> Tensor:
        """(..., channels, exposures): weights * (A x - y). Its sum of squares is chi-squared."""
        return cast(Tensor, self.weights * (self(x) - self.readings))

    def nearest(self, guess: Tensor, spread: float, readings: Tensor | None = None) -> Tensor:
        """See `Problem.nearest`. Gradients pass to the guess."""
        problem, given = self.problem, None if readings is None else _array(readings)

        def unseen(values: FloatArray) -> FloatArray:
            return problem.nearest(values, spread, 0 * problem.readings)

        found = torch.from_numpy(problem.nearest(_array(guess), spread, given)).to(guess)
        # The step is affine in the guess, and its linear part is symmetric.
        return found + _linear(guess - guess.detach(), unseen, unseen) if guess.requires_grad else found


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, linear_map: Operator, adjoint: Operator) -> Tensor:
        context.maps = adjoint, linear_map
        return torch.from_numpy(linear_map(_array(values))).to(values)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _linear(gradients[0], *context.maps), None, None


_linear: Callable[[Tensor, Operator, Operator], Tensor] = _Linear.apply


def _array(values: Tensor) -> FloatArray:
    return values.to(torch.promote_types(values.dtype, torch.float32)).numpy(force=True)
