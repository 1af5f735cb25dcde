"""Draws a changing guess towards the readings, for methods that do so many times."""

import numpy as np

from ...arrays import FloatArray
from ...sensing import Sensing


class Agreement:
    """`Sensing.regularised`, by a fixed number of steps of steepest descent, so that each call is cheap.

    One step is exact for ideal sums of a stored matrix. Elsewhere each call goes on from where the last one ended.
    """

    def __init__(self, sensing: Sensing, readings: FloatArray, variance: FloatArray, spread: float) -> None:
        self._sensing, self._readings, self._ridge = sensing, readings, sensing.regularised(variance, spread)
        self._weights = np.zeros_like(readings)
        self._change = np.zeros(sensing.canvas_shape, np.float32)

    def forget(self) -> None:
        """The next call starts afresh."""
        self._weights[:] = self._change[:] = 0

    def __call__(self, guess: FloatArray, steps: int = 1) -> FloatArray:
        sensing, noise = self._sensing, self._ridge.noise
        for _ in range(steps):
            misfit = self._readings - sensing.forward(guess + self._change) - noise * self._weights
            direction = self._ridge.precondition(misfit)
            change = sensing.adjoint(direction).astype(np.float32, copy=False)
            curvature = float(np.vdot(change, change) + np.vdot(direction, noise * direction))
            if curvature > 0:
                size = min(1.0, float(np.vdot(direction, misfit)) / curvature)
                self._weights += size * direction
                self._change += size * change
        return guess + self._change
