"""The regularised solve: the picture nearest to a guess that agrees with the readings within their noise."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import FloatArray
from . import noise
from .coefficients import DiagonalPrior, coefficients
from .matrices import DenseMatrix
from .solvers import Operator, conjugate_gradients

if TYPE_CHECKING:
    from .model import Sensing

_RTOL = 1e-3


class Ridge:
    """Set up once for a frame's variance, then called for each guess. Noise is taken as level times profile."""

    def __init__(self, sensing: "Sensing", variance: FloatArray, spread: float) -> None:
        self._sensing = sensing
        levels, shot_share = noise.separate(variance, sensing.flat_response)
        profile = noise.profile(sensing.flat_response, shot_share)
        levels = levels.astype(np.float64)[:, None] / spread**2
        matrix, pixels = sensing.matrix, sensing.block[0] * sensing.block[1]
        seen = np.ones_like(levels)
        if sensing.footprints is not None:
            seen = (sensing.footprints.weights**2).sum((1, 2))[:, None] / pixels
        self.precondition: Operator
        """About the inverse of forward(adjoint(·)) + `noise`, on readings."""
        if isinstance(matrix, DenseMatrix):
            vectors, powers = _gram(matrix, profile.tobytes())
            levels = levels + 1e-9 * powers[-1] / len(matrix)
            gains = (1 / (seen * powers + levels)).astype(np.float32)
            self.precondition = lambda rows: ((rows @ vectors) * gains) @ vectors.T
            exact = True
        else:
            found = coefficients(matrix, profile.tobytes())
            energies = found.energies * seen.mean()
            levels = levels + 1e-9 * energies.max() * np.abs(matrix.mix.data).max() ** 2
            self.precondition, exact = DiagonalPrior(found, energies, levels), found.uncorrelated
        self.noise = (levels * profile).astype(np.float32)
        """The variance over spread², with a floor."""
        self._direct = exact and sensing.footprints is None

    def __call__(self, readings: FloatArray, guess: FloatArray) -> FloatArray:
        sensing = self._sensing
        misfit = readings - sensing.forward(guess)
        if self._direct:
            return guess + sensing.adjoint(self.precondition(misfit)).astype(misfit.dtype)
        if not isinstance(sensing.matrix, DenseMatrix):
            misfit = misfit.astype(np.float64)
        weights = conjugate_gradients(
            lambda rows: sensing.forward(sensing.adjoint(rows)) + self.noise * rows, misfit, self.precondition, _RTOL
        )
        return guess + sensing.adjoint(weights).astype(guess.dtype)


@lru_cache(maxsize=4)
def _gram(matrix: DenseMatrix, profile: bytes) -> tuple[FloatArray, FloatArray]:
    """Vectors V (exposures, k) and rising powers p with Vᵀ A Aᵀ V = diag(p) and Vᵀ diag(profile) V = I."""
    scale = np.frombuffer(profile) ** -0.5
    whitened = matrix.values * scale[:, None]
    powers, vectors = np.linalg.eigh(whitened @ whitened.T)
    return (vectors * scale[:, None]).astype(np.float32), np.maximum(powers, 0)
