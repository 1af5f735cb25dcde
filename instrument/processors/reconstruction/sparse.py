"""Training-free reconstruction of the whole picture under a sparsity prior: total variation, or wavelets.

It minimises chi-squared / 2 + weight |K x|₁, by the primal-dual method of Chambolle and Pock (2011). Dividing each
misfit by its noise is what sets the weight: readings without noise become constraints.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import cv2
import numpy as np
import pywt

from ...core import FloatArray, Posterior, Shape


class Penalty(ABC):
    """Holds the dual variable p, which lies in the unit ball. K has a norm of at most 1."""

    weight: ClassVar[float]
    """Against the readings' chi-squared / 2, for a scene of unit spread."""
    step: ClassVar[float]
    """The size of the solver's changes to such a scene."""
    iterations: ClassVar[int]

    @abstractmethod
    def __init__(self, shape: Shape) -> None: ...

    @abstractmethod
    def push(self, picture: FloatArray) -> FloatArray:
        """Adds K `picture` to p, brings p back into the ball, and gives Kᵀp."""


def solve(posterior: Posterior, kind: type[Penalty], strength: float) -> FloatArray:
    # In units of the scene's spread, so that one weight suits every scene.
    frame, unit, penalty = posterior.fitted, posterior.statistics.spread, kind(posterior.canvas.shape)
    spread = (penalty.step / (penalty.weight * strength)) ** 0.5
    nearest = frame.sensing.regularised(frame.uncertainty() / unit / unit, spread).descent(frame.readings / unit)
    picture = ahead = posterior.canvas / unit
    for _ in range(penalty.iterations):
        previous, picture = picture, nearest(picture - penalty.step * penalty.push(ahead / penalty.step))
        ahead = 2 * picture - previous
    return picture * unit


class TotalVariation(Penalty):
    """The length of the gradient, summed over pixels."""

    weight, step, iterations = 2.5, 0.06, 50

    def __init__(self, shape: Shape) -> None:
        self._dual = np.zeros((2, *shape), np.float32)

    def push(self, picture: FloatArray) -> FloatArray:
        down, across = self._dual
        picture = picture * 8**-0.5
        down[:-1] += picture[1:] - picture[:-1]
        across[:, :-1] += picture[:, 1:] - picture[:, :-1]
        self._dual /= np.sqrt(np.maximum(down * down + across * across, 1))
        result = -down - across
        result[1:] += down[:-1]
        result[:, 1:] += across[:, :-1]
        return np.asarray(result * 8**-0.5)


class Wavelets(Penalty):
    """The detail coefficients of the stationary wavelet transform, which has no grid of its own to show."""

    weight, step, iterations = 2.0, 0.04, 40
    # For each level, finest first. Natural pictures have larger coefficients at the coarser one.
    _WEIGHTS = (1.0, 0.2)
    _MARGIN_PX = 12

    def __init__(self, shape: Shape) -> None:
        inside = np.pad(np.ones(shape, np.float32), self._MARGIN_PX)
        self._limits = [weight * inside for weight in self._WEIGHTS]
        self._duals = np.zeros((len(self._WEIGHTS), 3, *inside.shape), np.float32)
        self._bands = [_bands(level) for level in range(len(self._WEIGHTS))]

    def push(self, picture: FloatArray) -> FloatArray:
        margin, levels = self._MARGIN_PX, list(zip(self._bands, self._duals, self._limits, strict=True))
        coarse = np.pad(picture, margin, "edge")
        for (smooth, *details), duals, limit in levels:
            for band, dual in zip(details, duals, strict=True):
                np.maximum(np.minimum(dual + _filtered(coarse, band), limit), -limit, out=dual)
            coarse = _filtered(coarse, smooth)
        total = np.zeros_like(coarse)
        for bands, duals, _ in reversed(levels):
            parts = (_filtered(part, band[:, ::-1]) for part, band in zip((total, *duals), bands, strict=True))
            total = sum(parts, np.zeros_like(total))
        for _ in range(2):
            # The transpose of the padding.
            total[margin] += total[:margin].sum(0)
            total[-margin - 1] += total[-margin:].sum(0)
            total = total[margin:-margin].T
        return total


def _bands(level: int) -> FloatArray:
    """(4, 2, taps): each band's filters across and down, the smooth band first. Together they keep energy."""
    filters = np.zeros((2, 8 * 2**level + 1), np.float32)
    filters[:, : -1 : 2**level] = np.array(pywt.Wavelet("sym4").filter_bank[2:]) / 2**0.5
    return filters[[[0, 0], [0, 1], [1, 0], [1, 1]]]


def _filtered(picture: FloatArray, band: FloatArray) -> FloatArray:
    """OpenCV is several times quicker at this than PyWavelets' own transform."""
    return np.asarray(cv2.sepFilter2D(picture, -1, band[0], band[1], borderType=cv2.BORDER_CONSTANT))
