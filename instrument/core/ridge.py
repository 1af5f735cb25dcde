"""The regularised solve: the picture nearest to a guess that agrees with the readings within their noise."""

import numpy as np

from ...drivers.arrays import FloatArray
from .solvers import BlockSolver, Operator, conjugate_gradients


class Ridge:
    """x = guess + Aᵀ (A Aᵀ + N)⁻¹ (y - A guess), where N is the readings' variance over the spread squared.

    `solver` inverts that matrix for each channel by itself, which is `exact` where channels do not overlap.
    """

    def __init__(self, forward: Operator, adjoint: Operator, solver: BlockSolver, mask: Operator, exact: bool) -> None:
        self._forward, self._adjoint, self._solver, self._mask, self._exact = forward, adjoint, solver, mask, exact

    def __call__(self, readings: FloatArray, guess: FloatArray, rtol: float = 1e-3) -> FloatArray:
        misfit, solver = self._mask(readings - self._forward(guess)), self._solver
        if self._exact:
            return guess + self._adjoint(solver.weights(misfit)).astype(misfit.dtype)
        weights = conjugate_gradients(
            lambda rows: self._forward(self._adjoint(rows)) + solver.noise * rows,
            misfit.astype(solver.noise.dtype),
            solver.weights,
            rtol,
        )
        return guess + self._adjoint(weights).astype(guess.dtype)

    def descent(self, readings: FloatArray, steps: int = 1) -> Operator:
        """A cheaper function of the guess, for methods that call it many times, by steps of steepest descent.

        One step is exact where channels do not overlap. Elsewhere each call goes on from where the last one ended.
        """
        readings, solver = self._mask(readings), self._solver
        weights, total = np.zeros_like(readings), np.zeros((), np.float32)

        def nearest(guess: FloatArray) -> FloatArray:
            nonlocal weights, total
            for _ in range(steps):
                misfit = readings - self._forward(guess + total) - solver.noise * weights
                direction = solver.weights(misfit)
                change = self._adjoint(direction).astype(np.float32, copy=False)
                curvature = float(np.vdot(change, change) + np.vdot(direction, solver.noise * direction))
                if curvature > 0:
                    size = min(1.0, float(np.vdot(direction, misfit)) / curvature)
                    weights, total = weights + size * direction, total + size * change
            return guess + total

        return nearest
