"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of the gradients' covariance along each axis of a weight."""

from collections.abc import Mapping

import torch
from torch import Tensor

_MOMENTUM = 0.95
_MEMORY = 0.99
_COVARIANCE_EVERY = 2
_BASIS_EVERY = 40


class Soap:
    """Axis 0 of every parameter counts layers, which are preconditioned apart. `state` is all that a resume needs."""

    def __init__(self, parameters: Mapping[str, Tensor]) -> None:
        self._parameters = parameters
        self.state = {"steps": torch.zeros((), dtype=torch.int64)}
        for name, weights in parameters.items():
            self.state[f"{name}.mean"] = torch.zeros_like(weights)
            self.state[f"{name}.square"] = torch.zeros_like(weights)
            for axis, size in enumerate(weights.shape[1:]):
                self.state[f"{name}.covariance{axis}"] = weights.new_zeros(len(weights), size, size)
                self.state[f"{name}.basis{axis}"] = torch.eye(size).to(weights).repeat(len(weights), 1, 1)

    @torch.no_grad()
    def step(self, rate: float, decay: float = 0.0) -> None:
        """Uses and clears the gradients."""
        steps = int(self.state["steps"].add_(1))
        size = rate * (1 - _MEMORY**steps) ** 0.5 / (1 - _MOMENTUM**steps)
        for name, weights in self._parameters.items():
            gradient, weights.grad = weights.grad, None
            assert gradient is not None
            mean, square = self.state[f"{name}.mean"], self.state[f"{name}.square"]
            covariances, bases = (
                [self.state[f"{name}.{kind}{axis}"] for axis in range(weights.ndim - 1)]
                for kind in ("covariance", "basis")
            )
            rotated = _rotate(gradient, bases)
            mean.lerp_(rotated, 1 - _MOMENTUM)
            square.mul_(_MEMORY).addcmul_(rotated, rotated, value=1 - _MEMORY)
            back = [basis.mT for basis in bases]
            weights.mul_(1 - rate * decay).sub_(_rotate(mean / square.sqrt().add_(1e-12), back), alpha=size)
            if steps % _COVARIANCE_EVERY == 0:
                for axis, covariance in enumerate(covariances):
                    rows = gradient.movedim(axis + 1, 1).reshape(*covariance.shape[:2], -1)
                    covariance.baddbmm_(rows, rows.mT, beta=_MEMORY)
            if steps % _BASIS_EVERY == 0 or steps in (2, 8, 20):
                fresh = [torch.linalg.eigh(covariance.double())[1].to(weights) for covariance in covariances]
                changes = [old @ new for old, new in zip(back, fresh, strict=True)]
                mean.copy_(_rotate(mean, changes))
                square.copy_(_rotate(square, [change**2 for change in changes]))
                for basis, new in zip(bases, fresh, strict=True):
                    basis.copy_(new)


def _rotate(values: Tensor, bases: list[Tensor]) -> Tensor:
    shape = values.shape
    for basis in bases:
        # Each product moves its axis to the end, so after the last they are back in order.
        values = values.reshape(*basis.shape[:2], -1).mT @ basis
    return values.reshape(shape)
