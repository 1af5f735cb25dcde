"""Superpixels that blur into their neighbours: find the ideal block sums that explain their readings."""

from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.ndimage import distance_transform_edt

from ....arrays import FloatArray, IntArray
from ....sensing import Sensing

# What may be left of the crosstalk: a share of the noise, but within these shares of the crosstalk itself.
_NOISE_SHARE = 0.5
_RTOL = (1e-4, 0.03)
_MOST_STEPS = 40


class Solver(Protocol):
    def __call__(self, values: FloatArray, centred: bool = False) -> FloatArray:
        """The canvas for ideal block sums. With `centred` the prior's mean is left out, so the map is linear."""


def separate(
    sensing: Sensing, readings: FloatArray, variance: FloatArray, solve: Solver
) -> tuple[FloatArray, FloatArray]:
    """The readings without the light that blur moved between blocks, and their canvas.

    They are the u with u + (forward - ideal forward)(solve(u)) = readings.
    """

    outside, inside = _rim(sensing)

    def crosstalk(canvas: FloatArray) -> FloatArray:
        canvas.flat[outside] = canvas.flat[inside]
        return sensing.matrix.apply(sensing.views(canvas) - sensing.to_blocks(canvas))

    # Least residuals, written out because SciPy's would throw away each step's canvas, which is the costly part.
    canvas = solve(readings)
    residual = target = -crosstalk(canvas)
    steps: list[tuple[FloatArray, FloatArray]] = []
    effects, weights = np.zeros((0, target.size), np.float32), np.zeros(0, np.float32)
    noise = _NOISE_SHARE * np.sqrt(variance.sum(dtype=np.float64))
    tolerance = np.clip(noise, *np.multiply(_RTOL, np.linalg.norm(target)))
    while np.linalg.norm(residual) > tolerance and len(steps) < _MOST_STEPS:
        steps.append((residual, solve(residual, centred=True)))
        effects = np.vstack([effects, (residual + crosstalk(steps[-1][1])).ravel()])
        weights = np.linalg.lstsq(effects @ effects.T, effects @ target.ravel())[0]
        residual = target - (weights @ effects).reshape(target.shape)
    for weight, (change, its_canvas) in zip(weights, steps, strict=True):
        readings = readings + weight * change
        canvas += weight * its_canvas
    return readings, canvas


@lru_cache(maxsize=4)
def _rim(sensing: Sensing) -> tuple[IntArray, IntArray]:
    """Pixels just outside the measured blocks, whose light blurs into them, and the nearest inside for each."""
    distance, nearest = distance_transform_edt(~sensing.measured, return_indices=True)
    outside = (distance > 0) & (distance < max(sensing.block) / 3)
    return np.flatnonzero(outside), np.ravel_multi_index(tuple(nearest[:, outside]), sensing.canvas_shape)
