"""Superpixels that blur into their neighbours: find the ideal block sums that explain their readings."""

from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse.linalg import gmres

from ....arrays import FloatArray, IntArray
from ....sensing import Sensing
from ....sensing.solvers import as_linear_operator

_RTOL = 0.03
_MOST_STEPS = 12


class Solver(Protocol):
    def __call__(self, values: FloatArray, centred: bool = False) -> FloatArray:
        """The canvas for ideal block sums. With `centred` the prior's mean is left out, so the map is linear."""


def separate(sensing: Sensing, readings: FloatArray, solve: Solver) -> tuple[FloatArray, FloatArray]:
    """The readings without the light that blur moved between blocks, and their canvas.

    They are the u with u + (forward - ideal forward)(solve(u)) = readings.
    """

    outside, inside = _rim(sensing)

    def crosstalk(canvas: FloatArray) -> FloatArray:
        canvas.flat[outside] = canvas.flat[inside]
        return sensing.forward(canvas) - sensing.without_overlap.forward(canvas)

    operator = as_linear_operator(lambda change: change + crosstalk(solve(change, centred=True)), readings)
    target = -crosstalk(solve(readings))
    change, _ = gmres(operator, target.ravel(), rtol=_RTOL, restart=_MOST_STEPS, maxiter=1)
    separated = readings + change.reshape(readings.shape)
    return separated, solve(separated)


@lru_cache(maxsize=4)
def _rim(sensing: Sensing) -> tuple[IntArray, IntArray]:
    """Pixels just outside the measured blocks, whose light blurs into them, and the nearest inside for each."""
    distance, nearest = distance_transform_edt(~sensing.measured, return_indices=True)
    outside = (distance > 0) & (distance < max(sensing.block) / 3)
    return np.flatnonzero(outside), np.ravel_multi_index(tuple(nearest[:, outside]), sensing.canvas_shape)
