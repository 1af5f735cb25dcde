"""The generalized Gaussian model of a block's wavelet coefficients, and the probability bound that it gives."""

import numpy as np
import pywt
from scipy import fft, special

from ...core import FloatArray, Shape

_WAVELET = "db4"
_BETAS = np.arange(0.1, 1.005, 0.01)
# In standard deviations; the bins widen, because the peak is sharp and the tails are long.
_BIN_EDGES = np.append(0, np.geomspace(0.05, 8, 24))


def wavelet_basis(block: Shape) -> FloatArray:
    """(n, n) orthonormal rows, the first of them constant.

    Periodic Daubechies wavelets halve the block while both sides are even. Cosines span whatever is left.
    """
    pixels = block[0] * block[1]
    coarse = np.eye(pixels).reshape(pixels, *block)
    bands: list[FloatArray] = []
    while not (coarse.shape[1] % 2 or coarse.shape[2] % 2):
        coarse, details = pywt.dwt2(coarse, _WAVELET, "periodization")
        bands = [*details, *bands]
    bands.insert(0, fft.dctn(coarse, axes=(1, 2), norm="ortho"))
    return np.hstack([band.reshape(pixels, -1) for band in bands]).T


def probability_within(limit: FloatArray | float, beta: float) -> FloatArray:
    """P(|v| <= limit) for v of standard deviation 1 and density proportional to exp(-|v / scale|^(2 beta))."""
    return np.asarray(special.gammainc(1 / (2 * beta), (limit / _scale(beta)) ** (2 * beta)))


def limit_for(probability: float, beta: float) -> float:
    """The inverse of `probability_within`."""
    return float(_scale(beta) * special.gammaincinv(1 / (2 * beta), probability) ** (1 / (2 * beta)))


def fit_shape(coefficients: FloatArray) -> float:
    """The beta whose marginals are nearest, by chi-squared distance, to the histograms of (k, n) coefficients."""
    spreads = np.sqrt(np.mean(coefficients**2, 0))
    edges = np.append(_BIN_EDGES, np.inf)
    varied = np.flatnonzero(spreads > 1e-6 * spreads.max())
    seen = np.array([np.histogram(np.abs(coefficients[:, i]), edges * spreads[i])[0] for i in varied])
    shares = seen / len(coefficients)

    def distance(beta: float) -> float:
        expected = np.diff(probability_within(edges, beta))
        return float(((shares - expected) ** 2 / (shares + expected + 1e-12)).sum())

    return round(float(min(_BETAS, key=distance)), 2)


def _scale(beta: float) -> float:
    return float(np.exp((special.gammaln(1 / (2 * beta)) - special.gammaln(3 / (2 * beta))) / 2))
