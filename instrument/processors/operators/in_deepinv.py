"""A problem as deepinv's physics."""

from typing import Any

import torch
from deepinv.physics import GaussianNoise, LinearPhysics
from torch import Tensor

from .in_torch import TorchOperator


class Physics(LinearPhysics):  # type: ignore[misc]
    """With the weights folded in, so that the noise has a standard deviation of 1. A frame with no bands has one."""

    def __init__(self, operator: TorchOperator) -> None:
        super().__init__(noise_model=GaussianNoise(1.0))
        self.operator = operator

    @property
    def readings(self) -> Tensor:
        """(1, bands, channels, exposures)"""
        return (self.operator.weights * self.operator.readings).reshape(1, -1, *self.operator.readings.shape[-2:])

    def A(self, x: Tensor, **_: Any) -> Tensor:
        return self.operator.weights * self.operator.forward(x)

    def A_adjoint(self, y: Tensor, **_: Any) -> Tensor:
        return self.operator.adjoint(self.operator.weights * y)

    def prox_l2(self, z: Tensor, y: Tensor, gamma: float | Tensor, **options: Any) -> Tensor:
        """Through the matrix's own factorisation. Conjugate gradients are slow where patterns share a pedestal."""
        gamma, weights = torch.as_tensor(gamma), self.operator.weights
        if gamma.numel() > 1 or gamma.requires_grad or y.requires_grad or not isinstance(z, Tensor):
            return torch.as_tensor(super().prox_l2(z, y, gamma, **options))
        return self.operator.nearest(z, float(gamma) ** 0.5, y / weights.where(weights > 0, 1))
