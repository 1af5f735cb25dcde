"""Filters on a flattened picture, through OpenCV, whose transform is twice as fast as SciPy's."""

import cv2
import numpy as np
from scipy import fft
from scipy.ndimage import laplace

from ....drivers.arrays import FloatArray, IntArray, Shape
from .. import prior

_MARGIN_PX = 16
_FITTED_PERIODS_PX = (4, 48)


class Filters:
    """Pictures have a margin, so that a filter does not wrap one edge onto the other."""

    def __init__(self, canvas: Shape) -> None:
        height, width = (16 * fft.next_fast_len(-(-(side + _MARGIN_PX) // 16), real=True) for side in canvas)
        self.size = height, width
        self._stencil = _prior_stencil().astype(np.float32)
        self.precision = self.response(self._stencil, np.arange(-2, 3))
        """The response of `over_prior`, at a contrast of 1."""

    def over_prior(self, picture: FloatArray, contrast: float) -> FloatArray:
        """The inverse of the prior's covariance, at this multiple of its variance, times the picture."""
        stencil = self._stencil / np.float32(contrast)
        return np.asarray(cv2.filter2D(picture.reshape(self.size), -1, stencil, borderType=cv2.BORDER_REFLECT)).ravel()

    def response(self, kernel: FloatArray, at: IntArray) -> FloatArray:
        """Of a small even kernel whose rows and columns lie `at` these lags, laid out as OpenCV packs a spectrum."""
        rows, cols = (np.cos(2 * np.pi / side * np.outer(np.arange(side), at)) for side in self.size)
        # Real and imaginary parts lie side by side, but one above the other in the first and last columns.
        down, across = ((np.arange(side) + 1) // 2 for side in self.size)
        response = (rows @ kernel).astype(np.float32) @ cols[across].T.astype(np.float32)
        response[:, [0, -1]] = response[np.ix_(down, [0, -1])]
        return np.asarray(response)

    def apply(self, picture: FloatArray, response: FloatArray) -> FloatArray:
        spectrum = cv2.dft(picture.reshape(self.size))
        spectrum *= response
        return np.asarray(cv2.idft(spectrum, spectrum, cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)).ravel()


def lags(side: int) -> IntArray:
    """0, 1, ..., -2, -1."""
    return np.fft.ifftshift(np.arange(side) - side // 2)


def _prior_stencil(side: int = 768) -> FloatArray:
    """5x5: a sum of the Laplacian and its square that matches the prior's inverse where the prior matters."""
    apart = lags(side).astype(float)
    power = fft.rfft2(prior.covariance(apart[:, None], apart)).real
    cycles = np.rint(side / np.geomspace(*_FITTED_PERIODS_PX)).astype(int)
    laplacian = 4 - 4 * np.cos(2 * np.pi * cycles / side)
    terms = power[cycles, cycles, None] * laplacian[:, None] ** (1, 2)
    slope, curvature = np.linalg.lstsq(terms, np.ones(len(terms)))[0]
    point = np.pad([[1.0]], 2)
    return np.asarray(point / power[0, 0] - laplace(slope * point - curvature * laplace(point), mode="constant"))
