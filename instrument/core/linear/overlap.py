"""Superpixels that blur into their neighbours: find the ideal block sums that explain their readings."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import distance_transform_edt

from ....drivers.arrays import FloatArray, IntArray
from ..sensing import Sensing
from ..solvers import Operator

# What may be left of the crosstalk: a share of the noise, but within these shares of the crosstalk itself.
_NOISE_SHARE = 0.5
_RTOL = (1e-4, 0.03)
_MOST_STEPS = 40


def separate(
    sensing: Sensing, canvas: FloatArray, variance: FloatArray, solve: Operator
) -> tuple[FloatArray, FloatArray]:
    """The change u that takes the crosstalk between blocks out of the readings, and the canvas after it.

    `canvas` is the estimate from the readings as they are, and `solve` is linear and gives its change. With D the map
    less its ideal form, u + D (canvas + solve(u)) = 0.
    """

    def crosstalk(canvas: FloatArray) -> FloatArray:
        return sensing.matrix.apply(sensing.views(extended(sensing, canvas)) - sensing.to_blocks(canvas))

    # GMRES (Saad and Schultz, 1986). SciPy's would throw away each step's canvas, which is the costly part.
    residual = target = -crosstalk(canvas)
    steps: list[tuple[FloatArray, FloatArray]] = []
    effects, weights = np.zeros((0, target.size), np.float32), np.zeros(0, np.float32)
    noise = _NOISE_SHARE * np.sqrt(variance.sum(dtype=np.float64))
    tolerance = np.clip(noise, *np.multiply(_RTOL, np.linalg.norm(target)))
    while np.linalg.norm(residual) > tolerance and len(steps) < _MOST_STEPS:
        steps.append((residual, solve(residual)))
        effects = np.vstack([effects, (residual + crosstalk(steps[-1][1])).ravel()])
        weights = np.linalg.lstsq(effects @ effects.T, effects @ target.ravel())[0]
        residual = target - (weights @ effects).reshape(target.shape)
    total = np.zeros_like(target)
    for weight, (change, its_canvas) in zip(weights, steps, strict=True):
        total += weight * change
        canvas += weight * its_canvas
    return total, canvas


def extended(sensing: Sensing, canvas: FloatArray) -> FloatArray:
    """In place: the picture goes on a little beyond the measured blocks, as the scene does."""
    if sensing.footprints is not None:
        outside, inside = _rim(sensing)
        canvas.flat[outside] = canvas.flat[inside]
    return canvas


@lru_cache(maxsize=4)
def _rim(sensing: Sensing) -> tuple[IntArray, IntArray]:
    """Pixels just outside the measured blocks, whose light blurs into them, and the nearest inside for each."""
    distance, nearest = distance_transform_edt(~sensing.measured, return_indices=True)
    outside = (distance > 0) & (distance < max(sensing.block) / 3)
    return np.flatnonzero(outside), np.ravel_multi_index(tuple(nearest[:, outside]), sensing.canvas_shape)
