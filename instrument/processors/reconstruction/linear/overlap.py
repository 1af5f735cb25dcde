"""Superpixels that blur into their neighbours: find the ideal block sums that explain their readings."""

from typing import Protocol

from scipy.sparse.linalg import gmres

from ....arrays import FloatArray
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

    def crosstalk(canvas: FloatArray) -> FloatArray:
        return sensing.forward(canvas) - sensing.without_overlap.forward(canvas)

    operator = as_linear_operator(lambda change: change + crosstalk(solve(change, centred=True)), readings)
    target = -crosstalk(solve(readings))
    change, _ = gmres(operator, target.ravel(), rtol=_RTOL, restart=_MOST_STEPS, maxiter=1)
    separated = readings + change.reshape(readings.shape)
    return separated, solve(separated)
